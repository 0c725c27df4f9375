// Package library tests the public package as other programs use it, and the
// commands that make a box a place to work in.
package library

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

const root = "../../../.."

func TestMain(m *testing.M) { live.Main(m, "library") }

// buildOutside builds a program in a module of its own, which depends on this checkout.
func buildOutside(e *live.Env, files live.Files) string {
	checkout, err := filepath.Abs(root)
	live.Check(e.T, err)
	// Our own requirements, so that nothing has to be looked up.
	ours := strings.Replace(live.ReadFile(e.T, root+"/go.mod"), "module "+live.Module, "module example.com/embedder", 1)
	files["go.mod"] = fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", ours, live.Module, checkout)
	files["go.sum"] = live.ReadFile(e.T, root+"/go.sum")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", "program", ".")
	build.Dir, build.Env = e.Folder(files), append(os.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod")
	if out, err := build.CombinedOutput(); err != nil {
		e.T.Fatalf("%v: %s", err, out)
	}
	return filepath.Join(build.Dir, "program")
}

func TestAProgramOfAnotherModule(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	program := buildOutside(e, live.Files{"main.go": live.ReadFile(t, "testdata/embedder.go")})
	fixture.Network(e)
	p := e.Program(program, e.Repo(live.Files{"add.sh": "echo $(($1 - $2))\n", "test.sh": `[ "$(sh add.sh 2 3)" = 5 ]`}))
	p.Cmd.Stdin = strings.NewReader("the program's own input")
	const want = "before: 1\nafter: 0\nmissing: true\nstdin: \"\"\nfork: 0 original: 1\n" +
		"cancelled: 1 130 enough\ndestroyed: true true\nleft: 0\n"
	if got := p.Run().Want(0); got.Stdout != want || got.Stderr != "" {
		t.Errorf("want\n%sgot %s", want, got)
	}
}

func TestTheExamplesRun(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	source := strings.Replace(live.ReadFile(t, root+"/box/example_test.go"), "package box_test", "package main", 1)
	source += "\nfunc main() {\n"
	for _, example := range regexp.MustCompile(`(?m)^func (Example\w*\(\))`).FindAllStringSubmatch(source, -1) {
		source += example[1] + "\n"
	}
	p := e.Program(buildOutside(e, live.Files{"main.go": source + "}\n"}))
	p.Cmd.Dir = root + "/box"
	p.Run().Want(0).WantStdout("0: 6 NOTES.md\n NOTES.md | 1 +\n", "module example.com/hello\n", "working\nfinished\n")
}
