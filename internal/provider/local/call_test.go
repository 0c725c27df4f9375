package local

import (
	"archive/tar"
	"bytes"
	"os"
	"runtime"
	"testing"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestAContextMayHaveNamesThatAreNotUTF8(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse such names")
	}
	const name = "caf\xe9/menu"
	var packed bytes.Buffer
	live.Check(t, archive.Build(&packed, func(w *tar.Writer) error {
		return archive.AddFile(w, tar.Header{Name: name, Mode: 0o644}, nil)
	}))
	p, err := New(hostenv.Env{"CA_SANDBOX_STATE_DIR=" + t.TempDir()}, "")
	live.Check(t, err)
	call, err := p.NewCall(t.Context(), false)
	live.Check(t, err)
	defer func() { live.Check(t, call.Remove(t.Context()).Err()) }()
	_, err = call.CopyIn(t.Context(), ContextDir, &packed)
	live.Check(t, err)
	info, err := os.Stat(call.Path(ContextDir) + "/" + name)
	live.Check(t, err)
	if info.Mode()&0o222 != 0 {
		t.Errorf("the file has the mode %v", info.Mode())
	}
}
