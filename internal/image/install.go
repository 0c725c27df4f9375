package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/mounts"
)

const (
	stepPrefix = "==> "
	maxNotes   = 20
	// The installer's limits are at least these, whatever the box is given.
	installMemory = 4 << 30
	installPids   = 1024
)

// remarks are what an install's steps had to say.
type remarks struct {
	notes    []string
	degraded bool
}

func (r *remarks) read(line string) {
	note, ok := strings.CutPrefix(line, stack.NotePrefix)
	if lost, degraded := strings.CutPrefix(line, stack.DegradedPrefix); degraded {
		note, ok, r.degraded = lost+"; this install is not cached, so the next create tries again", true, true
	}
	if ok && len(r.notes) < maxNotes && !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// install runs the plan's steps on base. It hands keep the finished installer,
// whose keptFolders hold the result.
func (s *Store) install(ctx context.Context, req Request, base string, plan stack.Plan, keep func(installer string, said remarks) error) (err error) {
	req.Progress.Phase("Installing dependencies")
	limits := req.Settings.Limits
	limits.Memory, limits.Pids = max(limits.Memory, installMemory), max(limits.Pids, installPids)
	job, err := s.engine.CreateJob(ctx, container.Spec{
		ID: req.ID, Role: container.RoleInstall, Image: base, Online: true, Limits: limits, Workdir: sandbox.RepoDir,
		Mounts: []mounts.Mount{mounts.Volume("", sandbox.RepoDir), mounts.Volume("", sandbox.DepsDir)},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.engine.Remove(ctx, job.ID)) }()
	if err := s.copyIn(ctx, job.ID, sandbox.RepoDir, func(w *tar.Writer) error { return writeInputs(w, plan.Inputs) }); err != nil {
		return err
	}
	said, err := s.runSteps(ctx, req, job.ID, plan)
	if err != nil {
		return err
	}
	return keep(job.ID, said)
}

func (s *Store) runSteps(ctx context.Context, req Request, installer string, plan stack.Plan) (said remarks, err error) {
	step := "the install"
	log := &text.Log{Secrets: req.Net.Secrets(), OnLine: func(line string) {
		said.read(line)
		if name, ok := strings.CutPrefix(line, stepPrefix); ok && slices.ContainsFunc(plan.Install, func(s stack.Step) bool { return title(s) == name }) {
			step = name
		}
		req.Progress.Line(line)
	}}
	script := "exec 2>&1 </dev/null\n" + req.Net.InstallScript() + "\n" + stepsScript(plan)
	result := s.engine.RunJob(ctx, installer, script, dockerexec.Command{Stdout: log, Stderr: log, Timeout: buildTimeout, MaxBytes: dockerexec.Unlimited})
	tail := log.Tail()
	switch {
	case result.Err() == nil:
		return said, s.checkFinished(ctx, installer)
	case result.KilledBy == dockerexec.Abort || !result.Started:
		return said, result.Err()
	case result.KilledBy != "":
		return said, fmt.Errorf("%s did not finish: %w\n%s", step, result.Err(), tail)
	}
	hint := "check the log above, and your mirror and proxy settings; --builder none gives a box without dependencies"
	if result.Code == 137 || strings.Contains(tail, "out of memory") {
		hint = "it may have run out of memory: pass a --memory above 4g"
	}
	return said, sandbox.WithHint(fmt.Errorf("installing dependencies failed: %s exited %d:\n%s", step, result.Code, strings.Join(append(req.Net.Notes(), tail), "\n")), hint)
}

// checkFinished keeps half an install out of the cache: a docker client that is
// signalled, or loses its engine, can exit 0.
func (s *Store) checkFinished(ctx context.Context, installer string) error {
	info, err := s.engine.Inspect(ctx, installer)
	if err == nil && (info.State.Status != "exited" || info.State.ExitCode != 0) {
		return fmt.Errorf("lost contact with the installer, which is %s with code %d", info.State.Status, info.State.ExitCode)
	}
	return err
}

func title(step stack.Step) string {
	name := text.Line(step.Name)
	if dir := path.Clean(step.Dir); dir != "." {
		name += " in " + text.Line(dir)
	}
	return fmt.Sprintf("%.200s", name)
}

func stepsScript(plan stack.Plan) string {
	var b strings.Builder
	fmt.Fprintf(&b, "(\n%s) || exit\nsystem_path=$PATH\n", beforeScript)
	if len(plan.Path) > 0 {
		fmt.Fprintf(&b, "export PATH=%s:\"$PATH\"\n", shell.Quote(strings.Join(plan.Path, ":")))
	}
	for _, step := range plan.Install {
		fmt.Fprintf(&b, "printf '\\n%%s\\n' %s\n(cd %s && exec sh -ec %s) || exit\n",
			shell.Quote(stepPrefix+title(step)), shell.Quote(path.Join(sandbox.RepoDir, step.Dir)), shell.Quote(step.Script))
	}
	return b.String() + "PATH=$system_path\n" + afterScript
}

// keep copies the finished installer's folders into an image's root.
func (s *Store) keep(ctx context.Context, installer, scratch string, secrets []string) error {
	return s.copyIn(ctx, scratch, "/", func(w *tar.Writer) error {
		l := newLayer(w, secrets)
		for _, folder := range keptFolders {
			if err := s.copyOut(ctx, installer, folder.from, func(r io.Reader) error { return l.add(r, folder) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) copyIn(ctx context.Context, ref, dir string, entries func(*tar.Writer) error) error {
	return archive.Pipe(asTar(entries), func(r io.Reader) error { return s.engine.CopyIn(ctx, ref, dir, r) })
}

// copyOut lets read see the tar of a path, and fails if the copy did not end well.
func (s *Store) copyOut(ctx context.Context, ref, path string, read func(io.Reader) error) error {
	return archive.Pipe(func(w io.Writer) error { return s.engine.CopyOut(ctx, ref, path, w) }, func(r io.Reader) error {
		if err := read(r); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, r)
		return err
	})
}
