package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/changes"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

func diffCommand() *command {
	var (
		ref  string
		stat bool
	)
	return &command{
		name: "diff", synopsis: "<id> [--stat]",
		summary: "Print what changed since create, as a patch",
		about: "Covers commits, edits, modes, and new and binary files, but not what git ignores.\n" +
			"Git runs inside the sandbox. The patch is the guest's word: read it first.",
		examples: []string{"sandbox diff work --stat", "sandbox diff work > work.patch && git apply work.patch"},
		params:   []param{idParam(&ref)},
		flags:    []flag{switchFlag("stat", &stat, "print a summary instead")},
		run: func(ctx context.Context, s *session) error {
			t, err := s.resolve(ctx, ref)
			if err != nil {
				return err
			}
			if !isTerminal(os.Stdout) {
				return t.diff(ctx, s, stat, os.Stdout)
			}
			return archive.Pipe(func(w io.Writer) error { return t.diff(ctx, s, stat, w) }, showPatch)
		},
	}
}

func (t target) diff(ctx context.Context, s *session, stat bool, w io.Writer) error {
	var log text.Log
	outcome, err := t.Exec(ctx, sandbox.ExecRequest{
		ID: t.id, Argv: []string{"sh", "-c", changes.Diff(stat)}, Stdout: w, Stderr: &log,
		Timeout: sandbox.DefaultExecTimeout, MaxBytes: dockerexec.Unlimited, Chore: true,
		// Giving up on a diff should not end the user's commands.
		KillOnCancel: t.kind == sandbox.Docker || t.kind == sandbox.Local,
	})
	switch said := log.Tail(); {
	case err != nil:
		return err
	case outcome.KilledBy != "":
		return remark(ctx, outcome)
	case outcome.ExitCode != 0:
		return fmt.Errorf("diff failed: %s", cmp.Or(said, exitCode(outcome.ExitCode).Error()))
	case said != "":
		s.progress.warn(said)
	}
	return nil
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
