//go:build linux

package stacks

import (
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestABuildKeepsToTheCPULimit(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("cc", "make")
	dir := e.Repo(live.Files{
		"a.c": "", "Makefile.in": "",
		"Makefile":  "all:\n\t@echo \"jobs $(filter -j%,$(MAKEFLAGS)), CPUs $$(nproc).\"\ncheck:\n\t@true\n",
		"configure": "#!/bin/sh\n",
	})
	e.Run("test", dir, "--cpus", "1").WantStdout("jobs -j1, CPUs 1.")
}

// npm 12 skips install scripts that the repository has not allowed.
func TestNpm12BuildsDependencies(t *testing.T) {
	const npm = "npm@12.2.3"
	r := newRegistry(t, "node", "npm")
	r.Setenv("MAMBA_ROOT_PREFIX", live.CITool("conda"))
	r.putReal(npm)
	r.putNode(live.Files{"package.json": `{"name":"addon","version":"1.0.0","scripts":{"install":"echo made >built"}}`})
	for policy, want := range map[string]string{"": "12.2.3\nmade", `"allowScripts":{"addon":false},`: "12.2.3\nskipped"} {
		box := r.Create(r.Repo(live.Files{
			".nvmrc": "24", "package.json": `{` + policy + `"packageManager":"` + npm + `","dependencies":{"addon":"1.0.0"}}`,
		}))
		r.want(box, "npm --version 2>/dev/null; cat node_modules/addon/built 2>/dev/null || echo skipped", want)
	}
}
