package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"claude-inside": main, "docker": deadDocker})
}

// deadDocker is a client with no engine, which leaves a mark when it is called.
func deadDocker() {
	_ = os.WriteFile("docker-was-called", nil, 0o600)
	fmt.Fprintln(os.Stderr, "Cannot connect to the Docker daemon at unix:///nowhere. Is the docker daemon running?")
	os.Exit(1)
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("CA_SANDBOX_STATE_DIR", env.WorkDir)
			return nil
		},
	})
}

// exits CODE ARG... runs claude-inside. A failure must leave stdout empty.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec("claude-inside", args[1:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if stdout := ts.ReadFile("stdout"); strconv.Itoa(code) != args[0] || code != 0 && stdout != "" {
		ts.Fatalf("want exit %s, got %d with stdout %q", args[0], code, stdout)
	}
}
