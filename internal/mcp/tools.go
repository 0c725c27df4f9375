package mcp

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/network"
)

// An effect is what a tool does to its surroundings. A box is a throwaway copy,
// so only losing one, or ending its work, counts as destructive.
type effect struct{ readOnly, destructive, idempotent, openWorld bool }

func (s *server) addTools(to *sdk.Server) {
	reads := effect{readOnly: true, idempotent: true}
	reachesOut := s.Create.Network == network.Allowlist || s.Tools != nil
	runs := effect{openWorld: reachesOut, destructive: len(s.AllowTools) > 0}
	ends := effect{destructive: true, idempotent: true}

	add(s, to, "sandbox_create", "Create a sandbox", effect{openWorld: true}, s.create,
		"Make a sandbox from a folder or a git URL. Returns its id, what was installed and how its tests are run.")
	add(s, to, "sandbox_test", "Run the tests", runs, s.test,
		"Run the repository's tests, or some of them. Returns the status, the failures, and "+
			"hints when the sandbox may be why.")
	add(s, to, "sandbox_exec", "Run a command", runs, s.exec,
		"Run a shell command in /work/repo. Each call has a new shell. A non-zero exitCode is a normal result. "+
			"Long output is cut in the middle, and stdoutFile or stderrFile then names a file in the sandbox with all of it.")
	add(s, to, "sandbox_wait", "Wait for a job", reads, s.wait,
		"Wait for a job, and get its result, or its output so far if it is still running.")
	add(s, to, "sandbox_jobs", "List jobs", reads, s.listJobs,
		"List background commands and other work that outlasted its call, newest first.")
	add(s, to, "sandbox_cancel", "End a job", ends, s.cancel,
		"End one job and its processes. The sandbox and its other jobs go on.")
	add(s, to, "sandbox_read_file", "Read a file", reads, briefly(s.readFile),
		"Read a text file in the sandbox. If there is more, pass nextLine as line, or without one nextOffset as offset.")
	add(s, to, "sandbox_search", "Search the files", reads, briefly(s.search),
		"Find lines in the sandbox's files, as path:line:text. What git ignores is searched only if path names it.")
	add(s, to, "sandbox_write_file", "Write a file", effect{idempotent: true}, briefly(s.writeFile),
		"Create or replace a text file in the sandbox, making its parent folders.")
	add(s, to, "sandbox_edit_file", "Edit a file", effect{}, briefly(s.editFile),
		"Replace an exact piece of a file in the sandbox. The piece must occur once, unless replaceAll is set.")
	add(s, to, "sandbox_diff", "Show the changes", reads, briefly(s.diff),
		"Show what has changed in the repository since the sandbox was made, as a patch. "+
			"Do not copy it out: give the user the reply's command, which applies all of it.")
	add(s, to, "sandbox_fork", "Copy a sandbox", effect{}, s.fork,
		"Make an independent copy of a sandbox, with its files and dependencies, to try something without losing the "+
			"original.")
	add(s, to, "sandbox_reset", "Discard all changes", ends, s.reset,
		"Return a sandbox to how it was made, and end its processes. Get any changes that matter with sandbox_diff first.")
	if s.AllowAdd {
		add(s, to, "sandbox_add", "Add dependencies", effect{openWorld: true, destructive: true}, s.addPackages,
			"Add packages from the registry to the manifest and the lockfile, and install them. With no packages, install "+
				"what the manifests now say, and repair damaged dependencies. The sandbox's processes end; its files stay.")
	}
	add(s, to, "sandbox_list", "List sandboxes", reads, briefly(s.list),
		"List the open sandboxes, and those in which an earlier session left changes.")
	add(s, to, "sandbox_destroy", "Remove a sandbox", ends, s.destroy,
		"Remove a sandbox and all its changes. Get any that matter with sandbox_diff first.")
}

type handler[In, Out any] func(ctx context.Context, req *sdk.CallToolRequest, in In) (Out, error)

// add gives a tool its schemas, and sends each reply as text too: clients differ
// on which of the two they show.
func add[In, Out any](
	s *server, to *sdk.Server, name, title string, e effect, handle handler[In, Out], description string,
) {
	tool := &sdk.Tool{Name: name, Title: title, Description: description, OutputSchema: anyReply}
	tool.Annotations = &sdk.ToolAnnotations{
		ReadOnlyHint: e.readOnly, DestructiveHint: &e.destructive, IdempotentHint: e.idempotent, OpenWorldHint: &e.openWorld,
	}
	sdk.AddTool(to, tool, func(ctx context.Context, req *sdk.CallToolRequest, in In) (*sdk.CallToolResult, Out, error) {
		out, err := handle(ctx, req, in)
		if err != nil {
			return nil, out, s.explain(err)
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: asText(out)}}}, out, nil
	})
}

// briefly is for a tool that is no job, and so must end within a reply's time.
func briefly[In, Out any](handle func(context.Context, In) (Out, error)) handler[In, Out] {
	return func(ctx context.Context, _ *sdk.CallToolRequest, in In) (Out, error) {
		ctx, cancel := context.WithTimeout(ctx, replyTime)
		defer cancel()
		out, err := handle(ctx, in)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("it did not finish in %s; sandbox_exec can do longer work: %w", replyTime, err)
		}
		return out, err
	}
}
