package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
)

func cpCommand() *command {
	const both = "`<id>:<containerPath> <hostDest>` (pull-only)"
	var from, dest string
	return &command{
		name: "cp", synopsis: "<id>:<containerPath> <hostDest>",
		summary: "Copy files out of a sandbox",
		about: "A relative path starts at /work/repo, and a destination of - is a tar on stdout.\n" +
			"Setuid bits, devices and links that point out of the destination do not land.",
		examples: []string{"sandbox cp work:coverage ./coverage", "sandbox cp work:/tmp/report.txt .", "sandbox cp work:dist - | tar -t"},
		params: []param{
			{value: &from, missing: both, completes: completion{ids: true}},
			{value: &dest, missing: both, completes: completion{files: true}},
		},
		run: func(ctx context.Context, s *session) error {
			ref, path, ok := strings.Cut(from, ":")
			switch {
			case !ok || ref == "":
				return sandbox.Usagef("source must be '<id>:<containerPath>' (got '%s'); host->container copy-in is not supported", from)
			case path == "":
				return sandbox.Usagef("source '%s' is missing the container path after ':'", from)
			case dest == "-" && isTerminal(os.Stdout):
				return sandbox.WithHint(errors.New("refusing to write a tar to a terminal"), "redirect it to a file, or pipe it to tar")
			}
			b, err := s.Open(ctx, ref)
			switch {
			case err != nil:
				return err
			case dest == "-":
				return b.GetTar(ctx, path, os.Stdout)
			}
			return b.Get(ctx, path, dest)
		},
	}
}
