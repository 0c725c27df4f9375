package python

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var packageName = lazy.Regexp(`^[A-Za-z0-9][\w.-]*(\[[\w.,-]+\])?([<>=!~]=?[\w.*+!]+(,[<>=!~]=?[\w.*+!]+)*)?$`)

// addCommands change the manifest and the lockfile, and install nothing. The second is for --dev.
var addCommands = map[manager][2]string{
	"":     {"uv add --frozen", "--dev"},
	uv:     {"uv add --no-sync", "--dev"},
	poetry: {"poetry add --lock --no-interaction", "--group dev"},
	pdm:    {"pdm add --no-sync", "--dev"},
	pipenv: {"env -u PIP_INDEX_URL pipenv upgrade", "--dev"},
}

func (p *project) addAdders() {
	for _, dir := range p.members {
		p.Plan.Adders = append(p.Plan.Adders, stack.Adder{Stack: stack.Python, Dir: dir, Package: packageName, Add: func(packages []string, dev bool) stack.Addition {
			file := p.requirementsFile(dev)
			if p.manager == "" && (p.root.project.Get("project", "dependencies") == nil || dev && p.Has(file)) {
				return addToList(file, packages)
			}
			command := addCommands[p.manager]
			return stack.Addition{
				Script: "unset VIRTUAL_ENV\nexport POETRY_KEYRING_ENABLED=false\n" + command[0] + stack.DevFlag(dev, command[1]) + " " + shell.Join(packages...),
				Edits:  append(stack.Rewritten(dir, map[bool]string{false: pyproject, true: "Pipfile"}[p.manager == pipenv]), stack.Rewritten(p.dir, lockfiles[p.manager])...),
			}
		}})
	}
}

// requirementsFile is the list that new packages go in. It may not exist.
func (p *project) requirementsFile(dev bool) string {
	for _, file := range p.FilesUnder(p.dir, requirementsPath()) {
		name := stack.Relative(p.dir, file)
		if strings.HasSuffix(name, ".txt") && (dev && isForDevelopment(name) || !dev && mainRequirements().MatchString(name)) {
			return file
		}
	}
	return p.file(cmp.Or(strings.TrimSpace(stack.DevFlag(dev, "requirements-dev.txt")), "requirements.txt"))
}

// addToList edits a requirements file, and the one that it is compiled from.
func addToList(file string, packages []string) stack.Addition {
	nameOf := func(line string) string {
		r, _ := parseRequirement(strings.TrimRight(line, " \\\n"))
		return canonical(r.name)
	}
	apply := func(old, _ []byte) []byte {
		var kept bytes.Buffer
		dropping := false
		for line := range strings.Lines(string(old)) {
			dropping = dropping || slices.ContainsFunc(packages, func(added string) bool { return nameOf(added) == nameOf(line) })
			if !dropping {
				kept.WriteString(strings.TrimSuffix(line, "\n") + "\n")
			}
			dropping = dropping && strings.HasSuffix(line, "\\\n")
		}
		return append(kept.Bytes(), strings.Join(packages, "\n")+"\n"...)
	}
	return stack.Addition{Edits: []stack.Edit{{File: file, Create: true, Apply: apply}, {File: strings.TrimSuffix(file, ".txt") + ".in", Apply: apply}}}
}
