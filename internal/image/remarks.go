package image

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
)

// These keep a label within what docker takes.
const (
	maxNotes   = 20
	maxScripts = 100
	maxHosts   = 50
)

// reportPrefix starts the lines by which after.sh adds to the report.
const reportPrefix = "ca-sandbox-report: "

// builtFromSource matches the lines in which uv, pip and Yarn say that they ran a package's code.
var builtFromSource = lazy.Regexp(`^\s*Building (\S+==\S+)$|^\s*Building wheel for (\S+) |YN0007: [^\w@]*(\S+) must be built`)

// remarks are what an install's steps had to say.
type remarks struct {
	notes    []string
	degraded bool
	report   sandbox.Report
}

// read takes a line of the log, and reports whether it was meant for us alone.
func (r *remarks) read(line string) (ours bool) {
	note, ok := strings.CutPrefix(line, stack.NotePrefix)
	if lost, degraded := strings.CutPrefix(line, stack.DegradedPrefix); degraded {
		note, ok, r.degraded = lost+"; this install is not cached, so the next create tries again", true, true
	}
	if ok && len(r.notes) < maxNotes && !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
	if strings.Contains(line, "uil") {
		if m := builtFromSource().FindStringSubmatch(line); m != nil {
			r.report.Scripts = appendName(r.report.Scripts, strings.NewReplacer("==", "@", "@npm:", "@").Replace(cmp.Or(m[1:]...)))
		}
	}
	fact, ours := strings.CutPrefix(line, reportPrefix)
	switch kind, name, _ := strings.Cut(fact, " "); {
	case !ours:
	case kind == "script":
		r.report.Scripts = appendName(r.report.Scripts, name)
	case kind == "bait":
		r.report.Bait = appendName(r.report.Bait, name)
	case kind == "watched":
		r.report.BaitWatched = true
	}
	return ours
}

func appendName(names []string, name string) []string {
	if name = text.Line(fmt.Sprintf("%.80s", name)); name == "" || len(names) == maxScripts {
		return names
	}
	return text.AppendNew(names, name)
}

func (r remarks) labels() []string {
	slices.Sort(r.report.Scripts)
	r.report.Hosts = r.report.Hosts[:min(len(r.report.Hosts), maxHosts)]
	notes, _ := json.Marshal(r.notes) // plain data
	report, _ := json.Marshal(r.report)
	return []string{labelNotes + "=" + string(notes), labelReport + "=" + string(report), fmt.Sprint(labelDegraded, "=", r.degraded)}
}

// ReportIn reads the report in the labels of an image, or of a container of it.
func ReportIn(labels map[string]string) (report sandbox.Report) {
	_ = json.Unmarshal([]byte(labels[labelReport]), &report) // an older image has none
	return report
}
