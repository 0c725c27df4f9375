package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

const (
	claudeVersion = "2.1.183"
	imageTag      = "ca-sbx-claude:" + claudeVersion

	// The label lets a prune find the layers that an interrupted build leaves.
	dockerfile = `FROM node:22-slim@sha256:6c74791e557ce11fc957704f6d4fe134a7bc8d6f5ca4403205b2966bd488f6b3
LABEL ca.sandbox.image=""
RUN npm install --global --no-audit --no-fund @anthropic-ai/claude-code@` + claudeVersion + ` && npm cache clean --force
ENV DISABLE_AUTOUPDATER=1
USER 1000:1000
`
)

// buildImage builds the pinned image, from no files of the host, and returns its tag.
func buildImage(ctx context.Context, docker *dockerexec.Docker) (string, error) {
	if _, err := docker.Detect(ctx); err != nil {
		return "", err
	}
	// The legacy builder reports on stdout, and BuildKit on stderr.
	result := docker.Run(ctx, dockerexec.Command{
		Args: []string{"build", "--force-rm", "--tag", imageTag, "-"}, Stdin: strings.NewReader(dockerfile),
	})
	if err := result.Err(); err != nil {
		log := result.Stdout[max(0, len(result.Stdout)-2000):]
		return "", sandbox.WithHint(fmt.Errorf("%w\n%s", err, text.Clean(string(log))),
			"the build needs the image registry and npm's; or name an image of your own with --image")
	}
	return imageTag, nil
}
