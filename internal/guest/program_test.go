package guest_test

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sandbox/sandbox/internal/egress"
	"github.com/sandbox/sandbox/internal/guest"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// This fails when a program gains a file that is not embedded, or an import from
// outside the standard library.
func TestEmbeddedSourceCompilesAlone(t *testing.T) {
	live.Long(t)
	if testing.Short() {
		t.Skip("-short leaves out compiling")
	}
	env := append(os.Environ(), "GOPROXY=off", "GOOS=plan9", "GOFLAGS=-mod=vendor")
	for _, program := range []guest.Program{guest.Agent(), egress.Proxy()} {
		dir := t.TempDir()
		live.Check(t, program.Prebuild(t.Context(), env, dir, runtime.GOARCH))
		packed, err := gzip.NewReader(bytes.NewBufferString(live.ReadFile(t, filepath.Join(dir, program.FileName(runtime.GOARCH)+".gz"))))
		live.Check(t, err)
		executable, err := io.ReadAll(packed)
		live.Check(t, err)
		file, err := elf.NewFile(bytes.NewReader(executable))
		live.Check(t, err)
		for _, segment := range file.Progs {
			if segment.Type == elf.PT_INTERP {
				t.Errorf("the %s is not static", program.Name)
			}
		}
	}
}
