package egress

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// This fails when the proxy gains a file that is not embedded, or an import
// from outside the standard library.
func TestEmbeddedSourceCompilesAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out compiling")
	}
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOOS", "plan9")
	t.Setenv("GOFLAGS", "-mod=vendor")
	dir := t.TempDir()
	output := filepath.Join(dir, programName)
	if err := compileOnHost(t.Context(), os.Environ(), dir, runtime.GOARCH, output); err != nil {
		t.Fatal(err)
	}
	if loader, err := interpreter(output); err != nil || loader != "" {
		t.Errorf("want a static Linux program, got loader %q, %v", loader, err)
	}
}
