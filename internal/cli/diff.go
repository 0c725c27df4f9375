package cli

import (
	"bufio"
	"context"
	"io"
	"os"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/text"
)

func diffCommand() *command {
	var (
		ref string
		o   box.DiffOptions
	)
	return &command{
		name: "diff", synopsis: "<id> [--stat] [-- PATH...]",
		summary: "Print what changed since create, as a patch",
		about: "Covers commits, edits, modes, and new and binary files, but not what git ignores.\n" +
			"Git runs inside the sandbox. The patch is the guest's word: read it first.",
		examples: []string{"sandbox diff work --stat", "sandbox diff work -- src README.md", "sandbox diff work > work.patch && git apply work.patch"},
		params:   []param{idParam(&ref)},
		flags:    []flag{switchFlag("stat", &o.Stat, "print a summary instead")},
		trailing: &o.Paths,
		run: withBox(&ref, func(ctx context.Context, _ *session, b *box.Box) error {
			if !isTerminal(os.Stdout) {
				return b.Diff(ctx, o, os.Stdout)
			}
			return archive.Pipe(func(w io.Writer) error { return b.Diff(ctx, o, w) }, showPatch)
		}),
	}
}

// showPatch prints a patch for a person: in colour, and with no control
// characters of its own.
func showPatch(patch io.Reader) error {
	inks := map[byte]ink{'+': green, '-': red, '@': cyan, 'd': bold}
	reader := bufio.NewReaderSize(patch, 64<<10)
	for {
		raw, more, err := reader.ReadLine()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		line := text.Clean(string(raw))
		if line != "" && inks[line[0]] != "" {
			line = inks[line[0]].on(os.Stdout, line)
		}
		if !more {
			line += "\n"
		}
		if err := printBytes([]byte(line)); err != nil {
			return err
		}
	}
}
