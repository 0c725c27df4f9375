package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/state"
	"github.com/sandbox/sandbox/network"
)

func createCommand() *command {
	var o createOptions
	return &command{
		name: "create", synopsis: "<url> [--net offline|clone-then-cut|allowlist]",
		summary: "Make a sandbox from a git URL or a folder",
		about: "Clones the URL or copies the folder into a volume, installs the dependencies or\n" +
			"reuses their cached image, and starts an offline box. Prints its id in JSON.",
		examples: []string{
			"sandbox create . --name work",
			"sandbox create https://git.example.com/team/app.git --ref v1.2.0",
			"sandbox create . --net allowlist --allow api.example.com --experimental",
		},
		params: []param{sourceParam(&o.Source)},
		flags:  o.flags(),
		run: func(ctx context.Context, s *session) error {
			t, created, err := o.create(ctx, s)
			if err != nil {
				return err
			}
			if err := printJSON(created); err != nil {
				return errors.Join(err, t.discard(ctx, s)) // no one knows its id
			}
			ref := cmp.Or(o.Name, t.id)
			s.progress.tell(fmt.Sprintf("\nNext:\n  sandbox exec %[1]s --stream -- <cmd>\n  sandbox shell %[1]s\n  sandbox destroy %[1]s", ref))
			return nil
		},
	}
}

// createOptions are the flags that create and try share.
type createOptions struct {
	sandbox.CreateRequest
	provider     string
	experimental bool
}

// planFlags are those that decide what is installed.
func (o *createOptions) planFlags() []flag {
	builders := []string{string(sandbox.BuilderAuto), string(sandbox.BuilderNixpacks), string(sandbox.BuilderBuiltin), string(sandbox.BuilderNone)}
	depth := func(value string) (*int, error) {
		n, err := countFrom(0)(value)
		return &n, err
	}
	return []flag{
		textFlag("ref", "REF", &o.Ref, "the branch, tag or commit to clone"),
		valueFlag("depth", "N", &o.Depth, depth, "commits to clone; 0 is all (default 1)"),
		pathFlag("ssh-key", "FILE", &o.SSHKey, "a private key for the clone, used with your known hosts"),
		pathFlag("ca-file", "FILE", &o.CAFile, "more CA certificates for the clone and the install"),
		choiceFlag("builder", builders, func(name string) { o.Builder = sandbox.Builder(name) }, "what plans the install (default auto)"),
		textFlag("image", "IMAGE", &o.Image, "the base image, instead of the one for the repository's stack"),
	}
}

func (o *createOptions) flags() []flag {
	net := choiceFlag("net", network.Names(), func(name string) { o.Policy, _ = network.ParsePolicy(name) }, "the network policy (default offline)")
	net.alias = "network"
	allow := flag{name: "allow", placeholder: "HOST[:PORT]", usage: "a host that an allowlist box may reach; repeatable", set: func(rule string) error {
		if _, err := network.ParseRule(rule); err != nil {
			return sandbox.Usagef("--allow: %v", err)
		}
		o.Allow = append(o.Allow, rule)
		return nil
	}}
	return slices.Concat(
		[]flag{valueFlag("name", "NAME", &o.Name, parseName, "a name that works wherever the id does")},
		o.planFlags(),
		[]flag{
			switchFlag("rebuild", &o.Rebuild, "install again, ignoring the cache"),
			valueFlag("memory", "SIZE", &o.Limits.Memory, sizeFrom(16<<20, "a size from 16m up, such as 512m or 4g"), "the memory limit (default 4g)"),
			valueFlag("cpus", "N", &o.Limits.CPUs, parseCPUs, "the CPU limit (default 2, or all that the engine has if fewer)"),
			valueFlag("pids", "N", &o.Limits.Pids, countFrom(16), "the limit on processes and threads (default 512)"),
			net,
			textFlag("setup", "COMMAND", &o.Setup, "with clone-then-cut: a shell command to run once with the network up"),
			allow,
			switchFlag("experimental", &o.experimental, "acknowledge that --allow is experimental"),
			providerFlag(&o.provider, "where the sandbox lives (default docker)"),
			textFlag("snapshot", "NAME", &o.Snapshot, "with daytona: the snapshot to start from"),
			switchFlag("unconfined", &o.Unconfined, "accept a provider that has no isolation"),
		})
}

var namePattern = lazy.Regexp(`^[a-zA-Z0-9][a-zA-Z0-9_.-]{0,62}$`)

func parseName(name string) (string, error) {
	if _, isID := sandbox.ProviderOf(name); isID || !namePattern().MatchString(name) {
		return "", errors.New("up to 63 letters, digits, '_', '.' or '-', starting with a letter or a digit, and unlike an id")
	}
	return name, nil
}

// checkPolicy refuses flags that contradict the network policy, and returns
// what must be said of it.
func (o *createOptions) checkPolicy() (warnings []string, err error) {
	switch {
	case o.Setup != "" && o.Policy != network.CloneThenCut:
		return nil, sandbox.Usagef("--setup requires --net clone-then-cut")
	case len(o.Allow) > 0 && !o.experimental:
		return nil, sandbox.Usagef("--allow is EXPERIMENTAL; add --experimental to use it")
	case len(o.Allow) > 0 && o.Policy != network.Allowlist:
		return nil, sandbox.Usagef("--allow requires --net allowlist")
	}
	return o.Warnings(), nil
}

// create makes the sandbox, and says what is owed about it. After an error or a
// cancel there is none.
func (o *createOptions) create(ctx context.Context, s *session) (t target, created sandbox.Created, err error) {
	warnings, err := o.checkPolicy()
	if err != nil {
		return t, created, err
	}
	provider, err := s.provider(o.provider)
	if err != nil {
		return t, created, err
	}
	if o.Name != "" {
		release, err := s.reserve(ctx, o.Name)
		if err != nil {
			return t, created, err
		}
		defer release()
	}
	for _, warning := range warnings {
		s.progress.warn(warning)
	}
	o.Progress = s.progress.listener()
	if created, err = provider.Create(ctx, o.CreateRequest); err != nil {
		return t, created, err
	}
	t = target{provider, created.ID, cmp.Or(o.provider, sandbox.Docker), s.engine.Namespace, s.engine.Env}
	if ctx.Err() != nil {
		return t, created, errors.Join(context.Cause(ctx), t.discard(ctx, s))
	}
	s.progress.end(true)
	for _, warning := range distinct(created.Warnings) {
		s.progress.warn(warning)
	}
	for _, note := range distinct(created.Notes) {
		s.progress.tell("note: " + note)
	}
	created.Notes = distinct(slices.Concat(warnings, created.Warnings, created.Notes))
	return t, created, nil
}

// reserve keeps a free name from our other processes until release.
func (s *session) reserve(ctx context.Context, name string) (release func(), err error) {
	release, err = state.Lock(ctx, s.engine.Env, "name-"+name)
	if err != nil {
		return nil, err
	}
	// If the provider that is asked for cannot be listed, the create will say so.
	if id, _ := s.lookup(ctx, name); id != "" {
		release()
		return nil, sandbox.WithHint(fmt.Errorf("the name '%s' belongs to sandbox %s", name, id),
			"choose another, or run `sandbox destroy "+name+"`")
	}
	return release, nil
}

// discard destroys a sandbox that the user did not get to keep.
func (t target) discard(ctx context.Context, s *session) error {
	teardown, err := t.Destroy(ctx, sandbox.DestroyRequest{ID: t.id})
	for _, note := range teardown.Notes {
		s.progress.warn(note)
	}
	return errors.Join(err, teardown.Err())
}
