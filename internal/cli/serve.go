package cli

import (
	"context"
	"os"

	"github.com/sandbox/sandbox/internal/serve"
)

func serveCommand() *command {
	return &command{
		name:    "serve",
		summary: "Answer the Python package, on stdio",
		about: "The package ca_sandbox starts this by itself. When the input ends, the sandboxes that\n" +
			"were made through it are removed.",
		examples:  []string{"sandbox serve"},
		longLived: true,
		run:       func(ctx context.Context, s *session) error { return serve.Serve(ctx, s.config, os.Stdin, os.Stdout) },
	}
}
