// Package kept records in a box what it was installed from and what the repository's
// own build made, and later tells what has changed since. The records are the guest's
// to spoil, as its verdict is. The scripts run in the box, in the repository.
package kept

import (
	_ "embed"
	"fmt"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	//go:embed build.sh
	buildFunctions string
	//go:embed shield.sh
	shieldScript string
)

// Shield is a script that puts back the user's files that a workflow's preparing steps replace or
// remove. Its argument is "save" before such steps, "compare" after them, and "restore" after the tests.
func Shield() string { return buildFunctions + shieldScript }

// RecordManifests is shell text that keeps a plan's Base, and a copy of its Manifests as they now
// are: an install, a --setup or a build may have rewritten them. It never fails.
func RecordManifests(plan stack.Plan) string {
	const records, manifestsFile = `"$HOME"/.ca-sandbox`, `"$HOME"/.ca-sandbox/manifests.tar`
	script := fmt.Sprintf("rm -f %[1]s; mkdir -p %[2]s && true >>%[2]s/tested && echo %[3]s >%[2]s/installed || :\n",
		manifestsFile, records, shell.Quote(strings.Join(plan.Base, ",")))
	if plan.Manifests == nil {
		return script
	}
	if len(plan.Manifests) == 0 {
		return script + "head -c 1024 /dev/zero >" + manifestsFile + " || :\n"
	}
	var names []string
	for _, f := range plan.Manifests {
		names = append(names, "./"+f.Path)
	}
	return script + "TAR_OPTIONS=--no-unquote tar -chf " + manifestsFile + " " +
		shell.Join(names...) + " 2>/dev/null || :\n"
}

// Build returns a shell script for each of a plan's Scripts. All are to be run, in
// order, whichever fail. In a box that no one has worked in yet, hide has git pass
// over the files that they add. The shell text after follows the last.
func Build(steps []stack.Step, hide bool, after string) []string {
	scripts := make([]string, len(steps))
	for i, step := range steps {
		var b strings.Builder
		b.WriteString(buildFunctions)
		if i == 0 {
			b.WriteString("begin_build\n")
		}
		fmt.Fprintf(&b, "(\nset -e\ncd %s\n%s\n)\ncode=$?\n[ $code = 0 ] || fail_build\n",
			shell.Quote(path.Join(sandbox.RepoDir, step.Dir)), step.Script)
		if i == len(steps)-1 {
			b.WriteString(map[bool]string{true: "end_build hide\n", false: "end_build\n"}[hide] + after)
		}
		scripts[i] = b.String() + "exit $code"
	}
	return scripts
}
