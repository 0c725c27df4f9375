package run_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestContainerFromInsideAndOutside(t *testing.T) {
	e := live.New(t)
	e.Setenv("TOKEN", "hunter2")
	shim := e.Shim(`if [ "$1" = rm ]; then "$real" inspect $("$real" ps -aq --filter label=` + e.Label() +
		`) >>"$dir/inspect"; fi`)
	got := ran(t, script(e, `
		id -u; pwd; ls /sys/class/net; grep -e CapEff -e NoNewPrivs /proc/self/status
		for file in /f /usr/f /context/f /context/new; do (: >$file) 2>/dev/null && echo wrote $file; done
		: >/workspace/f; : >/tmp/f; node -p 6*7`,
		"--env", "TOKEN", "--context", e.Folder(live.Files{"f": "x"})).Run(), 0, true)
	equal(t, "what the command saw", got.Stdout, "1000\n/workspace\nlo\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n42\n")

	inspect := live.ReadFile(t, shim.Dir+"/inspect")
	for _, part := range []string{
		`"Memory": 268435456`, `"NanoCpus": 1000000000`, `"NetworkMode": "none"`, `"ReadonlyRootfs": true`,
	} {
		equal(t, part, strings.Contains(inspect, part), true)
	}
	equal(t, "a bind", strings.Contains(inspect, `"Type": "bind"`), false)
	equal(t, "the secret in docker's view", strings.Contains(inspect+shim.String(), "hunter2"), false)
}

func TestMemoryLimit(t *testing.T) {
	e := live.New(t)
	r := e.Run("run", "--", "node", "-e", "const a=[]; for(;;) a.push(Buffer.alloc(1<<24, 1))")
	equal(t, "oomKilled", ran(t, r, 137, true).OOMKilled, true)
	equal(t, "oomKilled", ran(t, script(e, "exit 137").Run(), 137, true).OOMKilled, false)
}

func TestPrintProfileWithDocker(t *testing.T) {
	e := live.New(t)
	shim := e.Shim("")
	e.Must("run", "--print-profile", "--image", "mine:1").WantStdout(`{"security":{"dockerIsolation":true`,
		`"container":{"readOnly":true,"workdir":"/workspace","networkMode":"none","memory":"256m","cpus":1,"image":"mine:1"`)
	e.Must("run", "--print-profile", "--", "false").WantStdout(`"image":"node:24-alpine"`)
	for _, call := range shim.Calls() {
		equal(t, "a docker call", call[0], "info")
	}
}

func TestAFailedContainerNeverFallsBack(t *testing.T) {
	e := live.New(t)
	script(e, "true").Run().Want(0) // the image is ready
	for _, step := range []string{"create", "start"} {
		e.Shim(`if [ "$1" = ` + step + ` ]; then echo 'Cannot connect to the Docker daemon' >&2; exit 1; fi`)
		r := script(e, ": >"+e.Dir+"/ran", "--yes").Run().Want(1)
		equal(t, "a fallback", r.Stdout != "" || exists(e.Dir+"/ran") ||
			strings.Contains(r.Stderr, "no container isolation"), false)
		e.WantNothingLeft()
	}
}

func TestALostReplyIsNotASuccess(t *testing.T) {
	e := live.New(t)
	e.Shim(`if [ "$1" = start ]; then exit 0; fi`)
	equal(t, "stdout", script(e, "true").Run().Want(1).WantStderr("could not be started").Stdout, "")
}

func TestAFailedTeardownIsNeverExitZero(t *testing.T) {
	e := live.New(t)
	script(e, "true").Run().Want(0)
	e.Shim(`if [ "$1" = rm ]; then echo 'device is busy' >&2; exit 1; fi`)
	script(e, "echo done").Run().Want(1).WantStdout(`"stdout":"done\n"`).WantStderr("INCOMPLETE", "device is busy")
	e.Shim("")
	e.Must("prune")
}
