package lifecycle

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// typeScriptBox makes a box with the TypeScript tool's names, labels and
// flags, and the one more label that keeps it in the test's namespace.
func typeScriptBox(e *live.Env) live.Box {
	e.T.Helper()
	id := fmt.Sprintf("%012x", rand.Uint64N(1<<48))
	box := live.Box{ID: id, VolumeName: "ca-sbx-vol-" + id, Image: fixture.Image(e, "sh", "cat", "sleep", "id", "tar")}
	labels := []string{"--label", "ca.sandbox=1", "--label", "ca.sandbox.id=" + id, "--label", e.Label()}
	e.Docker(slices.Concat([]string{"volume", "create"}, labels, []string{box.VolumeName})...)
	box.ContainerID = e.Docker(slices.Concat(
		[]string{"run", "-d", "--name", "ca-sbx-" + id + "-0123abcd", "--network", "none", "--workdir", "/work/repo"},
		[]string{"--mount", "type=volume,source=" + box.VolumeName + ",target=/work/repo", "--mount",
			"type=tmpfs,target=/tmp"},
		labels, live.Hardening, []string{box.Image, "sleep", "infinity"})...)
	e.Docker("cp", e.Folder(plainFiles)+"/.", box.ContainerID+":/work/repo")
	return box
}

func TestWeCanUseATypeScriptBox(t *testing.T) {
	e := newEnv(t)
	box := typeScriptBox(e)
	equal(t, "exec", e.Sh(box.ID, "id -u; cat README"), "1000\nhello")
	e.Must("cp", box.ID+":src", ".")
	equal(t, "cp", live.ReadFile(t, filepath.Join(e.Dir, "src", "notes.txt")), "notes\n")
	e.Must("list").WantStdout(box.ID, "running")

	p := e.Start("exec", box.ID, "--stream", "--", "sh", "-c", "echo started; sleep 600")
	p.AwaitOutput("started")
	p.Signal(syscall.SIGINT)
	p.Wait().Want(130)
	shell := e.Command("shell", box.ID)
	shell.Cmd.Stdin = strings.NewReader("cat README")
	equal(t, "shell after a cancel", shell.Run().Want(0).Stdout, "hello\n")

	fork := live.Decode[live.Box](e.Must("fork", box.ID)).ID
	equal(t, "its fork", e.Sh(fork, ": >new >~/new; cat README"), "hello")
	e.Must("reset", fork).WantStdout(`["new","~/new"]`)
	e.Must("destroy", fork)

	destroyed := live.Decode[live.Teardown](e.Must("destroy", box.ID))
	equal(t, "destroyed", strings.Join(append(destroyed.RemovedContainers, destroyed.RemovedVolumes...), " "),
		box.ContainerID+" "+box.VolumeName)
	typeScriptBox(e)
	equal(t, "pruned", len(live.Decode[live.Teardown](e.Must("prune")).RemovedContainers), 1)
}

func TestTheTypeScriptToolCanUseOurBox(t *testing.T) {
	e, box := newBox(t)
	filters := []string{"--filter", "label=ca.sandbox=1", "--filter", "label=ca.sandbox.id=" + box.ID}
	newest := strings.Fields(e.Docker(append([]string{"ps", "-q", "--no-trunc"}, filters...)...))[0]
	equal(t, "the newest container", newest, box.ContainerID)
	equal(t, "exec", e.Docker("exec", newest, "sh", "-c", "id -u; cat README; echo edit >>README"), "1000\nhello")
	e.Docker("cp", newest+":/work/repo/README", e.Dir)
	equal(t, "cp", live.ReadFile(t, filepath.Join(e.Dir, "README")), "hello\nedit\n")

	for _, container := range strings.Fields(e.Docker(append([]string{"ps", "-aq"}, filters...)...)) {
		e.Docker("rm", "-fv", container)
	}
	for _, volume := range strings.Fields(e.Docker(append([]string{"volume", "ls", "-q"}, filters...)...)) {
		e.Docker("volume", "rm", volume)
	}
	e.WantNothingLeft()
}
