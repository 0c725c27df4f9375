package stack

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Runtime is a toolchain that the base image must hold.
type Runtime struct {
	Stack Name
	// Version is the tag of the stack's official image, such as "22", "3.12" or
	// "1.25.1": digits and dots. Only C has none.
	Version string
	// From is the file that asked for it, or empty for our default.
	From string
	// AtLeast is set when a newer toolchain satisfies the repository too.
	AtLeast bool
	// Range is what the repository allows, where Version is our pick from it.
	Range string
	// Others are more JDKs, by their major versions. Each goes in OtherJDK, and not on PATH.
	Others []string
}

// OtherJDK is the home of one of a Runtime's Others, in a folder where Gradle looks for toolchains.
func OtherJDK(version string) string { return "/usr/lib/jvm/jdk-" + version }

// Accepts reports whether a toolchain of that version is what the repository asks for.
func (r Runtime) Accepts(have string) bool {
	wanted := r.Version
	switch {
	case r.From == "":
		return true
	case r.Range != "":
		wanted = r.Range
	case r.AtLeast:
		wanted = ">=" + r.Version
	}
	versions, _ := version.ParseRange(wanted)
	return versions.Contains(have)
}

// A Toolchain says how repositories ask for one stack's version.
type Toolchain struct {
	// Lines are the tags that we pick from for a range, the best first.
	Lines []string
	// Released has the month, as in 2024-10, in which each line came out. Without it, a date chooses none.
	Released map[string]string
	// Files hold a version and nothing else.
	Files []string
	// Tools are its names in .tool-versions and mise.toml.
	Tools []string
	// Aliases maps a name to the range that it stands for.
	Aliases map[string]string
	// MajorOnly is set if its images have only major versions, of which the early ones are also written 1.N.
	MajorOnly bool
	// Input is the name of the input by which a workflow's actions are told the version.
	Input string
	// TravisKey is the same for Travis CI, and From matches a Dockerfile's image, capturing its line.
	TravisKey string
	From      func() *regexp.Regexp
	// Image, with a version after it, names the official image, which has the toolchain in /usr/local or /opt.
	Image string
	// Foundation is positive if that image has a compiler and libraries to build against.
	// The one with the highest is the bottom of a base, and the others give only their toolchains.
	Foundation int
}

// A Requirement is a version, a range or an alias, as one file words it.
type Requirement struct{ From, Text string }

// Raise takes the version in a file's text, if it is newer.
func (r *Requirement) Raise(file, text string) {
	if v := version.Numeric(text); version.Compare(v, r.Text) > 0 {
		*r = Requirement{From: file, Text: v}
	}
}

var (
	anyVersion   = lazy.Regexp(`^(lts(/\*|/-\d+)?|latest|stable|system|default)$`)
	exactVersion = lazy.Regexp(`^(?:v|go|c?python-?|node-?v?|[a-z]+-?jdk-?|temurin-|zulu-|corretto-)?` +
		`(\d+(?:\.\d+){0,2})(?:\.x|-?(?:dev|(?:a|b|rc|beta)\d+)|t)?$`)
)

// read returns the one version that text names, or else its range.
func (t Toolchain) read(text string) (exact, versions string) {
	const maxLength = 200
	text = strings.ToLower(strings.TrimSpace(text))
	if text = cmp.Or(t.Aliases[strings.TrimPrefix(text, "lts/")], text); anyVersion().MatchString(text) {
		return "", "*"
	}
	if m := exactVersion().FindStringSubmatch(text); m != nil {
		return m[1], ""
	}
	if len(text) > maxLength || t.pick(text) == "" {
		return "", ""
	}
	return "", text
}

func (t Toolchain) pick(versions string) string {
	parsed, _ := version.ParseRange(versions)
	return parsed.Pick(t.Lines)
}

// Runtime picks a stack's version, unless the settings give it. The first exact one wins: of the version
// files in or above the projects' folders, of the requirements, then of a Dockerfile. Otherwise it is one that
// all the ranges allow: if possible one that the CI tests with, and else the one of the repository's date.
func (r *Repo) Runtime(dirs []string, requirements ...Requirement) Runtime {
	name, t := r.current().Name, r.current().Toolchain
	if stated, ok := r.statedRuntime(name); ok {
		return stated
	}
	usual := t.Lines[0]
	t.Lines = t.LinesAsOf(r.AsOf)
	chosen := Runtime{Stack: name, Version: t.Lines[0]}
	for _, asked := range slices.Concat(r.versionFiles(t, dirs), requirements, r.dockerfileVersions(t, dirs)) {
		switch exact, versions := t.read(asked.Text); {
		case asked.Text == "":
		case exact != "":
			if chosen.Accepts(exact) {
				return Runtime{Stack: name, Version: exact, From: asked.From}
			}
		case versions != "":
			chosen = t.narrow(chosen, asked.From, versions)
		default:
			r.Note("%s asks for %s %.40q, which names no version that we know, and is ignored", asked.From, name, asked.Text)
		}
	}
	if tested := t.asTested(chosen, r.Tested(t)); tested.Range != chosen.Range || tested.From != chosen.From {
		return tested
	}
	if chosen.Version == t.Lines[0] && chosen.Version != usual {
		chosen.From, chosen.Range = "the date, "+r.Day(), cmp.Or(chosen.Range, "*")
	}
	return chosen
}

