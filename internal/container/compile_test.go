package container_test

import (
	"bytes"
	"debug/elf"
	"os"
	"runtime"
	"testing"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// This fails when the program gains a file that is not embedded, or an import from
// outside the standard library.
func TestEmbeddedSourceCompilesAlone(t *testing.T) {
	live.Long(t)
	if testing.Short() {
		t.Skip("-short leaves out compiling")
	}
	env := append(os.Environ(), "GOPROXY=off", "GOOS=plan9", "GOFLAGS=-mod=vendor")
	executable, err := container.CompileOnHost(t.Context(), env, runtime.GOARCH, "-trimpath")
	live.Check(t, err)
	file, err := elf.NewFile(bytes.NewReader(executable))
	live.Check(t, err)
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			t.Error("the program is not static")
		}
	}
}
