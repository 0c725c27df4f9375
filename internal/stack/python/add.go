package python

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/shell"
)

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
		p.AddAdder(dir, func(packages []string, dev bool) stack.Addition {
			file, manifest := p.requirementsFile(dev), pyproject
			if p.manager == "" && (p.root.project.Get("project", "dependencies") == nil || dev && p.Has(file)) {
				return addToList(file, packages)
			} else if p.manager == pipenv {
				manifest = "Pipfile"
			}
			add := addCommands[p.manager]
			command := add[0] + stack.DevFlag(dev, add[1]) + " " + shell.Join(packages...)
			return stack.Addition{
				Script: "unset VIRTUAL_ENV\nexport POETRY_KEYRING_ENABLED=false\n" + command,
				Edits:  append(stack.Rewritten(dir, manifest), stack.Rewritten(p.dir, lockfiles[p.manager])...),
			}
		})
	}
}

// requirementsFile is the list that new packages go in. It may not exist.
func (p *project) requirementsFile(dev bool) string {
	fits, usual := mainRequirements().MatchString, "requirements.txt"
	if dev {
		fits, usual = isForDevelopment, "requirements-dev.txt"
	}
	for _, file := range p.FilesUnder(p.dir, requirementsPath()) {
		if strings.HasSuffix(file, ".txt") && fits(stack.Relative(p.dir, file)) {
			return file
		}
	}
	return p.file(usual)
}

// addToList edits a requirements file, and the one that it is compiled from.
func addToList(file string, packages []string) stack.Addition {
	apply := func(old, _ []byte) []byte {
		var kept bytes.Buffer
		dropping := false
		for line := range strings.Lines(string(old)) {
			isReplaced := func(added string) bool { return nameIn(added) == nameIn(strings.TrimRight(line, " \\\n")) }
			dropping = dropping || slices.ContainsFunc(packages, isReplaced)
			if !dropping {
				kept.WriteString(strings.TrimSuffix(line, "\n") + "\n")
			}
			dropping = dropping && strings.HasSuffix(line, "\\\n")
		}
		return append(kept.Bytes(), strings.Join(packages, "\n")+"\n"...)
	}
	source := stack.Edit{File: strings.TrimSuffix(file, ".txt") + ".in", Apply: apply}
	return stack.Addition{Edits: []stack.Edit{{File: file, Create: true, Apply: apply}, source}}
}
