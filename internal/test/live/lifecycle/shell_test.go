package lifecycle

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// converse types a line and waits for the answer, which must differ from the line's own echo.
func converse(t *testing.T, p *live.Process, keyboard io.Writer, line, answer string) {
	t.Helper()
	_, err := io.WriteString(keyboard, line)
	live.Check(t, err)
	p.AwaitOutput(answer)
}

func TestShellOnATerminal(t *testing.T) {
	e, box := newBox(t)
	p := e.Command("shell", box.ID, "--shell", "bash")
	keyboard := p.StartOnTerminal()
	converse(t, p, keyboard, "test -t 0 && echo $PWD:$(id -u):${BASH:+bash}\n", "/work/repo:1000:bash")
	// Ctrl-C belongs to the shell's foreground job, not to us.
	converse(t, p, keyboard, "sh -c 'echo $((6 * 7))nd; exec sleep 600'\n", "42nd")
	converse(t, p, keyboard, "\x03", "^C")
	converse(t, p, keyboard, "echo status=$?; exit 9\n", "status=130")
	p.Wait().Want(9)
	equal(t, "running", isRunning(e, box), true)
}

func TestShellOnAPipeStartsAStoppedBox(t *testing.T) {
	e, box := newBox(t)
	e.Must("stop", box.ID)
	p := e.Command("shell", box.ID)
	p.Cmd.Stdin = strings.NewReader("cat README\necho err >&2\nexit 4\n")
	result := p.Run().Want(4)
	equal(t, "stdout", result.Stdout, "hello\n")
	equal(t, "stderr", result.Stderr, "err\n")
}

func TestASignalEndsAPipedShell(t *testing.T) {
	e, box := newBox(t)
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		p := e.Command("shell", box.ID)
		p.Cmd.Stdin = strings.NewReader("echo started; sleep 600\n")
		p.Start().AwaitOutput("started")
		p.SignalGroup(signal)
		p.Wait().Want(code)
		equal(t, "the command lives on", strings.Contains(processes(e, box), "sleep 600"), false)
	}
}

func TestTry(t *testing.T) {
	shared := newEnv(t)
	repo := shared.Repo(plainFiles)
	for name, test := range map[string]func(*testing.T, *live.Env){
		"exits with the command's code": func(t *testing.T, e *live.Env) {
			result := e.Run("try", repo, "--", "sh", "-c", "cat README; echo err >&2; exit 3").Want(3)
			equal(t, "stdout", result.Stdout, "hello\n")
			equal(t, "stderr", result.Stderr, "err\n")
		},
		"timeout": func(_ *testing.T, e *live.Env) {
			e.Run("try", repo, "--timeout", "1s", "--", "sleep", "600").Want(124)
		},
		"interrupt": func(_ *testing.T, e *live.Env) {
			p := e.Start("try", repo, "--", "sh", "-c", "echo started; sleep 600")
			p.AwaitOutput("started")
			p.SignalGroup(syscall.SIGINT)
			p.Wait().Want(130)
		},
		"a reader that leaves": func(_ *testing.T, e *live.Env) {
			e.Program("sh", "-c", `"$0" try "$1" -- yes | head -n 1`, live.Binary(e.T, "sandbox"), repo).Run().Want(0).
				WantStdout("y\n")
		},
		"a shell when there is no command": func(t *testing.T, e *live.Env) {
			p := e.Command("try", repo)
			converse(t, p, p.StartOnTerminal(), "echo $(cat README)-again; exit 6\n", "hello-again")
			p.Wait().Want(6)
		},
		"a failed teardown is never exit 0": func(_ *testing.T, e *live.Env) {
			e.Shim(`[ "$1 $2" != "volume rm" ] || { echo "the volume is busy" >&2; exit 1; }`)
			e.Run("try", repo, "--", "true").Want(1).WantStderr("INCOMPLETE", "the volume is busy")
			e.Shim("")
			e.Must("prune")
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := shared.With(t)
			test(t, e)
			e.WantNothingLeft()
		})
	}
}
