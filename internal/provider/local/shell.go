package local

import (
	"context"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// Shell implements sandbox.Sheller.
func (p *Provider) Shell(ctx context.Context, req sandbox.ShellRequest) (sandbox.Outcome, error) {
	f, err := p.find(req.ID)
	if err != nil {
		return sandbox.Outcome{}, err
	}
	c := command{terminal: req.Terminal, ExecRequest: sandbox.ExecRequest{
		Argv: []string{req.Shell}, Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr,
		Timeout: noDeadline, MaxBytes: dockerexec.Unlimited, KillOnCancel: true,
	}}
	if !req.Terminal || f.is(unconfined) {
		return f.run(ctx, c)
	}
	// A guest that held the user's own terminal could type into it, or go on
	// reading it, after the shell has gone.
	guest, closeTerminal, err := relayTerminal(req.Stdin, req.Stdout)
	if err != nil {
		return sandbox.Outcome{}, err
	}
	defer closeTerminal()
	c.Argv = []string{"setsid", "-c", req.Shell}
	c.Stdin, c.Stdout, c.Stderr = guest, guest, guest
	return f.run(ctx, c)
}
