package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sandbox/sandbox/internal/guest"
	"github.com/sandbox/sandbox/internal/test/kit/fakedocker"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sandbox": main, "docker": fakedocker.Main})
}

// TestScripts runs the golden scripts. Each starts with an empty fake engine and
// a folder "repo", and finds no other docker and no nixpacks.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			bin := filepath.SplitList(env.Getenv("PATH"))[0]
			env.Setenv("BIN", bin)
			env.Setenv("HOST_PATH", env.Getenv("PATH"))
			env.Setenv("PATH", bin)
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv(fakedocker.DirVariable, env.WorkDir)
			env.Setenv("CA_SANDBOX_STATE_DIR", filepath.Join(env.WorkDir, "state"))
			env.Setenv("CA_SANDBOX_BASE", "pull")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[jobKey{}] = new(job)
			return errors.Join(os.MkdirAll(filepath.Join(env.WorkDir, "repo"), 0o755), stockGuest(env.WorkDir))
		},
		Condition: func(name string) (bool, error) {
			if name != "long" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Getenv("CA_SANDBOX_TEST_LONG") != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "refuses": refuses, "box": box, "fault": fault, "await": await, "signal": signal, "exited": exited,
		},
	})
}

// stockGuest spares each script a compile of a program that the fake engine never runs.
func stockGuest(work string) error {
	program, dir := []byte("guest"), filepath.Join(work, "state", "programs")
	kept := append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(program)), program...)
	return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, guest.FileName("amd64")), kept, 0o600))
}

// exits CODE PROGRAM ARGS... runs a program that must exit with exactly that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// refuses MESSAGE ARGS... wants exit 2, nothing on stdout, and that one line on
// stderr after "sandbox <command>: ".
func refuses(ts *testscript.TestScript, _ bool, args []string) {
	exits(ts, false, append([]string{"2", "sandbox"}, args[1:]...))
	if want := "sandbox " + args[1] + ": " + args[0] + "\n"; ts.ReadFile("stderr") != want || ts.ReadFile("stdout") != "" {
		ts.Fatalf("want only this, on stderr: %s", want)
	}
}

// box FLAGS... creates a sandbox from "repo", sets $ID and $CONTAINER, and
// empties the log of calls.
func box(ts *testscript.TestScript, _ bool, args []string) {
	exits(ts, false, append([]string{"0", "sandbox", "create", "repo"}, args...))
	match := regexp.MustCompile(`"id":"(\w+)".*"containerId":"(\w+)"`).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("create printed no ids")
	}
	ts.Setenv("ID", match[1])
	ts.Setenv("CONTAINER", match[2])
	ts.Check(os.WriteFile(ts.MkAbs("calls"), nil, 0o600))
}

// fault [-once] PREFIX ACTION [TEXT] spoils docker calls; with no arguments it
// mends them all.
func fault(ts *testscript.TestScript, _ bool, args []string) {
	var f fakedocker.Fault
	if f.Once = len(args) > 0 && args[0] == "-once"; f.Once {
		args = args[1:]
	}
	if len(args) > 0 {
		f.Prefix, f.Action, f.Text = args[0], args[1], strings.Join(args[2:], " ")
	}
	ts.Check(fakedocker.SetFault(ts.Getenv(fakedocker.DirVariable), f))
}

type jobKey struct{}

// A job is the background command that await last waited on.
type job struct{ *exec.Cmd }

func currentJob(ts *testscript.TestScript) *job {
	j, _ := ts.Value(jobKey{}).(*job)
	return j
}

// await waits until a docker call of the newest background command hangs.
func await(ts *testscript.TestScript, _ bool, _ []string) {
	background := ts.BackgroundCmds()
	currentJob(ts).Cmd = background[len(background)-1]
	deadline := time.Now().Add(2 * time.Minute)
	for ; os.Remove(ts.MkAbs("hanging")) != nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("no docker call hung")
		}
	}
}

// signal INT|TERM|HUP signals the job.
func signal(ts *testscript.TestScript, _ bool, args []string) {
	signals := map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP}
	ts.Check(currentJob(ts).Process.Signal(signals[args[0]]))
}

// exited CODE checks the job's exit code, after a wait.
func exited(ts *testscript.TestScript, _ bool, args []string) {
	if code := currentJob(ts).ProcessState.ExitCode(); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}
