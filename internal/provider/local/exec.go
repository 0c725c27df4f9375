package local

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/guest/procs"
	"github.com/sandbox/sandbox/internal/host/inflight"
	"github.com/sandbox/sandbox/internal/provider/provision"
	"github.com/sandbox/sandbox/internal/sandbox"
)

//go:embed launch.sh
var launchScript string

const (
	killedCode = 128 + 9
	noDeadline = time.Duration(math.MaxInt64)
	systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// A command is a request, and what it gets beyond an ordinary one.
type command struct {
	sandbox.ExecRequest
	online   bool
	terminal bool // its streams are a terminal's own files
}

// Exec implements sandbox.Provider. What a command leaves in the background
// runs on until the sandbox stops.
func (p *Provider) Exec(ctx context.Context, req sandbox.ExecRequest) (sandbox.Outcome, error) {
	f, err := p.find(req.ID)
	if err != nil {
		return sandbox.Outcome{}, err
	}
	return f.run(ctx, command{ExecRequest: req})
}

func (f folder) run(ctx context.Context, c command) (sandbox.Outcome, error) {
	unlock, err := f.lock(ctx)
	if ctx.Err() != nil && err != nil {
		return sandbox.Outcome{KilledBy: dockerexec.Abort}, nil
	}
	if err != nil {
		return sandbox.Outcome{}, err
	}
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	if err := f.start(); err != nil {
		return sandbox.Outcome{}, err
	}
	name := rand.Text()
	runner, call, err := f.prepare(c, name)
	if err != nil {
		return sandbox.Outcome{}, err
	}

	var keeper sync.WaitGroup
	keeping, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	defer keeper.Wait()
	defer dismiss()
	recorded := false // a full disk leaves only the mark
	result, own := supervise(ctx, runner, call, f.mark(name), func(first procs.Identity) {
		self, _ := procs.LookUp(os.Getpid())
		recorded = f.save(name, record{Roots: []procs.Identity{first}, Waiter: &self.Identity}) == nil
		if c.Timeout < noDeadline-keeperGrace {
			keeper.Go(func() { _ = f.keepDeadline(keeping, first.PID, c.Timeout+keeperGrace, "") }) // it only backs ours up
		}
		unlock()
	})
	unlock()
	if result.LaunchErr != nil {
		return sandbox.Outcome{}, result.Err()
	}
	outcome := sandbox.Outcome{ExitCode: result.Code, KilledBy: result.KilledBy}
	switch {
	case result.KilledBy == "" && result.Code == killedCode && recorded && f.swept(ctx, name):
		outcome.KilledBy, outcome.Notice = dockerexec.Abort, "the sandbox was stopped while the command ran."
	case result.KilledBy == "":
		left, _ := own.Members()
		_ = f.save(name, record{Roots: left})
	case result.StreamErr != nil: // a reader such as `head` is no reason to stop the sandbox
		return sandbox.Outcome{}, fmt.Errorf("%w; %s", result.StreamErr, f.settle(ctx, name, own, true, "that"))
	case result.Started:
		only := c.KillOnCancel && !(c.StopIfAlone && (inflight.ByCancel(ctx) || f.alone(name)))
		outcome.Notice = f.settle(ctx, name, own, only, sandbox.Occasion(outcome.KilledBy))
	}
	return outcome, nil
}

// supervise runs call, and returns its tree with its result. The runner's kill
// reaches one process group and cuts the rest from their parents, so the whole
// tree is traced and struck just before one.
func supervise(
	ctx context.Context, runner dockerexec.Runner, call dockerexec.Command, mark string, started func(procs.Identity),
) (dockerexec.Result, procs.Tree) {
	own, known := treeOf(mark), make(chan struct{})
	call.OnStart = func(pid int) {
		first, _ := procs.LookUp(pid)
		own.Roots, own.Session = []procs.Identity{first.Identity}, pid
		close(known)
		started(first.Identity)
	}
	call.OnKill = func() {
		<-known
		members, _ := own.Members() // a failure shows again in settle
		own.Roots = append(own.Roots, members...)
		procs.Strike(members)
	}
	result := runner.Run(ctx, call)
	return result, own
}

// alone reports whether nothing runs in the sandbox but what one command started.
func (f folder) alone(name string) bool {
	others, _ := f.countRunning(func(other string, _ record) bool { return other != name })
	return others == 0
}

// settle makes sure that a command that we ended is gone, stops the sandbox
// unless only the command is to go, and says how that went.
func (f folder) settle(ctx context.Context, name string, own procs.Tree, only bool, after string) (notice string) {
	if err := f.kill(name, own); err == nil && only {
		return sandbox.KilledNotice(after)
	}
	return sandbox.StoppedNotice(f.id, after, f.locked(context.WithoutCancel(ctx), f.stop))
}

// prepare turns a command into a process to start.
func (f folder) prepare(c command, name string) (dockerexec.Runner, dockerexec.Command, error) {
	tools := findToolchains(f.env, !f.is(unconfined))
	runner := dockerexec.Runner{Path: "/bin/sh", Env: f.environment(c, name, tools)}
	call := dockerexec.Command{
		Args:    slices.Concat([]string{"-c", launchScript, "ca-sandbox", f.seen(f.absolute(c.Workdir))}, c.Argv),
		Stdin:   c.Stdin,
		Stdout:  c.Stdout,
		Stderr:  c.Stderr,
		Dir:     "/",
		Timeout: c.Timeout, MaxBytes: c.MaxBytes, Foreground: c.terminal,
	}
	if f.is(unconfined) {
		return runner, call, nil
	}
	bwrap, err := findBubblewrap(f.env)
	if err != nil {
		return runner, call, fmt.Errorf("sandbox '%s' is confined, but %w", f.id, err)
	}
	if !c.terminal && c.Stdin != nil {
		call.Stdin = struct{ io.Reader }{c.Stdin} // a pipe: through /proc the guest could reopen a file for writing
	}
	confinement, err := f.confine(c, tools)
	call.Args, runner.Path = slices.Concat(confinement, []string{runner.Path}, call.Args), bwrap
	return runner, call, err
}

// absolute cleans a guest's path, and starts a relative one at the base.
func (f folder) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(f.base, name)
}

