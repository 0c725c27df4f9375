package cli

import (
	"context"
	"os"

	"github.com/sandbox/sandbox/box"
)

func putCommand() *command {
	const both = "`<hostPath|-> <boxPath>` after the id"
	var ref, from, to string
	return &command{
		name: "put", synopsis: "<id> <hostPath|-> <boxPath>",
		summary: "Copy a file, a folder or stdin into a sandbox",
		about: "A relative path starts at /work/repo, and parent folders are made. If boxPath is a\n" +
			"folder or ends in /, the copy goes inside it; DIR/. stands for DIR's contents.",
		examples: []string{"sandbox put work fix.patch /tmp/", "sandbox put work fixtures/. test/data", "echo DEBUG=1 | sandbox put work - .env"},
		params:   []param{idParam(&ref), {value: &from, missing: both, completes: completion{files: true}}, {value: &to, missing: both}},
		run: withBox(&ref, func(ctx context.Context, _ *session, b *box.Box) error {
			if from == "-" {
				return b.WriteFile(ctx, to, os.Stdin)
			}
			return b.Put(ctx, from, to)
		}),
	}
}
