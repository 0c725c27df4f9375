package run_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestFailedDetectionFallsBack(t *testing.T) {
	for name, docker := range map[string]string{
		"missing": "",
		"down":    "echo 'Cannot connect to the Docker daemon at unix:///nowhere. Is the docker daemon running?' >&2; exit 1",
		"hanging": "exec sleep 600",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := offEngine(t)
			if docker != "" {
				e.Script("docker", docker)
			}
			// Side by side, since each waits out a hanging Docker's deadline.
			allowed := script(e, "echo RAN", "--yes").Start()
			forbidden := script(e, "echo RAN", "--yes", "--require-docker").Start()
			profile := e.Start("run", "--print-profile")
			create := e.Start("create", e.Folder(live.Files{"f": ""}))

			equal(t, "stdout", ran(t, allowed.Wait(), 0, false).Stdout, "RAN\n")
			profile.Wait().Want(0).WantStdout(`"dockerIsolation":false`, `"container":null`).WantStderr("no container isolation")
			for _, p := range []*live.Process{forbidden, create} {
				equal(t, "stdout", p.Wait().Want(1).WantStderr("Docker is not available").Stdout, "")
			}
		})
	}
}

func TestNoTerminalAndNoYesRefuses(t *testing.T) {
	e := offEngine(t)
	p := script(e, "echo RAN", "--stream")
	p.Cmd.Stdin = strings.NewReader("yes\n")
	equal(t, "stdout", p.Run().Want(1).WantStderr("no container isolation", "--yes").Stdout, "")
}

func TestPrompt(t *testing.T) {
	for keys, code := range map[string]int{
		"y\n": 0, " YES \n": 0, "n\n": 1, "\n": 1, "yesterday\n": 1, "\x04": 1, "\x03": 130,
	} {
		e := offEngine(t)
		context, out := e.Folder(summed(live.Files{"f": "checked"})), e.TempDir()
		p := script(e, "cp \"$CA_SANDBOX_CONTEXT/f\" . # \x1b[2K\r\u202e", "--context", context, "--out", out)
		keyboard := p.StartOnTerminal()
		p.AwaitOutput("[y/N]")
		if shown := p.Stdout(); !strings.Contains(shown, `\x1b[2K\r\u202e`) || strings.Contains(shown, "\x1b[2K") {
			t.Errorf("the command is not shown as text: %q", shown)
		}
		live.Write(t, context, live.Files{"f": "swapped"})
		_, err := keyboard.WriteString(keys)
		live.Check(t, err)
		p.Wait().Want(code)
		if equal(t, "it ran", exists(out+"/f"), code == 0); code == 0 {
			equal(t, "the context that it read", live.ReadFile(t, out+"/f"), "checked")
		}
	}
}

func TestFallbackSaysHowConfinedItIs(t *testing.T) {
	script(withoutBubblewrap(t), "true", "--yes", "--image", "mine:1").Run().Want(0).
		WantStderr("all your access", "--image")

	e := confined(t)
	r := script(e, `pwd; (: >/context/f) 2>/dev/null || echo read-only; test ! -e `+e.Home,
		"--yes", "--context", e.Folder(summed(live.Files{"f": ""}))).Run().WantStderr("bubblewrap")
	equal(t, "stdout", ran(t, r, 0, false).Stdout, "/workspace\nread-only\n")
}
