package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/run"
	"github.com/sandbox/sandbox/internal/sandbox"
)

func runCommand() *command {
	var (
		call    box.RunOptions
		o       commandOptions
		profile bool
	)
	return &command{
		name: "run", synopsis: "[flags] -- <cmd> [args...]",
		summary: "Run one command in a throwaway container",
		about: "Runs the command offline in /workspace, prints exec's JSON, and removes everything.\n" +
			"Without Docker it says so, and runs on this machine only if the context matches its\n" +
			"SHA256SUMS and you confirm.",
		examples: []string{
			"sandbox run -- node -p '6 * 7'",
			"sandbox run --workspace draft --context tools --out result -- node /context/format.js",
			"sandbox run --print-profile",
		},
		flags: slices.Concat([]flag{
			textFlag("image", "IMAGE", &call.Image, "the container's image (default "+run.DefaultImage+")"),
			pathFlag("workspace", "DIR", &call.Workspace, "copy this folder to /workspace first"),
			pathFlag("out", "DIR", &call.Out, "copy /workspace to this folder afterwards"),
			pathFlag("context", "DIR", &call.Context, "copy this folder to /context, read-only"),
			pathFlag("sums", "FILE", &call.Sums, "the context's checksums (default: its own SHA256SUMS)"),
			switchFlag("require-docker", &call.RequireDocker, "fail if Docker is not available"),
			switchFlag("yes", &call.Confirmed, "confirm a run without a container ahead of time"),
			switchFlag("print-profile", &profile, "print the profile in JSON, and run nothing"),
		}, o.inputFlags(), o.outputFlags()),
		trailing: &o.Argv,
		run: func(ctx context.Context, s *session) error {
			call.Confirm, call.Progress = confirm, s.progress.listener()
			if profile {
				return printResult(s.RunProfile(ctx, call))
			}
			if len(o.Argv) == 0 {
				return sandbox.Usagef("requires a command after '--' (e.g. run -- sh -c ...)")
			}
			return o.runOnce(ctx, s, call)
		},
	}
}

// runOnce prints the result whenever the command ran. A failure after that
// outranks the command's exit code.
func (o *commandOptions) runOnce(ctx context.Context, s *session, call box.RunOptions) error {
	cmd, err := o.command(s)
	if err != nil {
		return err
	}
	ran, err := s.Run(ctx, cmd, call)
	if ran == nil {
		return err
	}
	if o.stream {
		if ran.OOMKilled { // the usual remark names a flag of create's
			ran.OOMKilled, ran.Notice = false, "the command passed the container's memory limit."
		}
		return cmp.Or(err, remark(ctx, ran.Result))
	}
	result := newExecResult(ctx, ran.ID, ran.Result)
	result.DockerIsolation = &ran.DockerIsolation
	return cmp.Or(err, result.print())
}
