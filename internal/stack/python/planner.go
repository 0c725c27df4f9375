// Package python plans Python projects.
package python

import (
	_ "embed"

	"github.com/sandbox/sandbox/internal/stack"
)

// Planner is the planner for Python.
var Planner = stack.Planner{
	Name:      stack.Python,
	Manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt"},
	Settings:  []string{".python-version", "runtime.txt", "tox.ini", "uv.lock", "poetry.lock", "Pipfile.lock", "requirements.txt", "requirements-dev.txt"},
	Sources:   []string{".py"},
	Plan:      func(r *stack.Repo) { (&planner{Repo: r}).planPython() },
}

var toolchain = stack.Toolchain{
	Stack: stack.Python,
	Lines: []string{"3.12", "3.13", "3.14", "3.11", "3.10", "3.9", "3.8", "3.7", "3.6"},
	Files: []string{".python-version", "runtime.txt"},
	Tools: []string{"python"},
	Input: "python-version",
}

var (
	//go:embed install.sh
	installScript string
	//go:embed link.sh
	linkScript string
	functions  = stack.Functions{Stack: stack.Python, Script: installScript}
)

type planner struct {
	*stack.Repo
	// referenced counts the requirements that manifests take from elsewhere.
	referenced int
}
