package workplace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A paused box cannot confirm a kill, which must not cost it its other work.
func TestATimeoutDuringAForksPauseEndsOnlyItsCommand(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	id := e.Create(e.Folder(plainFiles)).ID
	e.Must("exec", id, "--detach", "--", "sleep", "600")
	// The pause waits for the command to start, and outlasts its deadline.
	shim := e.Shim(`[ "$1" != pause ] || {
		: >"$dir/pausing"
		until [ -e "$dir/go" ] || [ ! -d "$dir" ]; do sleep 0.1; done
		"$real" "$@" && sleep 15
		exit
	}`)
	fork := e.Start("fork", id)
	fork.Await("the pause", func() bool {
		_, err := os.Stat(filepath.Join(shim.Dir, "pausing"))
		return err == nil
	})
	late := e.Start("exec", id, "--timeout", "8s", "--", "sh", "-c", ": >started; sleep 601")
	late.Await("the command", func() bool { return e.Exec(id, "test", "-e", "started").ExitCode == 0 })
	live.Write(t, shim.Dir, live.Files{"go": ""})

	late.Wait().Want(124).WantStdout("killed the command's processes after the exec deadline")
	e.Must("destroy", live.Decode[live.Box](fork.Wait().Want(0)).ID)
	running := e.Sh(id, `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' '`)
	equal(t, "the job runs", strings.Contains(running, "sleep 600"), true)
	equal(t, "the command runs", strings.Contains(running, "sleep 601"), false)
}
