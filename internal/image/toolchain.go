package image

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/image/installlog"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/nixpacks"
	"github.com/sandbox/sandbox/internal/text"
)

// buildToolchain makes the base of a nixpacks plan, with `docker build`.
func (s *Store) buildToolchain(
	ctx context.Context, req Request, toolchain nixpacks.Toolchain, tag string, labels []string,
) error {
	// Straight after FROM, one LABEL marks all that a killed build leaves.
	dockerfile := "FROM " + toolchain.From + "\nLABEL"
	for _, label := range labels {
		setting, err := instruction("", label)
		if err != nil {
			return err
		}
		dockerfile += setting
	}
	files := append([]stack.File{{Path: "Dockerfile", Data: []byte(dockerfile + "\n" + toolchain.Steps)}},
		toolchain.Files...)
	var buildContext bytes.Buffer
	if err := archive.Build(&buildContext, func(w *tar.Writer) error { return WriteInputs(w, files) }); err != nil {
		return err
	}
	args := []string{"build", "--force-rm", "--tag", tag}
	if s.engine.Network != "" {
		args = append(args, "--network", s.engine.Network)
	}
	// The client takes these from our environment, and keeps them out of the image.
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		if s.engine.Env.Get(name) != "" {
			args = append(args, "--build-arg", name)
		}
	}
	whole := installlog.New()
	log := &text.Log{Secrets: req.Net.Secrets(), OnLine: func(line string) {
		whole.Add(line)
		req.Progress.Line(line)
	}}
	result := s.engine.Docker.Run(ctx, dockerexec.Command{
		Args: append(args, "-"), Stdin: &buildContext, Stdout: log, Stderr: log,
	})
	if result.Err() == nil || result.KilledBy != "" || !result.Started {
		return result.Err()
	}
	return fmt.Errorf("building the nixpacks toolchain failed with exit %d:\n%s\n%s",
		result.Code, log.Tail(), whole.Save(s.engine.Env, req.ID))
}
