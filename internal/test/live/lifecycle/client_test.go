package lifecycle

import (
	"strings"
	"testing"
)

// Each client here loses the command's end, and then ends with a code
// that our program's death could be taken for.
func TestTheClientsEndIsNotTheCommands(t *testing.T) {
	for name, end := range map[string]string{
		"it cannot ask the engine": "exit 255",
		"it is killed":             "kill -9 $$",
		"it obeys SIGINT":          "exit 130",
		"it obeys SIGTERM":         "exit 143",
	} {
		t.Run(name, func(t *testing.T) {
			e, box := newBox(t)
			e.Need("perl")
			const cut = `perl -e 'while (sysread STDIN, $_, 65536) { exit 1 if /Ending":\{"Code":7/; syswrite STDOUT, $_ }'`
			e.Shim(`case "$*" in *" session") mkfifo "$dir/$n"; exec 3<&0; "$real" "$@" <&3 >"$dir/$n" &
				` + cut + ` <"$dir/$n" && exit; kill $!; ` + end + ` ;; esac`)
			for _, verb := range [][]string{{"exec", box.ID}, {"run"}} {
				result := e.Run(append(verb, "--", "sh", "-c", "exit 7")...).Want(1).WantStderr("how it ended is not known")
				equal(t, "the result of "+verb[0], result.Stdout, "")
			}
		})
	}
}

func TestTheClientsEndIsNotTheShells(t *testing.T) {
	e, box := newBox(t)
	e.Shim(`case "$*" in *--tty*) "$real" "$@"; exit 0 ;; esac`)
	p := e.Command("shell", box.ID)
	converse(t, p, p.StartOnTerminal(), "echo $((6 * 7))nd; exit 9\n", "42nd")
	p.Wait().Want(9)

	// These keys make the client leave, with the shell still running.
	p = e.Command("shell", box.ID)
	keyboard := p.StartOnTerminal()
	converse(t, p, keyboard, "echo $((6 * 7))nd; sleep 600\n", "42nd")
	converse(t, p, keyboard, "\x10\x11", "how it ended is not known")
	p.Wait().Want(1)
	equal(t, "the shell lives on", strings.Contains(processes(e, box), "sleep 600"), false)

	p = e.Command("shell", box.ID)
	converse(t, p, p.StartOnTerminal(), "echo $((6 * 7))nd\n", "42nd")
	e.Must("stop", box.ID)
	p.AwaitOutput("the box was stopped")
	p.Wait().Want(130)
}
