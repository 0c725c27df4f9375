package daytona

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// The probe tells open from blocked with whichever program an image has.
func TestProbePrograms(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the probe runs on Linux")
	}
	for name, c := range map[string]struct {
		links    map[string]string
		up, down string
	}{
		"curl":    {map[string]string{"curl": "curl", "grep": "grep"}, "open", "blocked"},
		"bash":    {map[string]string{"bash": "bash", "timeout": "timeout"}, "open", "blocked"},
		"nc":      {map[string]string{"nc": "busybox"}, "open", "blocked"},
		"nothing": {nil, "unknown", "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for link, program := range c.links {
				path, err := exec.LookPath(program)
				if err != nil {
					live.Skip(t, err.Error())
				}
				if err := os.Symlink(path, filepath.Join(dir, link)); err != nil {
					t.Fatal(err)
				}
			}
			server := httptest.NewServer(http.NotFoundHandler())
			defer server.Close()
			probe := func(address, want string) {
				host, port, _ := net.SplitHostPort(address)
				probe := shell.Join("offline", "", "http://"+address, host, port)
				cmd := exec.Command("/bin/sh", "-c", `say() { echo "said $1"; }`+"\n"+offlineScript+probe)
				cmd.Env = []string{"PATH=" + dir, "root=" + dir}
				if out, err := cmd.Output(); err != nil || !strings.HasSuffix(string(out), "said "+want+"\n") {
					t.Errorf("want %s, got %q, %v", want, out, err)
				}
			}
			probe(server.Listener.Addr().String(), c.up)
			// Nothing listens on a client's port, and unlike a closed server's, no one else can take it.
			client, err := net.Dial("tcp", server.Listener.Addr().String())
			live.Check(t, err)
			defer client.Close()
			probe(client.LocalAddr().String(), c.down)
		})
	}
}
