package lifecycle

import (
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestADeadlineHoldsWithoutUs(t *testing.T) {
	e, box := newBox(t)
	e.Sh(box.ID, "sleep 700 >/dev/null 2>&1 &")
	const script = threeChildren + "; kill -9 $(pgrep -xf 'sleep [0-9]'); exec sleep 600"
	p := e.Start("exec", box.ID, "--timeout", "8s", "--stream", "--", "sh", "-c", script)
	p.AwaitOutput("started")
	p.Signal(syscall.SIGKILL)
	p.Wait()
	live.Eventually(t, "the command to end", func() bool { return !strings.Contains(processes(e, box), "sleep 600") })
	live.Eventually(t, "its children to end",
		func() bool { return !strings.Contains(processes(e, box), "stubborn-child") })
	equal(t, "a bystander lives", strings.Contains(processes(e, box), "sleep 700"), true)
}

func TestTheDeadlineOfAOneShotHoldsWithoutUs(t *testing.T) {
	for _, verb := range []string{"try", "run"} {
		t.Run(verb, func(t *testing.T) {
			e := newEnv(t)
			args := []string{"run", "--stream"}
			if verb == "try" {
				args = []string{"try", e.Repo(plainFiles)}
			}
			p := e.Start(append(args, "--timeout", "8s", "--", "sh", "-c", "echo started; sleep 600")...)
			p.AwaitOutput("started")
			p.Signal(syscall.SIGKILL)
			p.Wait()
			name := e.Containers()[0]
			live.Eventually(t, "the command to end",
				func() bool { return !strings.Contains(e.Docker("top", name), "sleep 600") })
			e.Must("prune")
		})
	}
}

func TestACommandThatKillsItsParent(t *testing.T) {
	e, box := newBox(t)
	const escape = "exec >&- 2>&-; kill -9 $PPID; exec sleep 600"
	result := e.Exec(box.ID, "sh", "-c", escape)
	equal(t, "exit code", result.ExitCode, 137)
	equal(t, "it lives on after its result", strings.Contains(processes(e, box), "sleep 600"), false)

	p := startScript(e, box, "", "until [ -e go-on ]; do sleep 0.05; done; "+escape)
	p.Signal(syscall.SIGKILL)
	p.Wait()
	e.Sh(box.ID, ": >go-on; until pgrep -xf 'sleep 600'; do sleep 0.05; done")
	e.Must("cancel", box.ID).WantStdout(`"interrupted":1`)
	equal(t, "it lives on after a cancel", strings.Contains(processes(e, box), "sleep 600"), false)
}

func TestPruneByAgeSparesABusyBox(t *testing.T) {
	e, box := newBox(t)
	p := startScript(e, box, "sleep 2", "until [ -e go-on ]; do sleep 0.05; done")
	e.Must("prune", "--older-than", "1s").WantStdout(`"removedContainers":[]`)
	e.Sh(box.ID, ": >go-on")
	p.Wait().Want(0)
	live.Eventually(t, "the idle box to go", func() bool {
		return strings.Contains(e.Must("prune", "--older-than", "1s").Stdout, box.ContainerID)
	})
}

func TestACreateWhoseVolumeIsPrunedLeavesNothing(t *testing.T) {
	e := newEnv(t)
	e.Shim(`case "$*" in create*role=box*) "$real" volume rm $("$real" volume ls -q --filter label=` + e.Label() +
		`) >/dev/null ;; esac`)
	e.Run("create", e.Repo(plainFiles)).Want(1).WantStderr("volume was removed")
}
