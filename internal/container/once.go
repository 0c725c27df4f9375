package container

import (
	"context"
	"slices"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/shell"
)

// Once is a created container that lives only as long as one command. The exec
// wrapper is its first process, which saves a docker call and a kill.
type Once struct {
	Container
	token string
}

// CreateOnce is Create for a container that RunOnce will run argv in.
func (e *Engine) CreateOnce(ctx context.Context, spec Spec, argv []string) (once Once, err error) {
	once.token = newToken(false)
	spec.Command, spec.Stdin = shell.Argv(vitalsScript+execScript, argv...), true
	spec.Env = slices.Concat(spec.Env, []string{tokenVariable + "=" + once.token})
	once.Container, err = e.Create(ctx, spec)
	return once, err
}

// RunOnce is Exec for the command of CreateOnce; x.Argv is not used. Unless the
// command has Ended, the container may still be running.
func (e *Engine) RunOnce(ctx context.Context, once Once, x Exec) Execution {
	run := Execution{container: once.ID, token: once.token}
	talk := newConversation(ctx, run.token, x)
	run.Client = e.Attach(ctx, once.ID, dockerexec.Command{
		Timeout: x.Timeout, MaxBytes: x.MaxBytes, Stdin: talk.stdin(), Stdout: talk.stdout(), Stderr: talk.stderr(),
	})
	talk.finish(&run)
	return run
}
