package files_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/provider/provision/files"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

// filerIn takes a folder for a sandbox's repository.
func filerIn(box gittest.Dir) files.Over {
	return files.Over{Exec: func(ctx context.Context, req sandbox.ExecRequest) (outcome sandbox.Outcome, _ error) {
		cmd := exec.CommandContext(ctx, req.Argv[0], req.Argv[1:]...)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = box.Path, req.Stdin, req.Stdout, req.Stderr
		if err := cmd.Run(); cmd.ProcessState == nil {
			return outcome, err
		}
		outcome.ExitCode = cmd.ProcessState.ExitCode()
		return outcome, nil
	}}
}

func TestPutOfAFolderOverwritesNoEdit(t *testing.T) {
	host := gittest.New(t)
	box := host.Fresh()
	const start = `mkdir __pycache__; echo 0 | tee a b 'c\c' __pycache__/d; touch -t 200101010000 a b c?c */d`
	host.Sh(start)
	box.Sh(start + "; mkdir .git\n" + changes.SaveExcludes + "\ntouch -t 200201010000 " + changes.ReadyMark)
	root, err := os.OpenRoot(host.Path)
	gittest.Check(t, err)
	defer root.Close()
	put := func(wantFiles, wantSaid string) {
		t.Helper()
		said, err := filerIn(box).CopyIn(t.Context(), "", ".", root)
		if err != nil {
			said = append(said, err.Error())
		}
		if all := strings.Join(said, "\n"); !strings.Contains(all, wantSaid) || wantSaid == "" && all != "" {
			t.Errorf("it says %q, want %q", all, wantSaid)
		}
		if got := box.Sh("cat a b c?c */d | xargs"); got != wantFiles {
			t.Errorf("the box has %q, want %q", got, wantFiles)
		}
	}

	box.Sh("echo guest >b")
	for _, version := range []string{"1", "2"} {
		host.Sh("echo " + version + " | tee a c?c */d")
		box.Sh("echo built >__pycache__/d")
		put(version+" guest "+version+" "+version, `skipped "b": the box keeps its edits`)
	}
	box.Sh("echo guest | tee c?c")
	put("2 guest guest 2", `skipped "b", "c\\c"`)
	host.Sh("echo 3 >a; echo 4 >b; echo guest | tee c?c")
	put("2 guest guest 2", `"b" changed both here and in the box; nothing was copied`)

	byName := sandbox.WriteRequest{Path: "b", Data: strings.NewReader("4\n"), HostHasIt: true}
	gittest.Check(t, filerIn(box).WriteFile(t.Context(), byName))
	host.Sh("echo 5 >b")
	put("3 5 guest 2", "")
}
