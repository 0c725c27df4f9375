package image

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// These keep a label within what docker takes.
const (
	maxNotes   = 20
	maxScripts = 100
	maxHosts   = 50
	maxBait    = 10
	maxReaders = 5
)

// reportPrefix starts the lines by which an install adds to the report.
const reportPrefix = "ca-sandbox-report: "

var (
	// ranCode matches the lines in which uv, Yarn and Maven say that they ran a package's code.
	ranCode = lazy.Regexp(`^\s*Building (\S+==\S+)$|YN0007: [^\w@]*(\S+) must be built|^\[INFO\] --- ([^: ]+:[^: ]+):`)
	// heldBack matches those in which Yarn says that it did not.
	heldBack = lazy.Regexp(`YN000[45]: [^\w@]*(\S+) lists build scripts`)

	atVersion = strings.NewReplacer("==", "@", "@npm:", "@", ":", "@")
)

// remarks are what an install's steps had to say.
type remarks struct {
	notes    []string
	degraded bool
	report   sandbox.Report
	// unwatched is set once a script may have run that the report lacks.
	unwatched bool
	// runtime is a stack, an older line of it, and the pin that has wheels for that.
	runtime string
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
	// Most lines of a long log have no form of "build", and are spared the patterns.
	if strings.Contains(line, "uil") || strings.HasPrefix(line, "[INFO] ---") {
		if m := ranCode().FindStringSubmatch(line); m != nil {
			r.add(&r.report.Scripts, atVersion.Replace(cmp.Or(m[1:]...)))
		} else if m := heldBack().FindStringSubmatch(line); m != nil {
			r.add(&r.report.Blocked, atVersion.Replace(m[1]))
		}
	}
	fact, ours := strings.CutPrefix(line, reportPrefix)
	switch kind, name, _ := strings.Cut(fact, " "); {
	case !ours:
	case kind == "script":
		r.add(&r.report.Scripts, name)
	case kind == "blocked":
		r.add(&r.report.Blocked, name)
	case kind == "runtime":
		r.runtime = shortName(name)
	case kind == "unwatched":
		r.unwatched = true
	case kind == "bait":
		r.addBait(strings.Cut(name, " "))
	case kind == "watched":
		r.report.BaitWatched = true
	}
	return ours
}

func shortName(name string) string { return fmt.Sprintf("%.80s", text.Line(name)) }

func (r *remarks) add(names *[]string, name string) {
	switch name = shortName(name); {
	case name == "" || slices.Contains(*names, name):
	case len(*names) == maxScripts:
		r.unwatched = true
	default:
		*names = append(*names, name)
	}
}

func (r *remarks) addBait(file, reader string, known bool) {
	if file = shortName(file); len(r.report.Bait) == maxBait {
		return
	}
	r.report.Bait = text.AppendNew(r.report.Bait, file)
	if known && len(r.report.BaitBy[file]) < maxReaders {
		if r.report.BaitBy == nil {
			r.report.BaitBy = map[string][]string{}
		}
		r.report.BaitBy[file] = text.AppendNew(r.report.BaitBy[file], shortName(reader))
	}
}

func (r remarks) labels() []string {
	// A manager may name a package both before and after it knows the version.
	all := slices.Sorted(slices.Values(r.report.Scripts))
	r.report.Scripts = slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(other, name+"@") })
	})
	slices.Sort(r.report.Blocked)
	r.report.ScriptsWatched = !r.unwatched
	r.report.Hosts = r.report.Hosts[:min(len(r.report.Hosts), maxHosts)]
	notes, _ := json.Marshal(r.notes) // plain data
	report, _ := json.Marshal(r.report)
	return []string{
		labelNotes + "=" + string(notes), labelReport + "=" + string(report), fmt.Sprint(labelDegraded, "=", r.degraded),
	}
}

// ReportIn reads the report in the labels of an image, or of a container of it.
func ReportIn(labels map[string]string) (report sandbox.Report) {
	report.Unknown = json.Unmarshal([]byte(labels[labelReport]), &report) != nil // an older image has none
	return report
}
