package workplace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestASession(t *testing.T) {
	h := newHeld(t, plainFiles)

	t.Run("fifty commands at once", func(t *testing.T) {
		var all sync.WaitGroup
		for i := range 50 {
			all.Go(func() {
				input := strings.Repeat(fmt.Sprintln(i), 30_000)
				cmd := script(fmt.Sprintf("cat; echo %d >&2; exit %[1]d", i))
				cmd.Stdin = strings.NewReader(input)
				got, err := h.Exec(t.Context(), cmd)
				if err != nil || got.ExitCode != i || got.Stdout != input || got.Stderr != fmt.Sprintln(i) {
					t.Errorf("command %d: exit %d, %d bytes, stderr %q, %v", i, got.ExitCode, len(got.Stdout), got.Stderr, err)
				}
			})
		}
		all.Wait()
	})

	t.Run("a reader that stalls holds up no one else", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		r, w := io.Pipe()
		defer r.Close()
		ended := make(chan box.Result)
		go func() {
			result, _ := h.Exec(ctx, box.Command{Argv: []string{"yes"}, Stdout: w})
			ended <- result
		}()
		_, _ = r.Read(make([]byte, 1))
		equal(t, "another's output", len(h.sh(t, "head -c 1000000 /dev/zero")), 1_000_000)
		cancel()
		equal(t, "cause", (<-ended).KilledBy, dockerexec.Abort)
		h.sh(t, "! pgrep -x yes")
	})

	t.Run("files", func(t *testing.T) {
		read := func(name string) (string, error) {
			var b strings.Builder
			err := h.ReadFile(t.Context(), name, &b)
			return b.String(), err
		}
		h.sh(t, "echo old >tool; chmod 750 tool; ln -s tool link; mkfifo fifo")
		live.Check(t, h.WriteFile(t.Context(), "link", strings.NewReader("new\x00")))
		live.Check(t, h.WriteFile(t.Context(), "-a b/empty", strings.NewReader("")))
		equal(t, "kinds and modes", h.sh(t, "stat -c '%F %a' link tool ./-a*/empty"),
			"symbolic link 777\nregular file 750\nregular empty file 644\n")

		broken := errors.New("broken")
		err := h.WriteFile(t.Context(), "tool",
			io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<21)), iotest.ErrReader(broken)))
		equal(t, "a broken source is reported", errors.Is(err, broken), true)
		content, err := read("tool")
		live.Check(t, err)
		equal(t, "the content after it", content, "new\x00")
		equal(t, "drafts", h.sh(t, "find . -name '.ca-sandbox-*'"), "")

		_, err = read("absent")
		equal(t, "a missing file", errors.Is(err, fs.ErrNotExist), true)
		for _, name := range []string{"fifo", "/dev/zero", "."} {
			_, err = read(name)
			equal(t, name+" is refused", err != nil, true)
		}
		equal(t, "the root is refused", h.WriteFile(t.Context(), "/etc/passwd", strings.NewReader("")) != nil, true)
	})

	t.Run("a stop ends a command that waits for input", func(t *testing.T) {
		silence, open := io.Pipe()
		defer open.Close()
		heard, said := io.Pipe()
		go func() {
			_, _ = heard.Read(make([]byte, 16))
			_, _ = live.Docker(nil, "stop", "-t", "0", h.made.ContainerID)
		}()
		result, err := h.Exec(t.Context(), box.Command{Argv: script("echo up; cat").Argv, Stdin: silence, Stdout: said})
		live.Check(t, err)
		equal(t, "cause", result.KilledBy, dockerexec.Abort)
	})
	t.Run("jobs leave no zombie", func(t *testing.T) {
		h.e.With(t).Must("stop", h.ID)
		job, err := h.StartJob(t.Context(), script("true"))
		live.Check(t, err)
		live.Check(t, h.Logs(t.Context(), job.ID, true, io.Discard))
		live.Eventually(t, "the supervisor to go", func() bool {
			return strings.Count(h.e.Docker("exec", h.made.ContainerID, "ps", "-eo", "pid="), "\n") == 2
		})
	})
	t.Run("after a stop", func(t *testing.T) {
		h.e.With(t).Must("stop", h.ID)
		equal(t, "a second command's parent", h.sh(t, "echo $PPID"), h.sh(t, "echo $PPID"))
	})
}

func TestAGuestDisturbsOurProgram(t *testing.T) {
	h := newHeld(t, plainFiles)
	// What it writes to descriptor 1, we read as frames.
	forge := func(frame string) string { return `printf '` + frame + `' >/proc/$PPID/fd/1` }
	attacks := map[string]string{
		"kills it":             `kill -KILL $PPID`,
		"freezes it":           `kill -STOP $PPID`,
		"floods its pipe":      `head -c 50000000 /dev/urandom >/proc/$PPID/fd/1`,
		"claims a huge frame":  forge(`\377\377\377\0\0\0\0\0\1`),
		"opens a stream to us": forge(`\0\0\4\5\4\0\0\0\1\0\0\0\2`),
		"ends the streams":     `for n in 1 3 5 7; do ` + forge(`\0\0\0\0\1\0\0\0\'$n'`) + `; done`,
	}
	for name, attack := range attacks {
		t.Run(name, func(t *testing.T) {
			e := h.e.With(t)
			h.sh(t, "rm -f runs")
			cmd := script("echo ran >>runs; " + attack + "; exec sleep 600")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() { // a frozen program leaves it to a cancel
				for ctx.Err() == nil {
					if _, err := live.Docker(nil, "exec", h.made.ContainerID, "pgrep", "-xf", "sleep 600"); err == nil {
						cancel()
					}
					time.Sleep(200 * time.Millisecond)
				}
			}()
			if result, err := h.Exec(ctx, cmd); err == nil && result.KilledBy == "" && result.ExitCode != 137 {
				t.Errorf("it counts as having ended: %+v", result)
			}
			equal(t, "it lives on", sleeping(e, h.ID), false)
			equal(t, "runs", h.sh(t, "cat runs"), "ran\n")
		})
	}
}

func TestTheLeastProcessLimitRunsCommands(t *testing.T) {
	h := newHeld(t, plainFiles, "--pids", "16")
	equal(t, "from the command line", h.e.Sh(h.ID, "echo a | cat"), "a")
	equal(t, "from the library", h.sh(t, "echo a | cat"), "a\n")
}
