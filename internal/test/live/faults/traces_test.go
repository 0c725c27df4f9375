package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A watched Env can tell its own leftovers from those of other tests on the
// same machine, including the ones that carry no label.
type watched struct {
	*live.Env
	mounted string // a file that names each volume that its containers had
}

func watch(e *live.Env) *watched {
	w := &watched{Env: e, mounted: filepath.Join(e.TempDir(), "mounted")}
	live.Check(e.T, os.WriteFile(w.mounted, nil, 0o644))
	w.shimWith("")
	return w
}

// shimWith notes the containers' volumes before each removal, the only moment
// at which an unlabelled one can lose its owner.
func (w *watched) shimWith(hook string) *live.Shim {
	return w.Shim(fmt.Sprintf(`case "$1 $2" in "rm "* | "container rm")
	"$real" ps -a --no-trunc --filter label=%s --format '{{.Mounts}}' </dev/null >>'%s' 2>/dev/null
esac
%s`, w.Label(), w.mounted, hook))
}

func (w *watched) sharedLayers() []string {
	return strings.Fields(w.Docker("volume", "ls", "-q", "--filter", "label=ca.sandbox.shared="+w.Namespace))
}

// wantNoTrace checks the engine and the host, once every box should be gone.
func (w *watched) wantNoTrace() {
	t := w.T
	t.Helper()
	defer func() { // layers are a cache, as images are
		if len(w.sharedLayers()) > 0 {
			w.Must("prune", "--cache-budget", "1000g")
		}
		if left := w.sharedLayers(); len(left) > 0 {
			t.Errorf("a prune left the layers %q", left)
		}
	}()
	w.WantNothingLeft()
	present := strings.Fields(w.Docker("volume", "ls", "-q"))
	layers := w.sharedLayers()
	for _, volume := range strings.Fields(strings.ReplaceAll(live.ReadFile(t, w.mounted), ",", " ")) {
		if slices.Contains(present, volume) && !slices.Contains(layers, volume) {
			t.Errorf("the volume %s outlived its container", volume)
			_, _ = live.Docker(nil, "volume", "rm", volume) // no label would find it later
		}
	}
	for image := range strings.FieldsSeq(w.Docker("images", "--filter", "label="+w.Label(), "--format",
		"{{.Repository}}:{{.Tag}}")) {
		if !strings.HasPrefix(image, "ca-sbx:") && !strings.HasPrefix(image, "ca-sbx-base") {
			t.Errorf("the image %s is left", image)
		}
	}
	files, err := os.ReadDir(w.TmpDir)
	live.Check(t, err)
	for _, file := range files {
		t.Errorf("the temporary file %s is left", file.Name())
	}
	w.wantNoProcess()
}

// processes returns the command lines of the host's processes that inherited
// this namespace.
func (w *watched) processes() []string {
	var found []string
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		// A process can end, or be another user's, so errors mean "not ours".
		environment, _ := os.ReadFile(filepath.Join(dir, "environ"))
		if bytes.Contains(environment, []byte("CA_SANDBOX_NAMESPACE="+w.Namespace)) {
			line, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
			found = append(found, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return found
}

func (w *watched) wantNoProcess() {
	w.T.Helper()
	deadline := time.Now().Add(20 * time.Second) // a killed process takes a moment to go
	live.Eventually(w.T, "the children to end",
		func() bool { return len(w.processes()) == 0 || time.Now().After(deadline) })
	if left := w.processes(); len(left) > 0 {
		w.T.Errorf("processes are left: %.200q", left)
	}
}

var makesOrRemoves = regexp.MustCompile(`docker (container |volume |image )?(create|commit|import|rm|stop|kill) `)

// awaitOrphanedRequests waits for the docker calls that outlive a killed
// binary. No prune can remove what does not exist yet.
func (w *watched) awaitOrphanedRequests(calls [][]string) {
	live.Eventually(w.T, "orphaned docker calls to end", func() bool {
		return !slices.ContainsFunc(w.processes(), makesOrRemoves.MatchString)
	})
	if len(calls) == 0 {
		return
	}
	// The engine goes on with a request whose client has died, and lists the
	// container as running meanwhile. Only asking again shows when it is done.
	if last := calls[len(calls)-1]; last[0] == "rm" || last[0] == "stop" {
		live.Eventually(w.T, "the engine to finish the last request", func() bool {
			_, err := live.Docker(nil, last...)
			return err == nil || !strings.Contains(err.Error(), "in progress")
		})
	}
}
