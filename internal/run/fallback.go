package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/provider/local"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A folderSite is the profile for a machine without Docker.
type folderSite struct{ *local.Call }

// announceFallback gives the notice that every fallback owes, and reports
// whether bubblewrap will confine the command.
func announceFallback(ctx context.Context, env hostenv.Env, req Request, cause error) (confined bool) {
	req.Warn("no container isolation: " + cause.Error())
	if err := local.Bubblewrap(ctx, env); err != nil {
		req.Warn("the command will have all your access, to your files and the network: " + err.Error())
	} else {
		confined = true
		req.Warn("bubblewrap will hide your files and the network, but nothing limits memory or CPU")
	}
	if req.Image != "" {
		req.Warn("--image has no effect: the command gets this machine's programs")
	}
	return confined
}

func newFolderSite(ctx context.Context, engine *container.Engine, req Request, in *inputs, cause error) (site, error) {
	if engine.Runtime != "" {
		return nil, sandbox.WithHint(fmt.Errorf("refusing to run without a container, since %s asks for %s: %w",
			container.RuntimeVariable, engine.Runtime, cause), "start Docker")
	}
	provider, err := local.New(engine.Env, engine.Namespace)
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	confined := announceFallback(ctx, engine.Env, req, cause)
	if in.context != nil && in.sums == nil {
		err := errors.New("refusing to run without a container: the context has no " + sumsName)
		return nil, sandbox.WithHint(err, makeSumsHint)
	}
	call, err := provider.NewCall(ctx, confined)
	if err != nil {
		return nil, err
	}
	return folderSite{call}, nil
}

// prepare passes the two gates.
func (s folderSite) prepare(ctx context.Context, req Request, in *inputs) error {
	err := in.copyTo(ctx, func(dir string, r io.Reader) error {
		skipped, err := s.CopyIn(ctx, dir, r)
		req.warnAll(skipped)
		return err
	})
	if err != nil || req.Confirmed {
		return err
	}
	if req.Confirm == nil {
		return errors.New("refusing to run without a container: there is no one to confirm it")
	}
	return req.Confirm(ctx, describe(req.ExecRequest))
}

var bareWord = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// describe shows all that decides what runs, but no variable's value. Nothing
// in it can move the cursor or reorder the text.
func describe(req sandbox.ExecRequest) string {
	words := make([]string, len(req.Argv))
	for i, word := range req.Argv {
		if words[i] = word; !bareWord().MatchString(word) {
			words[i] = strconv.Quote(word)
		}
	}
	shown := "  command:   " + strings.Join(words, " ") + "\n"
	if req.Workdir != "" {
		shown += fmt.Sprintf("  directory: %q\n", req.Workdir)
	}
	for _, pair := range req.Env {
		name, _, _ := strings.Cut(pair, "=")
		shown += "  variable:  " + name + "\n"
	}
	if req.Stdin != nil {
		shown += "  input:     our standard input\n"
	}
	return shown
}
