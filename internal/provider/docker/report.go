package docker

import (
	"context"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

const maxChanged = 100

// Report implements sandbox.Reporter. It works on a stopped box too.
func (p *Provider) Report(ctx context.Context, id string) (sandbox.Report, error) {
	_, box, err := p.inspect(ctx, id)
	if err != nil {
		return sandbox.Report{}, err
	}
	report := image.ReportIn(box.Config.Labels)
	changed, err := p.engine.ReadFile(ctx, box.ID, path.Join(sandbox.HomeDir, provision.ChangedFile), 4<<20)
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
