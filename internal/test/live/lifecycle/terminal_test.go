package lifecycle

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestATerminalGetsTextAndColoursAndAPipeEveryByte(t *testing.T) {
	const (
		say  = `printf '\033[31mred\033]52;c;aGk=\007\033[6n end\n'`
		sent = "\x1b[31mred\x1b]52;c;aGk=\a\x1b[6n end\n"
	)
	e := newEnv(t)
	e.Need("make")
	dir := e.Repo(live.Files{"Makefile": "test:\n\t@sh say; exit 1\n", "say": say})
	box := e.Create(dir)
	job := live.Decode[struct{ Job string }](e.Must("exec", box.ID, "--detach", "--", "sh", "say")).Job
	for _, args := range [][]string{
		{"exec", box.ID, "--stream", "--", "sh", "say"}, {"exec", box.ID, "--stream", "--", "sh", "-c", "sh say >&2"},
		{"logs", box.ID, job, "--follow"}, {"test", box.ID}, {"try", dir, "--", "sh", "say"},
		{"run", "--image", box.Image, "--stream", "--", "sh", "-c", say},
	} {
		if piped := e.Run(args...); !strings.Contains(piped.Stdout+piped.Stderr, sent) {
			t.Errorf("a pipe lost bytes: %s", piped)
		}
		p := e.Command(args...)
		p.StartOnTerminal()
		screen := p.Wait().Stdout
		_, after, shown := strings.Cut(screen, "\x1b[31mred end\r\n")
		if !shown || !strings.Contains(after, "\x1b[0m") || strings.Contains(screen, "\x1b]") {
			t.Errorf("%q shows %q", args, screen)
		}
	}
}
