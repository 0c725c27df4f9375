package sources_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// onHost runs a test's own script in dir, and returns its output.
func onHost(e *live.Env, dir, script string) string {
	e.T.Helper()
	return e.Program("sh", "-ec", `cd "$1"; `+script, "sh", dir).Run().Want(0).Stdout
}

func TestFolderWithSubmoduleEditAndIgnoredFile(t *testing.T) {
	e := live.New(t)
	dir := e.Repo(live.Files{"a": "committed\n", ".gitignore": ".env\n"})
	e.Git(dir, "-c", "protocol.file.allow=always", "submodule", "add", e.Repo(live.Files{"lib": "library\n"}), "sub")
	commit := e.Commit(dir, nil)
	live.Write(t, dir, live.Files{"a": "edited\n", "new": "untracked\n", ".env": secret})
	e.Hide("git")

	box := e.Create(dir)
	wantOutput(e, box, "cat a new sub/lib; git rev-parse HEAD; git status --short; git -C sub status --short",
		"edited\nuntracked\nlibrary\n"+commit+"\n M a\n?? new")
	wantOutput(e, box, "git commit -qam edit; git -C sub commit -q --allow-empty -m edit; "+
		"git fsck --no-dangling; echo ok", "ok")
	wantHidden(e, box, secret)
}

// oddities makes links that lead out, to $out, and names that trip up scripts.
const oddities = `
	ln -s "$out/secret" absolute; ln -s "../$(basename "$out")/secret" relative; ln -s "$out" folder; ln -s loop loop
	ln -s "$out/secret" README.md; mkdir -p d; ln -s "$out/secret" d/.gitignore
	for name in -rf '$(touch pwned)' 'a\b' "it's" "$(printf 'two\nlines')" "$(printf '\033[2J')" ' '
	do echo odd >"d/$name"; done
`

const inspectOddities = `readlink absolute; test ! -e absolute; test ! -e pwned
	find d -type f -exec cat {} + | grep -c odd`

func TestHostileFolder(t *testing.T) {
	live.Quick(t)
	e := live.New(t)
	out := e.Folder(live.Files{"secret": secret})
	dir := e.Repo(live.Files{".gitattributes": "* filter=x diff=x\n"})
	run := "touch " + filepath.Join(out, "ran") + " /work/repo/pwned; : " + secret
	for _, key := range []string{"core.fsmonitor", "core.sshCommand", "core.pager", "filter.x.clean", "diff.x.textconv"} {
		e.Git(dir, "config", key, run)
	}
	e.Git(dir, "config", "core.worktree", out)
	live.Write(t, dir, live.Files{
		".git/hooks/pre-commit": "#!/bin/sh\n" + run, ".git/hooks/reference-transaction": "#!/bin/sh\n" + run,
		"nested/.git": "gitdir: " + out,
	})
	onHost(e, dir, "out="+out+oddities+
		`mkfifo fifo .git/refs/fifo; mkdir -p .git/info; ln -sf "$out/secret" .git/info/exclude`)
	const state = `find . -exec ls -ld {} + | sort; find . -type f -exec cksum {} + | sort`
	before := onHost(e, dir, state) + onHost(e, out, state)

	box := e.Create(dir)
	wantOutput(e, box, "git add -A; git commit -qm all; test ! -e fifo; "+inspectOddities, out+"/secret\n7")
	if patch := e.Must("diff", box.ID).Stdout; patch != "" {
		t.Errorf("nothing changed, yet the diff is:\n%s", patch)
	}
	if notes := strings.Join(box.Notes, "\n"); !strings.Contains(notes, "FIFO") ||
		!strings.Contains(notes, "nested/.git") {
		t.Errorf("the notes are %q", notes)
	}
	wantHidden(e, box, secret)
	if after := onHost(e, dir, state) + onHost(e, out, state); after != before {
		t.Errorf("the host had:\n%s\nand now has:\n%s", before, after)
	}
}

func TestHostileClone(t *testing.T) {
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{})
	out := e.Folder(live.Files{"secret": secret})
	dir := e.Repo(live.Files{"a": "a"})
	onHost(e, dir, "out="+out+oddities)
	e.Commit(dir, nil)
	box := e.Create(server.PutRepo(dir), "--ca-file", server.CAFile)
	wantOutput(e, box, inspectOddities, out+"/secret\n7")
	wantHidden(e, box, secret)
}

func TestDiffAppliesToTheOriginal(t *testing.T) {
	for _, kind := range []string{"checkout", "plain folder", "clone"} {
		t.Run(kind, func(t *testing.T) {
			e := live.New(t)
			files := live.Files{"a": "one\n", "b": "two\n", "c": "three\r\n", ".gitignore": "*.log\n"}
			dir := e.Repo(files)
			args := []string{dir}
			switch kind {
			case "checkout":
				live.Write(t, dir, live.Files{"a": "uncommitted\n", "loose": "untracked\n"})
			case "plain folder":
				dir = e.Folder(files)
				args = []string{dir}
			case "clone":
				server := fixture.Start(e, fixture.Options{})
				args = []string{server.PutRepo(dir), "--ca-file", server.CAFile}
			}
			box := e.Create(args...)
			if r := e.Must("diff", box.ID); r.Stdout+r.Stderr != "" {
				t.Errorf("a new box has changes: %s", r)
			}

			const state = `find . -name .git -prune -o -type f -exec cksum {} + | LC_ALL=C sort
				find . -name .git -prune -o -type f -perm -100 -print`
			want := e.Sh(box.ID, `echo committed >>a; git commit -qam work; git gc -q --prune=now; echo edited >>c; rm b
				printf '\0\377' >binary; chmod +x a; git init -q nested; echo n >nested/n; `+state)
			e.Sh(box.ID, "mkdir node_modules; touch node_modules/x x.log")
			e.Must("diff", box.ID, "--stat").WantStdout("5 files changed", "mode change")
			patch := e.Folder(live.Files{"patch": e.Must("diff", box.ID).Stdout})
			e.Git(dir, "apply", filepath.Join(patch, "patch"))
			if got := strings.TrimSpace(onHost(e, dir, state)); got != want {
				t.Errorf("the original has:\n%s\nand the box:\n%s", got, want)
			}
		})
	}
}