// narrow adds a range to those of a runtime, unless nothing would be left.
func (t Toolchain) narrow(r Runtime, from, versions string) Runtime {
	const maxLength = 2000
	both := version.Both(r.Range, versions)
	picked := t.pick(both)
	if picked == "" || len(both) > maxLength {
		return r
	}
	if picked != r.Version || r.From == "" {
		r.From = from
	}
	r.Version, r.Range = picked, both
	return r
}

// asTested moves a runtime to the best line that workflows test with. Nothing
// older than their oldest is known to pass.
func (t Toolchain) asTested(r Runtime, tested []Requirement) Runtime {
	var oldest string
	from := map[string]string{}
	for _, asked := range tested {
		exact, versions := t.read(asked.Text)
		if versions != "" { // a workflow gets the newest that fits
			all, _ := version.ParseRange(versions)
			exact = all.Pick(slices.SortedFunc(slices.Values(t.Lines), func(a, b string) int { return version.Compare(b, a) }))
		}
		i := slices.IndexFunc(t.Lines, func(line string) bool { return strings.HasPrefix(exact+".", line+".") })
		if versions == "*" || i < 0 || !r.Accepts(t.Lines[i]) {
			continue
		}
		line := t.Lines[i]
		from[line] = cmp.Or(from[line], asked.From)
		if oldest == "" || version.Compare(line, oldest) < 0 {
			oldest = line
		}
	}
	if i := slices.IndexFunc(t.Lines, func(line string) bool { return from[line] != "" }); i >= 0 {
		r.Version, r.From, r.Range = t.Lines[i], from[t.Lines[i]], version.Both(r.Range, ">="+oldest)
	}
	return r
}

const dockerfile = "Dockerfile"

// dockerfileVersions returns the line, if it is one of ours, that each project's Dockerfile starts from.
func (r *Repo) dockerfileVersions(t Toolchain, dirs []string) (wanted []Requirement) {
	if t.From == nil {
		return nil
	}
	for _, file := range r.LoadHints(maxProjects, InEach(dirs, dockerfile)) {
		if m := t.From().FindStringSubmatch(r.Text(file)); m != nil && slices.Contains(t.Lines, m[1]) {
			wanted = append(wanted, Requirement{file, m[1]})
		}
	}
	return wanted
}

// FromLine returns a Toolchain's From, for a pattern of what follows the registry in an image's name.
func FromLine(image string) func() *regexp.Regexp {
	return lazy.Regexp(`(?im)^FROM +(?:--\S+ +)?(?:\S+/)?` + image + `\b`)
}

// toolFiles give the versions of many tools.
var toolFiles = []string{".tool-versions", "mise.toml", ".mise.toml"}

func (r *Repo) versionFiles(t Toolchain, projects []string) []Requirement {
	var dirs []string
	for _, dir := range projects {
		dirs = text.AppendNew(dirs, Ancestors(dir)...)
	}
	var wanted []Requirement
	for _, dir := range dirs {
		for _, file := range InEach([]string{dir}, t.Files...) {
			if lines := SignificantLines(r.Text(file)); len(lines) > 0 {
				wanted = append(wanted, Requirement{file, strings.Trim(lines[0], `"'`)})
				r.Put(file, lines[0]+"\n")
			}
		}
		wanted = append(wanted, r.ToolVersion(dir, t.Tools...)...)
	}
	return wanted
}

// ToolVersion returns what each of the files of asdf and mise in dir asks of a
// tool with one of those names.
func (r *Repo) ToolVersion(dir string, names ...string) []Requirement {
	var wanted []Requirement
	add := func(file, text string) {
		if text != "" && !slices.ContainsFunc(wanted, func(w Requirement) bool { return w.From == file }) {
			wanted = append(wanted, Requirement{file, text})
			r.AddText(file)
		}
	}
	file := path.Join(dir, toolFiles[0])
	for _, line := range SignificantLines(r.Text(file)) {
		if words := strings.Fields(line); len(words) > 1 && slices.Contains(names, words[0]) {
			add(file, words[1])
		}
	}
	for _, file := range InEach([]string{dir}, toolFiles[1:]...) {
		for _, name := range names {
			for _, item := range r.Parse(file, markup.TOML).Get("tools", name).Items() {
				add(file, cmp.Or(item.Text(), item.Get("version").Text()))
			}
		}
	}
	return wanted
}
