package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// syncOptions are the flags of add and sync.
type syncOptions struct {
	box.AddOptions
	ref      string
	packages []string
	yes      bool
}

func (o *syncOptions) flags() []flag {
	return append([]flag{
		switchFlag("yes", &o.yes, "accept the changes that have been made to the manifests in the box"),
		pathFlag("ca-file", "FILE", &o.CAFile, "more CA certificates for the install"),
	}, installFlags(&o.InstallOptions)...)
}

func addCommand() *command {
	var o syncOptions
	return &command{
		name: "add", synopsis: "<id> <package>... [--dev]",
		summary: "Add packages from a registry to a sandbox",
		about: "The project's own manager updates the manifest and the lockfile, and the box gets the\n" +
			"packages without ever having a network. Its processes end; its files stay.",
		examples: []string{"sandbox add work zod", "sandbox add work --dev 'pytest-cov>=5'"},
		params:   []param{idParam(&o.ref)},
		more:     func(name string) error { o.packages = append(o.packages, name); return nil },
		flags: slices.Concat([]flag{
			switchFlag("dev", &o.Dev, "add them as development dependencies"),
			choiceFlag("stack", []string{"node", "python", "go", "rust"}, func(name string) { o.Stack = name }, "the project's stack, where there are several"),
			textFlag("dir", "DIR", &o.Dir, "the project's folder (default: the outermost)"),
		}, o.flags()),
		run: o.run(func(ctx context.Context, b *box.Box) (box.Synced, error) { return b.Add(ctx, o.packages, o.AddOptions) }),
	}
}

func syncCommand() *command {
	var o syncOptions
	return &command{
		name: "sync", synopsis: "<id> [--yes]",
		summary: "Install what a sandbox's manifests now say",
		about: "Also repairs damaged dependencies. An edit to a manifest can carry data out through\n" +
			"the installer, so it shows the edits and asks first. A failure changes no file.",
		examples: []string{"sandbox sync work", "sandbox sync work --yes"},
		params:   []param{idParam(&o.ref)},
		flags:    o.flags(),
		run:      o.run(func(ctx context.Context, b *box.Box) (box.Synced, error) { return b.Sync(ctx, o.SyncOptions) }),
	}
}

func (o *syncOptions) run(call func(context.Context, *box.Box) (box.Synced, error)) func(context.Context, *session) error {
	return withBox(&o.ref, func(ctx context.Context, s *session, b *box.Box) error {
		o.Progress = s.progress.listener()
		o.Approve = func(ctx context.Context, changes string) error {
			s.progress.end(true)
			changes = "These changes will go to an installer that has the network:\n" + text.Clean(changes)
			agreed, err := o.yes, errNoTerminal
			if !o.yes {
				agreed, err = ask(ctx, changes+"Install them?")
			}
			if errors.Is(err, errNoTerminal) {
				fmt.Fprint(os.Stderr, changes)
			} else if err != nil {
				return err
			}
			if !agreed {
				return sandbox.WithHint(errors.New("the changes to the manifests were not confirmed, and nothing was installed"), "if they are what you expect, pass --yes")
			}
			return nil
		}
		synced, err := call(ctx, b)
		if err != nil {
			return err
		}
		return printJSON(synced)
	})
}
