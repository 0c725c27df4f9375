package mcp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/text/shell"
)

type diffInput struct {
	inBox
	Paths []string `json:"paths,omitempty" jsonschema:"only these files or folders"`
	Stat  bool     `json:"stat,omitempty" jsonschema:"a summary in place of the patch"`
	sized
}

type patch struct {
	Command   string   `json:"command,omitempty"`  // for the user; it takes all the changes
	Patch     string   `json:"patch"`              // empty if nothing has changed
	Truncated bool     `json:"truncated"`          // the patch was cut or altered, so apply the file in its place
	File      string   `json:"file,omitempty"`     // the file in the sandbox that holds all of a patch that was cut
	Warnings  []string `json:"warnings,omitempty"` // what the patch leaves out
}

func (s *server) diff(ctx context.Context, in diffInput) (patch, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return patch{}, err
	}
	due := time.Now().Add(replyTime + saveTime)
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	out := newOutput(s.jobs.ctx, b.Box, fmt.Sprintf("diff-%d.patch", b.diffs.Add(1)), end)
	var warning string
	warn := func(said string) { warning = s.inToolTerms(said) }
	options := box.DiffOptions{Paths: in.Paths, Stat: in.Stat, UTF8: true, Warn: warn}
	if err := b.Diff(ctx, options, out); err != nil {
		return patch{}, err
	}
	whole := out.view()
	p := fit(in.budget(), func(room int) (p patch) {
		if whole.total > 0 {
			p.Command = s.takeCommand(b)
		}
		if warning != "" {
			p.Warnings = strings.Split(shorten(warning, max(room/2, 200)), "\n")
		}
		p.Patch, p.Truncated = whole.within(room)
		// Git has no binary form for a link's target, so one that is not UTF-8 has grown.
		if p.Truncated = p.Truncated || int64(len(p.Patch)) != whole.total; p.Truncated {
			p.File = out.file
		}
		return p
	})
	if p.Truncated {
		p.File = out.saveBy(due)
	}
	return p, nil
}

// takeCommand is shell text with which the user takes a box's changes: into its folder, or else into a file.
// Nothing in it is the model's choice but a folder within the roots.
func (s *server) takeCommand(b *ownBox) string {
	command := shell.Join(s.Program, "diff", b.ID)
	if namespace := hostenv.Env(s.Config.Env).Get("CA_SANDBOX_NAMESPACE"); namespace != "" {
		command = "CA_SANDBOX_NAMESPACE=" + shell.Quote(namespace) + " " + command
	}
	if !filepath.IsAbs(b.source) {
		return command + " >sandbox.patch"
	}
	if _, err := os.Lstat(filepath.Join(b.source, ".git")); err != nil {
		// In a folder below a repository's top, git would pass over every path without a word.
		return command + " | " + shell.Join("git", "-C", b.source, "--git-dir", os.DevNull, "apply")
	}
	return command + " | " + shell.Join("git", "-C", b.source, "apply")
}
