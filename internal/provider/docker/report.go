package docker

import (
	"context"
	"strings"

	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

const (
	changedFile = sandbox.HomeDir + "/.ca-sandbox/changed-by-setup"
	maxChanged  = 100

	// noChanges is the record of a box in which nothing has run yet. One with no record was not watched.
	noChanges = `mkdir -p "$HOME/.ca-sandbox" && : >` + changedFile + "\n"

	// recordChanges lists the tracked files that differ from the baseline. The first
	// command only finds those that may, which takes no reading of the others.
	recordChanges = `mkdir -p "$HOME/.ca-sandbox"
git -c core.quotePath=false -c core.fsmonitor= diff --name-only --no-ext-diff refs/ca-sandbox/baseline 2>/dev/null | head -n 1000 |
	while IFS= read -r file; do
		was=$(git rev-parse --quiet --verify "refs/ca-sandbox/baseline:$file") && git --literal-pathspecs ls-files --error-unmatch -- "$file" >/dev/null 2>&1 || continue
		[ -L "$file" ] || [ "$was" = "$(git hash-object --no-filters -- "$file" 2>/dev/null)" ] || printf '%s\n' "$file"
	done >` + changedFile + `
git rev-parse --quiet --verify refs/ca-sandbox/baseline >/dev/null 2>&1 || rm -f ` + changedFile + "\n"
)

// Report implements sandbox.Reporter. It works on a stopped box too.
func (p *Provider) Report(ctx context.Context, id string) (sandbox.Report, error) {
	found, err := p.find(ctx, id)
	if err != nil {
		return sandbox.Report{}, err
	}
	box, err := p.engine.Inspect(ctx, found.box.Ref)
	if err != nil {
		return sandbox.Report{}, err
	}
	report := image.ReportIn(box.Config.Labels)
	changed, err := p.engine.ReadFile(ctx, box.ID, changedFile, 4<<20)
	report.ChangesWatched = err == nil
	for name := range strings.Lines(string(changed)) {
		if len(report.Changed) < maxChanged {
			report.Changed = append(report.Changed, text.Line(name[:min(len(name), 300)]))
		}
	}
	if ctx.Err() == nil { // the file is the guest's to spoil, and must not hide the rest
		err = nil
	}
	return report, err
}
