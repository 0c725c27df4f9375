package network_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// claimS390x is a shim's hook for an engine of another architecture. This
// machine cannot run its programs, so the tests turn the compiler back to ours.
const claimS390x = `if [ "$1" = info ]; then "$real" "$@" | sed ` +
	`'s/"Architecture":"[^"]*"/"Architecture":"s390x"/'; exit; fi`

func TestProgramIsCompiledForAnotherArchitecture(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("curl")
	server := serveHello(e, fixture.Options{})
	image := fixture.Image(e, "sh", "sleep", "cat", "curl")
	dir := e.Folder(live.Files{"README": ""})
	create := append([]string{dir, "--image", image}, allowing(server.Host, server.IP)...)
	shim := e.Shim(claimS390x)
	e.Setenv("CA_SANDBOX_STATE_DIR", e.TempDir()) // with no program in it
	goTool, err := exec.LookPath("go")
	live.Check(t, err)
	targets := filepath.Join(shim.Dir, "targets")
	e.Script("go", `[ "$1" != build ] || echo $GOOS/$GOARCH >>`+targets+"\nGOARCH="+runtime.GOARCH+" exec "+goTool+` "$@"`)

	box := e.Create(create...)
	wantHello(t, e.Exec(box.ID, "curl", "-sS", server.HTTPURL("hello")))
	e.Create(create...)
	equal(t, "what two creates compiled", live.ReadFile(t, targets), "linux/s390x\n")
}

func TestPruneRemovesTheFolderOfACompileOnlyOnceItIsKilled(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	folder := e.Folder(live.Files{"README": ""})
	e.Create(folder)
	e.Setenv("CA_SANDBOX_STATE_DIR", e.TempDir()) // with no program in it
	e.Script("go", "touch begun; exec sleep 600")
	compiling := func() bool {
		begun, _ := filepath.Glob(filepath.Join(e.TmpDir, "*", "begun"))
		return len(begun) > 0
	}
	command := e.Command("create", folder).Start()
	live.Eventually(t, "the compile", compiling)

	e.Must("prune", "--older-than", "1h")
	if !compiling() {
		t.Error("a running compile lost its folder")
	}
	command.Signal(os.Kill)
	command.Wait()
	e.Must("prune")
	equal(t, "the temporary files", e.Program("ls", "-A", e.TmpDir).Run().Want(0).Stdout, "")
}

func TestTheGoThatBuiltUsServesWherePATHHasNone(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Setenv("CA_SANDBOX_STATE_DIR", e.TempDir()) // with no program in it
	e.Hide("go")
	equal(t, "the file", e.Sh(e.Create(e.Folder(live.Files{"README": "hello"})).ID, "cat README"), "hello")
}

func TestProgramIsCompiledInAContainerWhereThereIsNoGo(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	server := serveHello(e, fixture.Options{})
	// The image of a Go project stands in for the public one.
	withGo := e.Create(e.Folder(live.Files{"go.mod": "module example.test/m\n\ngo 1.25\n"})).Image
	create := append([]string{"create", e.Folder(live.Files{"README": ""}), "--image", withGo},
		allowing(server.Host, server.IP)...)
	e.Setenv("CA_SANDBOX_STATE_DIR", e.TempDir()) // with no program in it
	e.Hide("go")
	e.Setenv("GOROOT", e.TempDir())

	e.Shim(claimS390x + "\n" + `case "$*" in *golang:*) echo "No such image" >&2; exit 1 ;; esac`)
	e.Run(create...).Want(1).WantStderr("hint: install Go")

	e.Shim(claimS390x + "\n" + `[ "$1" != pull ] || exit 1
		for arg; do shift; case $arg in golang:*) arg=` + withGo + ` ;; GOARCH=s390x) arg=GOARCH=` + runtime.GOARCH +
		` ;; esac; set -- "$@" "$arg"; done`)
	box := e.Create(create[1:]...)
	wantHello(t, e.Exec(box.ID, "curl", "-sS", server.HTTPURL("hello")))
	wantHardened(e, 3)
}
