//go:build unix

package dockerexec_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
)

func sh(ctx context.Context, script string, c dockerexec.Command) dockerexec.Result {
	c.Args = []string{"-c", script}
	return (&dockerexec.Runner{Path: "sh"}).Run(ctx, c)
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func want(t *testing.T, got dockerexec.Result, code int, reason dockerexec.KillReason) {
	t.Helper()
	if got.Code != code || got.KilledBy != reason {
		t.Fatalf("code %d, killed by %q (%v); want %d, %q", got.Code, got.KilledBy, got.Err(), code, reason)
	}
}

func TestStreamsAndCode(t *testing.T) {
	got := sh(t.Context(), `cat; echo "$A" >&2; exit 124`, dockerexec.Command{
		Stdin: strings.NewReader("in"), Env: []string{"A=err"},
	})
	want(t, got, 124, "")
	if string(got.Stdout) != "in" || got.Err().Error() != "sh: exit 124: err" {
		t.Errorf("stdout %q, error %q", got.Stdout, got.Err())
	}
}

func TestACancelledCallStartsNothing(t *testing.T) {
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	got := sh(ctx, "true", dockerexec.Command{Grace: time.Minute})
	want(t, got, 130, dockerexec.Abort)
	if got.Started || !errors.Is(got.Err(), cause) {
		t.Errorf("started %t, error %v", got.Started, got.Err())
	}
}

func TestTimeout(t *testing.T) {
	got := sh(t.Context(), "sleep 600", dockerexec.Command{Timeout: 50 * time.Millisecond})
	want(t, got, 124, dockerexec.Timeout)
	if !errors.Is(got.Err(), dockerexec.ErrTimeout) {
		t.Errorf("error %v", got.Err())
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	want(t, sh(ctx, "sleep 600", dockerexec.Command{}), 124, dockerexec.Timeout)
}

func TestAbortKillsTheGroup(t *testing.T) {
	held, holder, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	ctx, cancel := context.WithCancel(t.Context())
	// The grandchild's stdin is the pipe's writing end, so EOF means that it died.
	got := sh(ctx, "exec 3<&0; sleep 600 <&3 & echo up; wait", dockerexec.Command{
		Stdin: holder, Stdout: writerFunc(func([]byte) { cancel() }),
	})
	want(t, got, 130, dockerexec.Abort)
	holder.Close()
	if _, err := io.ReadAll(held); err != nil {
		t.Fatal(err)
	}
}

func TestTheFirstReasonWins(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var kept int
	got := sh(ctx, "echo 0123456789; sleep 600", dockerexec.Command{
		MaxBytes: 4, Stdout: writerFunc(func(p []byte) { kept += len(p); cancel() }),
	})
	want(t, got, 1, dockerexec.Overflow)
	if kept != 4 || !errors.Is(got.Err(), dockerexec.ErrOverflow) {
		t.Errorf("kept %d bytes, error %v", kept, got.Err())
	}
}

func TestLostOutputIsNeverSuccess(t *testing.T) {
	want(t, sh(t.Context(), "printf 12345", dockerexec.Command{MaxBytes: 4}), 1, dockerexec.Overflow)
	want(t, sh(t.Context(), "printf 1234", dockerexec.Command{MaxBytes: 4}), 0, "")
}

func TestGraceLetsACallFinish(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := sh(ctx, "sleep 0.1; echo made", dockerexec.Command{Grace: time.Minute, OnStart: func(int) { cancel() }})
	want(t, got, 0, "")
}

func TestNothingHoldsUpAnEndedCall(t *testing.T) {
	idle, w := io.Pipe()
	defer w.Close()
	gate := filepath.Join(t.TempDir(), "gate")
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	got := sh(t.Context(), `while [ -e "$GATE" ]; do sleep 0.1; done & echo done`, dockerexec.Command{
		Stdin: idle, Env: []string{"GATE=" + gate},
	})
	want(t, got, 0, "")
	if string(got.Stdout) != "done\n" {
		t.Errorf("stdout %q", got.Stdout)
	}
}

func TestASlowWriterLosesNothing(t *testing.T) {
	var out bytes.Buffer
	slow := writerFunc(func(p []byte) {
		time.Sleep(700 * time.Millisecond) // past the wait for a grandchild
		out.Write(p)
	})
	want(t, sh(t.Context(), "printf a; sleep 0.05; printf b", dockerexec.Command{Stdout: slow}), 0, "")
	if out.String() != "ab" {
		t.Errorf("stdout %q", out.String())
	}
}

func TestABlockedWriterDoesNotDefeatTheDeadline(t *testing.T) {
	r, w := io.Pipe()
	defer r.Close()
	want(t, sh(t.Context(), "yes", dockerexec.Command{Stdout: w, Timeout: 200 * time.Millisecond}), 124,
		dockerexec.Timeout)
}

func TestAFailedInputIsNotAnEndOfInput(t *testing.T) {
	cause := errors.New("bad disk")
	got := sh(t.Context(), "cat", dockerexec.Command{Stdin: iotest.ErrReader(cause)})
	if !errors.Is(got.Err(), cause) {
		t.Errorf("error %v", got.Err())
	}
}

func TestLaunchFailure(t *testing.T) {
	got := (&dockerexec.Runner{Path: filepath.Join(t.TempDir(), "absent")}).Run(t.Context(), dockerexec.Command{})
	if got.Code != -1 || !errors.Is(got.Err(), os.ErrNotExist) {
		t.Errorf("code %d, error %v", got.Code, got.Err())
	}
}

func TestDetectAsksOnceButForgetsACancel(t *testing.T) {
	docker := fakeClient(t, `[ $MSYS_NO_PATHCONV = 1 ] && echo '{"OSType":"linux","Architecture":"aarch64"}'`)
	calls := 0
	docker.Trace = func([]string) { calls++ }
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := docker.Detect(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
	for range 2 {
		if engine, err := docker.Detect(t.Context()); err != nil || engine.Arch != "arm64" || calls != 1 {
			t.Errorf("%+v, %v, after %d calls", engine, err, calls)
		}
	}
}

// fakeClient runs script as docker.
func fakeClient(t *testing.T, script string) *dockerexec.Docker {
	docker := dockerexec.New()
	docker.Path = filepath.Join(t.TempDir(), "docker")
	if err := os.WriteFile(docker.Path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return docker
}

func TestDetectSeesTheEngineStopAndStart(t *testing.T) {
	docker := fakeClient(t,
		`[ ! -e "$0.down" ] || { echo 'Cannot connect to the Docker daemon' >&2; exit 1; }; echo '{"OSType":"linux"}'`)
	_, up := docker.Detect(t.Context())
	if err := errors.Join(up, os.WriteFile(docker.Path+".down", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	want(t, docker.Run(t.Context(), dockerexec.Command{Args: []string{"ps"}}), 1, "")
	if _, err := docker.Detect(t.Context()); !errors.As(err, new(*dockerexec.UnavailableError)) {
		t.Fatalf("after a call found no engine: %v", err)
	}
	if err := os.Remove(docker.Path + ".down"); err != nil {
		t.Fatal(err)
	}
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if _, err := docker.Detect(t.Context()); err == nil {
			return
		} else if time.Since(began) > time.Minute {
			t.Fatalf("with the engine back: %v", err)
		}
	}
}

func TestDetectLetsAWaiterGo(t *testing.T) {
	docker, asking := fakeClient(t, "exec sleep 600"), make(chan struct{})
	docker.Trace = func([]string) { close(asking) }
	first := make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, err := docker.Detect(ctx)
		first <- err
	}()
	<-asking
	hurried, stop := context.WithTimeout(t.Context(), time.Millisecond)
	defer stop()
	if _, err := docker.Detect(hurried); !errors.Is(err, dockerexec.ErrTimeout) {
		t.Errorf("the waiter: %v", err)
	}
	cancel()
	if err := <-first; !errors.Is(err, context.Canceled) {
		t.Errorf("the asker: %v", err)
	}
}

func TestAChildOutlivesOtherGoroutinesThreads(t *testing.T) {
	for range 10 {
		input, feed := io.Pipe()
		got := sh(t.Context(), "cat", dockerexec.Command{Stdin: input, OnStart: func(int) {
			for range 20 { // each takes the thread that it runs on to its grave
				ended := make(chan struct{})
				go func() {
					runtime.LockOSThread()
					close(ended)
				}()
				<-ended
			}
			_ = feed.Close()
		}})
		want(t, got, 0, "")
	}
}
