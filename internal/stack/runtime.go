package stack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/version"
)

// A toolchain says how repositories ask for one stack's version.
type toolchain struct {
	// lines are the tags that we pick from for a range, the default first.
	lines []string
	files []string
	// tools are its names in .tool-versions and mise.toml.
	tools []string
	// aliases maps a name to the range that it stands for.
	aliases map[string]string
}

var toolchains = map[Name]toolchain{
	Node: {
		lines: []string{"22", "24", "20", "18", "16", "14", "12"},
		files: []string{".nvmrc", ".node-version"},
		tools: []string{"nodejs", "node"},
		aliases: map[string]string{
			"node": "*", "current": "*", "erbium": "12", "fermium": "14", "gallium": "16",
			"hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24",
		},
	},
	Python: {
		lines: []string{"3.12", "3.13", "3.14", "3.11", "3.10", "3.9", "3.8", "3.7", "3.6"},
		files: []string{".python-version", "runtime.txt"},
		tools: []string{"python"},
	},
	Go:   {lines: []string{"1.25"}, files: []string{".go-version"}, tools: []string{"golang", "go"}},
	Rust: {lines: []string{"1"}, tools: []string{"rust"}},
}

// A wish is a version, a range or an alias, as one file words it.
type wish struct{ from, text string }

var (
	anyVersion   = lazy.Regexp(`^(lts(/\*|/-\d+)?|latest|stable|system|default)$`)
	exactVersion = lazy.Regexp(`^(?:v|go|c?python-?|node-?v?)?(\d+(?:\.\d+){0,2})(?:\.x|-?(?:dev|(?:a|b|rc|beta)\d+)|t)?$`)
)

// runtime picks a stack's version. Version files in or above the projects'
// folders come first, then the manifests' wishes, then our default.
func (p *planner) runtime(stack Name, dirs []string, manifests ...wish) Runtime {
	for _, w := range append(p.versionFiles(stack, dirs), manifests...) {
		if w.text == "" {
			continue
		}
		if r, ok := resolve(stack, w); ok {
			return r
		}
		p.note("%s asks for %s %.40q, which names no version that we know, and is ignored", w.from, stack, w.text)
	}
	return Runtime{Stack: stack, Version: toolchains[stack].lines[0]}
}

func resolve(stack Name, w wish) (Runtime, bool) {
	t := toolchains[stack]
	text := strings.ToLower(strings.TrimSpace(w.text))
	if text = cmp.Or(t.aliases[strings.TrimPrefix(text, "lts/")], text); anyVersion().MatchString(text) {
		text = "*"
	}
	if m := exactVersion().FindStringSubmatch(text); m != nil {
		return Runtime{Stack: stack, Version: m[1], From: w.from}, true
	}
	versions, _ := version.ParseRange(text)
	picked := versions.Pick(t.lines)
	return Runtime{Stack: stack, Version: picked, From: w.from, Range: text}, picked != ""
}

func (p *planner) versionFiles(stack Name, projects []string) []wish {
	var dirs []string
	for _, dir := range projects {
		dirs = appendNew(dirs, ancestors(dir)...)
	}
	t := toolchains[stack]
	var wishes []wish
	for _, dir := range dirs {
		for _, file := range inEach([]string{dir}, t.files...) {
			if lines := significantLines(p.text(file)); len(lines) > 0 {
				wishes = append(wishes, wish{file, strings.Trim(lines[0], `"'`)})
				p.put(file, lines[0]+"\n")
			}
		}
		file := path.Join(dir, ".tool-versions")
		for _, line := range significantLines(p.text(file)) {
			if words := strings.Fields(line); len(words) > 1 && slices.Contains(t.tools, words[0]) {
				wishes = append(wishes, wish{file, words[1]})
				p.addText(file)
			}
		}
		for _, file := range inEach([]string{dir}, "mise.toml", ".mise.toml") {
			tools := p.parse(file, markup.TOML).Get("tools")
			for _, tool := range t.tools {
				for _, item := range tools.Get(tool).Items() {
					wishes = append(wishes, wish{file, cmp.Or(item.Text(), item.Get("version").Text())})
					p.addText(file)
				}
			}
		}
	}
	return wishes
}

// significantLines drops comments and blank lines, and trims the rest.
func significantLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
