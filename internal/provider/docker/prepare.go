package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/image/installlog"
	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/provider/provision/kept"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/shell"
	"github.com/sandbox/sandbox/mounts"
)

// baselineFailed is what the first script in a box prints if git fails there.
const baselineFailed = "ca-sandbox: no baseline"

// A scriptError is a script that ran in the box, and failed.
type scriptError struct {
	code int
	log  string
}

func (e *scriptError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("exit %d\n%s", e.code, e.log))
}

// prepare readies a started box for its first command, and first fills it from
// folder if there is one.
func (c *creation) prepare(ctx context.Context, folder *source.Folder) (err error) {
	baseline := changes.Baseline + " || echo " + shell.Quote(baselineFailed) + "\n"
	var log string
	first := baseline + alongside(changes.Save, c.linkScript()) + noChanges
	if len(c.plan.Install) > 0 {
		first += "[ ! -d /deps/changed ] || {\n" + recordChanges + "}\n"
	}
	record := c.recordScript()
	if c.req.Setup == "" && len(c.plan.Scripts) == 0 {
		first += record
	}
	if folder != nil {
		log, err = c.fill(ctx, folder, first)
	} else {
		log, err = c.script(ctx, first)
	}
	if err != nil {
		return fmt.Errorf("preparing the box: %w", err)
	}
	if log = strings.ReplaceAll(log, image.NewDependencies, ""); strings.Contains(log, baselineFailed) {
		c.Warnings = append(c.Warnings, "git cannot read this repository, so `sandbox diff` will not work: "+text.Line(log))
	}
	if c.req.Setup != "" {
		if err := c.setup(ctx); err != nil {
			return err
		}
		// What the user's own command wrote is part of the starting point.
		if _, err := c.script(ctx, baseline+changes.Save+"\n"+record); err != nil {
			return err
		}
	}
	return c.build(ctx, true, recordChanges+record)
}

// alongside is shell text that runs a command while a script does.
func alongside(command, script string) string { return command + " &\n" + script + "wait\n" }

// recordScript keeps what a later test and diff must know of a box that is ready.
func (c *creation) recordScript() string {
	return kept.RecordManifests(c.plan) + changes.SaveExcludes + "\n"
}

// linkScript is the script that gives the box its dependencies, and the user's
// certificates if it has a network to use them on.
func (c *creation) linkScript() string {
	if len(c.req.Allow) == 0 {
		return steps(c.plan.Link...)
	}
	return steps(append([]stack.Step{{Script: c.net.BoxScript()}}, c.plan.Link...)...)
}

// build runs the plan's Scripts, as kept.Build describes. More shell text follows the last.
func (c *creation) build(ctx context.Context, hide bool, after string) error {
	for i, script := range kept.Build(c.plan.Scripts, hide, after) {
		name := c.plan.Scripts[i].Name
		c.req.Progress.Phase("Running " + name)
		if err := c.optional(ctx, name, script); err != nil {
			return err
		}
	}
	return nil
}

// optional runs a script whose failure leaves a box that is still worth having.
func (c *creation) optional(ctx context.Context, name, script string) error {
	_, err := c.script(ctx, script)
	if failed := (*scriptError)(nil); errors.As(err, &failed) {
		c.Warnings = append(c.Warnings, name+" failed in the offline box: "+failed.Error())
		return nil
	}
	return err
}

// script runs shell text in the box, and returns the end of its output. It goes
// over stdin, since a large workspace's would not fit in an argument.
func (c *creation) script(ctx context.Context, script string) (string, error) {
	return c.run(ctx, strings.NewReader("{\n:\n"+script+"\n} </dev/null\n"), "/bin/sh")
}

func (c *creation) run(ctx context.Context, stdin io.Reader, argv ...string) (string, error) {
	log := &text.Log{OnLine: c.req.Progress.Line}
	run := c.engine.Exec(ctx, c.ContainerID, container.Exec{Argv: argv, Stdin: stdin, Stdout: log, Stderr: log, Housekeeping: true})
	if run.DiskExceeded {
		return "", sandbox.ErrDisk
	}
	if run.Ended && run.Client.Code != 0 {
		return "", &scriptError{run.Client.Code, log.Tail()}
	}
	return log.Tail(), run.Err()
}

// steps is shell text that runs each step in a shell of its own, up to the
// first that fails.
func steps(list ...stack.Step) string {
	var b strings.Builder
	for _, step := range list {
		fmt.Fprintf(&b, "(\nset -e\ncd %s\n%s\n)\ncode=$?; [ $code = 0 ] || exit $code\n", shell.Quote(path.Join(sandbox.RepoDir, step.Dir)), step.Script)
	}
	return b.String()
}

// setup runs the user's --setup with a network, in a container of its own that
// shares the box's repository and home. The box itself never has a network, and
// removing that container ends every process that the command left.
func (c *creation) setup(ctx context.Context) error {
	c.req.Progress.Phase("Running --setup")
	box, err := c.engine.Inspect(ctx, c.ContainerID)
	if err != nil {
		return err
	}
	spec := c.spec(container.RoleSetup)
	spec.Mounts = append(spec.Mounts, mounts.Volume(box.VolumeAt(sandbox.HomeDir), sandbox.HomeDir))
	link, err := c.connect(ctx)
	if err != nil {
		return err
	}
	job, err := c.engine.CreateHelper(ctx, link.Join(spec))
	if err != nil {
		return err
	}
	whole := installlog.New()
	log := &text.Log{Secrets: c.net.Secrets(), OnLine: func(line string) {
		whole.Add(line)
		c.req.Progress.Line(line)
	}}
	script := link.InstallScript() + "\n(eval " + shell.Quote(c.req.Setup) + ") </dev/null"
	result := c.engine.RunHelper(ctx, job.ID, script, dockerexec.Command{Stdout: log, Stderr: log, Timeout: sandbox.DefaultExecTimeout})
	if result.KilledBy != "" || result.LaunchErr != nil {
		return fmt.Errorf("--setup: %w", result.Err())
	}
	if result.Code != 0 {
		failed := &scriptError{result.Code, log.Tail() + "\n" + whole.Save(c.engine.Env, c.ID)}
		_, err := link.Contacts(ctx, sandbox.WithHint(fmt.Errorf("--setup failed: %w", failed),
			"it runs as uid 1000, and can write only to the repository, HOME and /tmp"))
		return err
	}
	if err := c.engine.CheckFinished(ctx, job.ID); err != nil {
		return fmt.Errorf("--setup: %w", err)
	}
	if err := c.confirmCut(ctx); err != nil {
		return err
	}
	return link.Close(ctx)
}

func (c *creation) confirmCut(ctx context.Context) error {
	isSetup := func(o container.Object) bool { return o.Role == container.RoleSetup }
	if err := c.engine.Sweep(ctx, container.Selection{ID: c.ID, Only: isSetup}).Err(); err != nil {
		return fmt.Errorf("could not confirm that --setup has ended: %w", err)
	}
	box, err := c.engine.Inspect(ctx, c.ContainerID)
	if err == nil && !box.Offline() {
		err = errors.New("docker shows it on a network")
	}
	if err != nil {
		return fmt.Errorf("could not confirm that the box is offline: %w", err)
	}
	return nil
}
