package container

import (
	"context"
	"slices"
)

// Once is a created container that lives only as long as one command. The exec
// wrapper is its first process, which saves a docker call and a kill.
type Once struct {
	Container
	token string
}

// CreateOnce is Create for a container that RunOnce will run a command in.
func (e *Engine) CreateOnce(ctx context.Context, spec Spec) (once Once, err error) {
	once.token = newToken(false)
	script, argv := wrapper()
	spec.Command, spec.Stdin = argv, true
	spec.Env = slices.Concat(spec.Env, []string{tokenVariable + "=" + once.token, script})
	once.Container, err = e.Create(ctx, spec)
	return once, err
}

// RunOnce is Exec in a container from CreateOnce. Unless the command has Ended,
// the container may still be running.
func (e *Engine) RunOnce(ctx context.Context, once Once, x Exec) Execution {
	run := Execution{container: once.ID, token: once.token}
	talk := newConversation(ctx, run.token, x)
	run.Client = e.Attach(ctx, once.ID, talk.command())
	talk.finish(&run)
	return run
}
