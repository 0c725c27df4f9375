package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/provider/names"
	"github.com/sandbox/sandbox/internal/sandbox"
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
			"sandbox create https://git.example.com/team/app.git --ref v1.2.0 --ttl 2h",
			"sandbox create . --net allowlist --allow api.example.com --experimental",
		},
		params: []param{sourceParam(&o.Source)},
		flags:  o.flags(),
		run: func(ctx context.Context, s *session) error {
			options, err := o.options(s)
			if err != nil {
				return err
			}
			b, err := s.Create(ctx, options)
			return s.printBox(ctx, b, o.Name, err)
		},
	}
}

// printBox is printResult for a new box. It also says what to do with it.
func (s *session) printBox(ctx context.Context, b *box.Box, name string, err error) error {
	if err != nil {
		return err
	}
	if err := printJSON(b); err != nil {
		return errors.Join(err, b.Destroy(ctx)) // no one knows its id
	}
	const next = "\nNext:\n  sandbox exec %[1]s --stream -- <cmd>\n  sandbox shell %[1]s\n  sandbox destroy %[1]s"
	s.progress.tell(fmt.Sprintf(next, cmp.Or(name, b.ID)))
	return nil
}

// createOptions are the flags of whatever makes a box.
type createOptions struct {
	box.CreateOptions
	experimental bool
}

// planFlags are those that decide what is installed.
func (o *createOptions) planFlags() []flag {
	apt := func(names string) ([]string, error) {
		return append(o.Apt, strings.Split(strings.Join(strings.Fields(names), ","), ",")...), nil
	}
	version := func(pair string) (map[string]string, error) {
		stack, version, ok := strings.Cut(strings.Replace(pair, "@", "=", 1), "=")
		if !ok {
			return nil, errors.New("a stack and its version, such as python=3.11")
		}
		all := map[string]string{}
		maps.Copy(all, o.Runtimes)
		all[stack] = version
		return all, nil
	}
	patch := valueFlag("patch", "FILE", &o.Patch, func(name string) ([]byte, error) {
		return readInput("--patch", name, box.MaxPatchBytes)
	}, "a patch to apply before anything is installed; - is our standard input")
	patch.completes.files = true
	return append([]flag{
		textFlag("ref", "REF", &o.Ref, "a branch, a tag, a commit or refs/pull/N/head; a folder is left as it is"),
		patch,
		valueFlag("depth", "N", &o.Depth, parseCount, "commits to clone; 0 is all (default 1)"),
		pathFlag("ssh-key", "FILE", &o.SSHKey, "a private key for the clone, used with your known hosts"),
		pathFlag("ca-file", "FILE", &o.CAFile, "more CA certificates for the clone and the install"),
		choiceFlag("builder", &o.Builder, sandbox.BuilderNames(), "what plans the install (default auto)"),
		textFlag("image", "IMAGE", &o.Image, "the base image, instead of the one for the repository's stack"),
		valueFlag("runtime-version", "STACK=V", &o.Runtimes, version,
			"the version of node, python, go, rust or java, as in python=3.11; repeatable"),
		switchFlag("no-sandbox-toml", &o.NoSandboxTOML, "pass over the repository's sandbox.toml"),
		valueFlag("apt", "NAME[,NAME]", &o.Apt, apt, "system packages, from the base's own sources; repeatable"),
		textFlag("as-of", "DAY", &o.AsOf,
			"for what nothing pins, take the versions of: commit (the default), today or a date"),
	}, installFlags(&o.InstallOptions)...)
}

func installFlags(o *box.InstallOptions) []flag {
	return []flag{
		choiceFlag("install-net", &o.InstallNet, []string{string(box.Guarded), string(box.Open)},
			"open lets the clone and the install reach private addresses (default guarded)"),
		listFlag("install-allow", "HOST[:PORT]", &o.InstallAllow,
			"a private host that a guarded install may reach; repeatable"),
	}
}

