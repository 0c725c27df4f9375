package lifecycle

import (
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestARuntimeIsCheckedAndNeverFallenBackFrom(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	dir := e.Folder(live.Files{"README": ""})
	e.Run("create", dir, "--runtime", "absent").Want(1).WantStderr("no runtime 'absent'", "sandbox doctor")
	e.Setenv("CA_SANDBOX_RUNTIME", "absent")
	e.Run("run", "--", "true").Want(1).WantStderr("no runtime 'absent'")
	e.Run("doctor").Want(1).WantStdout("names absent", "runc")
	e.WantNothingLeft()

	// Every engine has this second name for its own runtime.
	const other = "io.containerd.runc.v2"
	e.Setenv("CA_SANDBOX_RUNTIME", other)
	box := e.Create(dir)
	e.Unsetenv("CA_SANDBOX_RUNTIME")
	fork := live.Decode[live.Box](e.Must("fork", box.ID))
	if got := e.Docker("inspect", "-f", "{{.HostConfig.Runtime}}", box.ContainerID, fork.ContainerID); got != other+"\n"+
		other {
		t.Errorf("the runtimes are %q", got)
	}
	e.Must("destroy", fork.ID)

	e.Shim(`for arg; do shift; [ "$arg" != ` + other + ` ] || arg=runc; set -- "$@" "$arg"; done`)
	e.Run("create", dir, "--runtime", other).Want(1).WantStderr("another runtime than " + other)
}
