package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// hostCheckout has the host's shell stand in for the container's.
func hostCheckout(d gittest.Dir) *Checkout {
	var log strings.Builder
	shell, err := startSession(d.T.Context(), func(ctx context.Context, stdin *os.File, stdout io.Writer) (int, error) {
		cmd := exec.CommandContext(ctx, "env", append(d.Env, "sh")...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = d.Path, stdin, stdout, &log, time.Second
		_ = cmd.Run()
		return cmd.ProcessState.ExitCode(), nil
	})
	gittest.Check(d.T, err)
	d.T.Cleanup(shell.close)
	return newCheckout(shell, log.String)
}

func linuxDir(t *testing.T) gittest.Dir {
	d := gittest.New(t)
	if code, _, _ := d.Run("stat -c %f ."); code != 0 {
		live.Skip(t, "needs the stat of a Linux container")
	}
	return d
}

func TestCheckoutReadsAsAFolderDoes(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		d := linuxDir(t)
		for _, name := range []string{"-rf", "a\nb", "end\n", `a\nb`, "it's $x", "\xff", "d/ ./x"} {
			d.Write(name, name+"//\n\x00")
		}
		for i := range 600 { // more than one cat takes
			d.Write(fmt.Sprintf("many/%0200d", i), fmt.Sprint(i))
		}
		d.Sh(`: >empty; chmod +x empty; ln -s /etc/passwd link; ln -s d dir; git init -q; commit; mkfifo fifo`)
		folder, err := OpenFolder(t.Context(), os.Environ(), Source{dir: d.Path})
		gittest.Check(t, err)
		defer folder.Close()

		d.Env = env
		checkout := hostCheckout(d)
		gittest.Check(t, checkout.open(t.Context()))
		if !reflect.DeepEqual(checkout.Entries(), folder.Entries()) || checkout.Commit() != folder.Commit() {
			t.Fatalf("got %v at %q", checkout.Entries(), checkout.Commit())
		}
		var all []string
		for _, e := range folder.Entries() {
			all = append(all, e.Path)
		}
		for _, paths := range [][]string{all, {"link", "empty", "link", "-rf"}} {
			want, err := folder.Read(t.Context(), paths)
			gittest.Check(t, err)
			if got, err := checkout.Read(t.Context(), paths); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("reading %d files: %v", len(paths), err)
			}
		}
	})
}

func TestAVolumeOpensWhateverAGuestLeft(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		d := linuxDir(t).Unprivileged()
		d.Sh(`git init -q; mkdir -p locked/in d/node_modules/p .venv target
			touch a locked/in/b d/node_modules/p/c .venv/d target/e d/target secret
			chmod 0 locked secret; rm .git/HEAD; mkfifo .git/HEAD`)
		defer d.Sh("chmod 755 locked")
		d.Env = append(env, d.Env...)
		checkout := hostCheckout(d)
		gittest.Check(t, checkout.open(t.Context()))
		if got := fmt.Sprint(checkout.Entries()); got != "[{a 0 false} {d/target 0 false}]" || checkout.Commit() != "" {
			t.Errorf("got %s at %q", got, checkout.Commit())
		}
		if notes := checkout.Notes(); len(notes) != 2 || !strings.Contains(notes[0], "cannot be read") ||
			!strings.Contains(notes[1], ".git/HEAD") {
			t.Errorf("the notes are %q", notes)
		}
	})
}

func TestReadNeverReturnsAWrongFile(t *testing.T) {
	for _, change := range []string{"rm a", "echo grown >>a", ": >a"} {
		d := linuxDir(t)
		d.Sh("echo content >a")
		checkout := hostCheckout(d)
		gittest.Check(t, checkout.open(t.Context()))
		d.Sh(change)
		checkout.readTimeout = 200 * time.Millisecond
		if files, err := checkout.Read(t.Context(), []string{"a"}); err == nil {
			t.Errorf("after %s, Read gives %+v", change, files)
		}
	}
}

func TestCloneFailuresReachTheCaller(t *testing.T) {
	d := linuxDir(t)
	src, _ := parseURL("https://git.test/r")
	cloneWith := func(ctx context.Context, git string, timeout time.Duration) error {
		bin, box := d.Fresh(), d.Fresh()
		bin.Write("git", "#!/bin/sh\n"+git)
		bin.Sh("chmod +x git")
		box.Env = []string{"PATH=" + bin.Path + ":" + os.Getenv("PATH"), "TMPDIR=" + bin.Path}
		return hostCheckout(box).clone(ctx, &Cloner{req: CloneRequest{Source: src, Timeout: timeout}})
	}
	if err := cloneWith(t.Context(), "echo Authentication failed; exit 128", 0); !strings.Contains(fmt.Sprint(err),
		"r: authentication failed") {
		t.Errorf("a refusal gives %v", err)
	}
	const stall = `while [ -e "$0" ]; do sleep 0.1; done` // until the test's folders go
	if err := cloneWith(t.Context(), stall, time.Millisecond); !errors.Is(err, dockerexec.ErrTimeout) {
		t.Errorf("a stall gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := cloneWith(ctx, stall, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancel gives %v", err)
	}
}

// Whatever a container answers, no listed path leads out of the repository.
func FuzzReadListing(f *testing.F) {
	f.Add("81a4 3 ./a\nb//\na1ff 1 ./d/l//\n//\n")
	f.Add("81a4 3 ./../a//\n//\n")
	f.Fuzz(func(t *testing.T, answer string) {
		l, _ := readListing(bufio.NewReader(strings.NewReader(answer)))
		for _, e := range l.entries {
			if e.Size < 0 || strings.HasPrefix(e.Path, "/") || strings.Contains("/"+e.Path+"/", "/../") {
				t.Errorf("listed %+v", e)
			}
		}
	})
}