func (o *createOptions) flags() []flag {
	net := choiceFlag("net", new(string), network.Names(), "the network policy (default offline)").
		then(func(name string) {
			o.Network, _ = network.ParsePolicy(name)
			o.Offline = o.Network == network.Offline
		})
	net.alias = "network"
	allow := func(rule string) ([]string, error) {
		if _, err := network.ParseRule(rule); err != nil {
			return nil, sandbox.Usagef("--allow: %v", err)
		}
		return append(o.Allow, rule), nil
	}
	return slices.Concat([]flag{
		nameFlag(&o.Name),
		durationFlag("ttl", &o.TTL, "stop by itself after this long, such as 2h; its files are kept for 7 days more"),
	}, o.planFlags(), []flag{
		switchFlag("rebuild", &o.Rebuild, "install again, ignoring the cache"),
		listFlag("cache-from", "PLACE", &o.CacheFrom, "a folder or a registry's HOST/NAME that may have the install"),
		textFlag("cache-to", "PLACE", &o.CacheTo, "leave the install in this folder or registry, for other machines"),
		valueFlag("memory", "SIZE", &o.Memory, sizeFrom(sandbox.MinMemory, "a size from 16m up, such as 512m or 4g"),
			"the memory limit (default 4g)"),
		valueFlag("cpus", "N", &o.CPUs, parseCPUs, "the CPU limit (default 2, or all that the engine has if fewer)"),
		valueFlag("pids", "N", &o.Pids, countFrom(sandbox.MinPids),
			"the limit on processes and threads (default 512; for test and mcp, 2048)"),
		valueFlag("disk", "SIZE", &o.Disk, sizeFrom(sandbox.MinDisk, "a size from 16m up, such as 200m or 50g"),
			"the limit on the repository and HOME together (default 32g)"),
		textFlag("runtime", "NAME", &o.Runtime, "the OCI runtime for the repository's code, such as runsc"),
		listFlag("service", "NAME|IMAGE", &o.Services,
			"a server on the box's loopback: postgres, mysql, redis, mongo or an image; repeatable"),
		net,
		textFlag("setup", "COMMAND", &o.Setup, "with clone-then-cut: a shell command to run once with the network up"),
		valueFlag("allow", "HOST[:PORT]", &o.Allow, allow, "a host that an allowlist box may reach; repeatable"),
		listFlag("secret", "NAME@HOST", &o.Secrets,
			"with allowlist: HTTPS requests to HOST get your $NAME, and the box a placeholder; repeatable"),
		switchFlag("experimental", &o.experimental, "acknowledge that --allow is experimental"),
		providerFlag(&o.Provider, "where the sandbox lives (default docker)"),
		textFlag("snapshot", "NAME", &o.Snapshot, "with daytona: the snapshot to start from"),
		switchFlag("unconfined", &o.Unconfined, "accept a provider that has no isolation"),
	})
}

func nameFlag(to *string) flag {
	parse := func(name string) (string, error) { return name, names.Check(name) }
	return valueFlag("name", "NAME", to, parse, "a name that works wherever the id does")
}

// options completes the flags.
func (o *createOptions) options(s *session) (box.CreateOptions, error) {
	o.Progress = s.progress.listener()
	switch {
	case strings.ContainsAny(o.Runtime, "=@"):
		return o.CreateOptions, sandbox.Usagef("--runtime names an OCI runtime; a stack's version is --runtime-version")
	case o.experimental:
	case len(o.Allow) > 0:
		return o.CreateOptions, sandbox.Usagef("--allow is EXPERIMENTAL; add --experimental to use it")
	case len(o.Secrets) > 0:
		return o.CreateOptions, sandbox.Usagef(
			"--secret rests on the allowlist, which is EXPERIMENTAL; add --experimental to use it")
	}
	return o.CreateOptions, nil
}

func forkCommand() *command {
	var o box.ForkOptions
	return &command{
		name: "fork", synopsis: "<id> [--name NAME]",
		summary: "Make an independent copy of a sandbox",
		about: "The copy has the same files, dependencies, limits and network policy, and none of\n" +
			"the processes. Prints what create prints.",
		examples: []string{"sandbox fork work --name attempt-2"},
		flags: []flag{
			nameFlag(&o.Name),
			durationFlag("ttl", &o.TTL, "stop by itself after this long (default: when the original does)"),
		},
		onBox: func(ctx context.Context, s *session, b *box.Box) error {
			o.Progress = s.progress.listener()
			fork, err := b.Fork(ctx, o)
			return s.printBox(ctx, fork, o.Name, err)
		},
	}
}

func resetCommand() *command {
	return &command{
		name: "reset", synopsis: "<id>",
		summary: "Return a sandbox to how it was made",
		about: "Discards every change to its files, dependencies, HOME and services, and ends its\n" +
			"processes. Prints what it has discarded. To keep the changes, run diff or fork first.",
		examples: []string{"sandbox reset work"},
		onBox:    func(ctx context.Context, _ *session, b *box.Box) error { return printResult(b.Reset(ctx)) },
	}
}
