package local

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

// The child has no mark and a session of its own, so only its parent, which the
// kill takes first, connects it to the command.
func TestOverflowEndsAChildThatOnlyItsParentKnows(t *testing.T) {
	for name, unconfined := range map[string]bool{"confined": false, "unconfined": true} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("CA_SANDBOX_STATE_DIR", t.TempDir())
			p, err := New(os.Environ(), "")
			_, missing := exec.LookPath("setsid")
			cannotConfine := !unconfined && Bubblewrap(t.Context(), os.Environ()) != nil
			if errors.Is(err, errors.ErrUnsupported) || missing != nil || cannotConfine {
				live.Skip(t, "needs setsid, and bubblewrap to confine")
			}
			folder, _ := source.Parse(t.TempDir())
			created, err := p.Create(t.Context(), provision.Plan{Source: folder, Unconfined: unconfined})
			if err != nil {
				t.Fatal(err)
			}
			var started []procs.Identity
			outcome, err := p.Exec(t.Context(), sandbox.ExecRequest{
				ID: created.ID, Timeout: 5 * time.Minute, MaxBytes: 4 << 20, Stderr: io.Discard,
				Argv: []string{"sh", "-c", `env -i setsid sh -c ': >up; exec sleep 600' &
					until [ -e up ]; do sleep 0.05; done; yes`},
				Stdout: writerFunc(func([]byte) {
					if started == nil {
						started, _ = treeOf(created.ID).Members()
					}
				}),
			})
			stopped := strings.HasPrefix(outcome.Notice, "stopped sandbox")
			if err != nil || outcome.KilledBy != dockerexec.Overflow || !stopped || len(started) < 2 {
				t.Errorf("outcome %+v, error %v, with %d processes", outcome, err, len(started))
			}
			for _, process := range started {
				if process.Alive() {
					t.Errorf("pid %d survived", process.PID)
				}
			}
			gone, _ := p.Destroy(t.Context(), sandbox.DestroyRequest{ID: created.ID})
			if gone.Err() != nil || len(gone.RemovedVolumes) != 1 {
				t.Errorf("destroy gave %+v", gone)
			}
		})
	}
}
