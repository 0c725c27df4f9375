package lifecycle

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestCopyOut(t *testing.T) {
	e, box := newBox(t)
	e.Sh(box.ID, `echo scratch >/tmp/report; echo home >"$HOME/note"`)
	copied := func(from, to, landed, want string) {
		t.Helper()
		result := e.Must("cp", box.ID+":"+from, to)
		equal(t, "output", result.Stdout+result.Stderr, "")
		equal(t, from, live.ReadFile(t, filepath.Join(e.Dir, landed)), want)
	}
	copied("README", "renamed", "renamed", "hello\n")
	copied("/work/repo/src", ".", "src/notes.txt", "notes\n")
	copied("src/.", "flat", "flat/notes.txt", "notes\n")
	copied("/tmp/report", ".", "report", "scratch\n")
	copied("/home/sbx/note", ".", "note", "home\n")

	list := e.Program("tar", "-tf", "-")
	list.Cmd.Stdin = strings.NewReader(e.Must("cp", box.ID+":src", "-").Stdout)
	equal(t, "the tar on stdout", list.Run().Want(0).Stdout, "src/\nsrc/notes.txt\n")

	e.Run("cp", box.ID+":missing", "never").Want(1).WantStderr("missing")
	if _, err := os.Lstat(filepath.Join(e.Dir, "never")); err == nil {
		t.Error("a failed copy made its destination")
	}
	e.Must("stop", box.ID)
	copied("README", "stopped", "stopped", "hello\n")
}

func TestCopyOutKeepsAnEditThatIsOlderThanTheGuests(t *testing.T) {
	e, box := newBox(t)
	live.Check(t, os.WriteFile(filepath.Join(e.Dir, "README"), []byte("mine"), 0o644))
	e.Sh(box.ID, "echo guest >README; touch -d tomorrow README")
	e.Must("cp", box.ID+":README", ".").WantStderr(`replaced your edits to "README"`)
	e.Sh(box.ID, "echo again >README; touch -d tomorrow README")
	equal(t, "a second copy's warnings", e.Must("cp", box.ID+":README", ".").Stderr, "")
	saved, _ := filepath.Glob(filepath.Join(e.Dir, ".sandbox-replaced-*/files/README"))
	equal(t, "the edit", live.ReadFile(t, strings.Join(saved, " ")), "mine")
	equal(t, "the copy", live.ReadFile(t, filepath.Join(e.Dir, "README")), "again\n")
}

func TestCopyOutLandsNothingDangerous(t *testing.T) {
	live.Quick(t)
	e, box := newBox(t)
	e.Sh(box.ID, `mkdir out; cd out
		echo x >program; chmod 6755 program
		ln -s program inside; ln -s `+e.Home+` absolute; ln -s ../../.. climbing; mkfifo pipe`)
	dest := e.TempDir()
	e.Must("cp", box.ID+":out/.", dest).WantStderr("absolute", "climbing", "pipe")
	entries, err := os.ReadDir(dest)
	live.Check(t, err)
	var names []string
	for _, entry := range entries {
		info, err := entry.Info()
		live.Check(t, err)
		equal(t, entry.Name()+" is setuid or setgid", info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0, false)
		names = append(names, entry.Name())
	}
	equal(t, "landed", strings.Join(names, " "), "inside program")
}