// seen is the name by which a command reaches one of the guest's paths.
func (f folder) seen(guestPath string) string {
	if f.is(unconfined) && inGuest(guestPath) && !within(guestPath, f.path()) {
		return f.host(guestPath)
	}
	return guestPath
}

// environment is all that a command inherits: nothing of ours but the terminal's
// type and, when it is unconfined, PATH.
func (f folder) environment(c command, name string, tools toolchains) []string {
	dirs := slices.Clone(tools.bins)
	if f.is(unconfined) {
		// A relative entry would find the repository's programs before the system's.
		isRelative := func(dir string) bool { return !path.IsAbs(dir) }
		dirs = append(dirs, slices.DeleteFunc(strings.Split(f.env.Get("PATH"), ":"), isRelative)...)
	}
	dirs = append(dirs, systemPath)
	env := []string{
		"PATH=" + strings.Join(dirs, ":"), "HOME=" + f.seen(sandbox.HomeDir), "TMPDIR=" + f.seen(tmpDir),
		"LANG=C.UTF-8", markVariable + "=" + f.mark(name),
	}
	if f.is(installed) {
		env = append(env, provision.RootVariable+"="+strings.TrimSuffix(f.seen(sandbox.DepsDir), sandbox.DepsDir))
	}
	if term := f.env.Get("TERM"); c.terminal && term != "" {
		env = append(env, "TERM="+term)
	}
	for i, pair := range c.Env {
		env = append(env, fmt.Sprintf("CA_SANDBOX_ENV_%d=%s", i+1, pair))
	}
	return env
}
