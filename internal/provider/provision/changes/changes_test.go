package changes_test

import (
	"maps"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

const repo = "git init -q; echo one >a; echo two >b; mkdir d; echo three >d/c; commit\n"

// run runs one of our scripts, which must succeed and say nothing on stderr.
func run(d gittest.Dir, script string) string {
	d.T.Helper()
	code, stdout, stderr := d.Run(script)
	if code != 0 || stderr != "" {
		d.T.Fatalf("exit %d, stderr:\n%s", code, stderr)
	}
	return stdout
}

var roundTrips = []struct {
	name, before, work string
	linuxOnly          bool
}{
	{name: "edits", before: repo, work: `echo more >>a; rm b; echo new >d/new; : >empty; printf 'no newline' >d/c`},
	{name: "commits", before: repo,
		work: `echo x >>a; commit; git checkout -qb other; git mv b moved; commit; echo y >>a`},
	{name: "binary, modes and links", before: repo,
		work: `printf '\0\1\2' >bin; chmod +x a; ln -s a link; rm b; ln -s /nowhere b`},
	{name: "dirty start", before: repo + `echo dirty >>a; echo loose >loose; rm b`,
		work: `echo x >>loose; git checkout -q a b`},
	{name: "files and folders swap", before: repo, work: `rm -r a d; mkdir a; echo in >a/in; echo file >d`},
	{name: "a folder becomes a link", before: repo, work: `rm -r d; mkdir e; echo other >e/c; ln -s e d`},
	{name: "no repository", before: `echo one >a; mkdir d; echo two >d/b`, work: `echo x >>a; rm d/b`},
	{name: "no commit", before: `git init -q; echo one >a`, work: `echo x >>a`},
	{name: "empty", before: `:`, work: `echo x >a`},
	{name: "marked exact", before: repo + `: >.git/ca-sandbox-exact`, work: `echo x >>a`},
	{name: "sha256", before: `git init -q --object-format=sha256; echo one >a; commit`,
		work: `echo x >>a; printf '\0' >bin`},
	{name: "tracked but ignored", before: repo + `echo a >.gitignore; commit`, work: `echo x >>a`},
	{name: "ignored later", before: repo + `echo loose >loose`, work: `echo loose >.gitignore; echo x >>loose`},
	{
		name: "history is rewritten and collected", before: repo + `echo loose >loose`,
		work: `git checkout -q --orphan new; rm a loose; commit; git branch -qD main
			git reflog expire --expire=now --all; git gc -q --prune=now`,
	},
	{
		name:   "attributes and config",
		before: `git init -q; printf '%s text eol=crlf\n' a new >.gitattributes; printf 'a\r\nb\r\n' >a; echo b >b; commit`,
		work: `printf 'c\r\n' >>a; printf 'new\r\n' >new; echo x >>b
			echo '* diff=x filter=x' >>.gitattributes
			for key in diff.x.textconv diff.x.command diff.external filter.x.clean core.fsmonitor
			do git config $key 'echo bent'; done
			for key in diff.noprefix core.autocrlf color.ui; do git config --global $key true; done
			git config core.filemode false; chmod +x b`,
	},
	{
		name: "submodules and nested repositories",
		before: repo + `echo lib >.gitignore; git init -q sub; (cd sub; mkdir lib; echo s >lib/s; git init -q deep; cd deep
			echo d >d; commit; cd ..; commit)
			git submodule -q add ./sub sub; mv sub/.git .git/sub; echo 'gitdir: ../.git/sub' >sub/.git; commit
			git init -q nested; echo n >nested/n`,
		work: `echo x >>sub/lib/s; echo new >sub/lib/new; (cd sub; commit); echo x >>sub/deep/d; echo x >>nested/n
			git init -q late; echo l >late/l`,
	},
	{
		name:   "a submodule loses its repository, and an empty one becomes a link",
		before: repo + `for s in s t; do git init -q $s; (cd $s; echo s >s; commit); done; commit; rm -rf t/.git t/s`,
		work:   `rm -rf s/.git t; echo new >s/new; ln -s . t`,
	},
	{
		name: "odd names", linuxOnly: true,
		before: repo + `odd=$(printf -- '-a "b\\c\t&|%%s\n\377*'); git init -q "./$odd"; echo 1 >"./$odd/$odd"
			echo 1 >"d/$odd"; echo 1 >'"'`,
		work: `for f in ./-a*/-a* d/-a* '"'; do echo 2 >>"$f"; done; echo 3 >' lead and trail '`,
	},
}

// Applied to a copy of the original, the patch gives the sandbox's files.
func TestDiffRoundTrip(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		for _, c := range roundTrips {
			t.Run(c.name, func(t *testing.T) {
				if c.linuxOnly && runtime.GOOS != "linux" {
					t.Skip("needs a file system that takes any name")
				}
				box := gittest.New(t)
				box.Sh(c.before)
				original := box.Fresh()
				original.Sh(`cp -R "` + box.Path + `/." .`)
				box.Env = env
				run(box, changes.Baseline)
				if patch := run(box, changes.Diff(changes.Patch)); patch != "" {
					t.Fatalf("a new sandbox has changes:\n%s", patch)
				}
				box.Sh(c.work)
				patch := run(box, changes.Diff(changes.Patch))
				original.Write("../patch", patch)
				original.Sh(`rm -f ~/.gitconfig; git apply ../patch`)
				if got, want := original.Files(), box.Files(); !maps.Equal(got, want) {
					t.Errorf("got  %q\nwant %q\npatch:\n%s", got, want, patch)
				}
			})
		}
	})
}

func TestDiffLeavesOutIgnoredFilesAndDependencies(t *testing.T) {
	box := gittest.New(t)
	box.Sh(repo + `echo '*.log' >.gitignore; git init -q sub; echo own >sub/.git/info/exclude`)
	run(box, changes.Baseline)
	box.Sh(`mkdir -p d/node_modules/p __pycache__; echo excluded >>.git/info/exclude
		touch x.log d/node_modules/p/i.js __pycache__/a.pyc excluded sub/own; ln -s /deps node_modules; echo x >>a`)
	want := " a | 1 +\n 1 file changed, 1 insertion(+)\n"
	code, got, stderr := box.Run(changes.Diff(changes.Stat))
	if code != 0 || got != want || !strings.HasSuffix(stderr, "copies: excluded, x.log, sub/own\n") {
		t.Errorf("exit %d\n%s%s", code, got, stderr)
	}
}

func TestDiffChangesNothingInTheRepository(t *testing.T) {
	box := gittest.New(t)
	box.Sh(repo + `echo staged >>a; git add a; echo loose >loose`)
	const status = `git status --short; git log --all --oneline`
	before := box.Sh(status)
	run(box, changes.Baseline)
	if after := box.Sh(status); after != before {
		t.Errorf("Baseline turned:\n%s\ninto:\n%s", before, after)
	}
	const sums = `find .git -type f -exec cksum {} + | sort`
	before = box.Sh(`echo x >>b; ` + sums)
	run(box, changes.Diff(changes.Patch))
	if after := box.Sh(sums); after != before {
		t.Errorf("Diff turned:\n%s\ninto:\n%s", before, after)
	}
}

func TestCommitNeedsNoSetUp(t *testing.T) {
	outer := gittest.New(t)
	outer.Sh(repo + `git config --global user.useConfigOnly true; mkdir box; cd box; echo a >a; git init -q nested`)
	box := outer.In("box")
	run(box, changes.Baseline)
	got := run(box, `git commit -q --allow-empty -m second && git -C nested commit -q --allow-empty -m n &&
		git log --format=%s`)
	if got != "second\nStart of the sandbox\n" {
		t.Errorf("the log is %q", got)
	}
}

func TestDiffWithoutBaseline(t *testing.T) {
	origin := gittest.New(t)
	origin.Sh(repo)
	box := origin.Fresh()
	box.Sh(`git clone -q "` + origin.Path + `" .; echo x >>a; commit; echo x >>b`)
	code, stdout, stderr := box.Run(changes.Diff(changes.Stat))
	if code != 0 || !strings.Contains(stdout, "2 files changed") ||
		!strings.Contains(stderr, "comparing with origin/main") {
		t.Errorf("exit %d\n%s%s", code, stdout, stderr)
	}
}

func TestDiffSaysWhyItCannotWork(t *testing.T) {
	box := gittest.New(t)
	wantFailure := func(why string) {
		t.Helper()
		if code, stdout, stderr := box.Run(changes.Diff(changes.Patch)); code != 1 || stdout != "" ||
			!strings.Contains(stderr, why) {
			t.Errorf("want %q, got exit %d\n%s%s", why, code, stdout, stderr)
		}
	}
	wantFailure(".git is missing")
	box.Sh(`git init -q`)
	wantFailure("no commit")

	sh, err := exec.LookPath("sh")
	gittest.Check(t, err)
	bin := box.Fresh()
	bin.Sh("ln -s " + sh + " sh")
	box = box.Fresh()
	box.Env = []string{"PATH=" + bin.Path}
	run(box, changes.Baseline+` && [ ! -e .git ]`)
	wantFailure("has no git")
}

func TestDiffGoesOnPastWhatItCannotRead(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		box := gittest.New(t)
		box.Env = env
		box = box.Unprivileged()
		box.Sh(repo + `git init -q sub; echo s >sub/s`)
		run(box, changes.Baseline)
		box.Sh(`echo x >>a; echo x >>b; echo new >'n "ew'; chmod 0 b 'n "ew' d sub`)
		defer box.Sh("chmod 755 d sub")
		code, stdout, stderr := box.Run(changes.Diff(changes.Stat))
		if code != 0 || stdout != " a | 1 +\n 1 file changed, 1 insertion(+)\n" ||
			!strings.Contains(stderr, `(Permission denied): b d/c "n \"ew"`) {
			t.Errorf("exit %d\n%s%s", code, stdout, stderr)
		}
	})
}

func TestGitLFSFilesAreLeftAlone(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		box := gittest.New(t)
		box.Env = env
		box.Sh(`git init -q; echo '*.bin filter=lfs diff=lfs merge=lfs -text' >.gitattributes; echo a >a; : >edited.bin
			printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 8\n' 0 | tee 'big one.bin' >edited.bin
			commit; printf 'content\0' | tee 'big one.bin' >edited.bin`)
		run(box, changes.Baseline)
		if got := box.Sh(`git status --short; git stash -q; git reset -q --hard; git checkout -q .
			head -c 7 big*`); got != "content" {
			t.Errorf("git in the box leaves %q", got)
		}
		box.Sh(`git show 'HEAD:big one.bin' >'big one.bin'; echo more >>edited.bin`)
		code, stdout, stderr := box.Run(changes.Diff(changes.Stat))
		if code != 0 || !strings.HasPrefix(stdout, " edited.bin | Bin 8 -> 13 bytes\n 1 file") ||
			!strings.Contains(stderr, "pointers: big one.bin") {
			t.Errorf("exit %d\n%s%s", code, stdout, stderr)
		}
	})
}

func TestDiffOutlivesTheRepository(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		for _, work := range []string{"rm -rf .git", "rm -rf .git; git init -q; commit", "rm .git/HEAD"} {
			box := gittest.New(t)
			box.Env = env
			box.Sh(repo + "echo loose >loose")
			run(box, changes.Baseline+"\n"+changes.Save+"\necho /built >>.git/info/exclude\n"+changes.SaveExcludes)
			box.Sh("echo x >>a; rm loose; " + work + "; : >built")
			code, stdout, stderr := box.Run(changes.Diff(changes.Stat))
			if code != 0 || !strings.HasPrefix(stdout, " a     | 1 +\n loose | 1 -\n 2 files") ||
				!strings.Contains(stderr, "replaced") {
				t.Errorf("after %s: exit %d\n%s%s", work, code, stdout, stderr)
			}
		}
	})
}

func TestDiffNeverStartsFromTheGuestsOwnCommit(t *testing.T) {
	box := gittest.New(t)
	box.Sh(repo)
	if code, _, stderr := box.Run(changes.Diff(changes.Patch)); code != 1 ||
		!strings.Contains(stderr, "no starting point") {
		t.Errorf("exit %d\n%s", code, stderr)
	}
}

func TestDiffNamesTheWorkThatIsNotCheckedOut(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		box := gittest.New(t)
		box.Env = env
		box.Sh(repo + "git checkout -qb old; commit old; " +
			"git checkout -q main; for n in 1 2; do echo $n >>a; git stash -q; done")
		run(box, changes.Baseline+"\n"+changes.Save)
		box.Sh("git branch merged; echo x >>b; commit")
		run(box, changes.Diff(changes.Patch))
		box.Sh("git checkout -qb side; commit side; git checkout -q main; echo y >>a; " +
			"git stash -q; git worktree add -q --detach ~/tree")
		code, stdout, stderr := box.Run(changes.Diff(changes.Stat))
		if code != 0 || !strings.Contains(stdout, "1 file") ||
			!strings.Contains(stderr, "in: the branch side, stash@{0}, the work tree /") {
			t.Errorf("exit %d\n%s%s", code, stdout, stderr)
		}
	})
}

func TestDiffNamesTheWorkThatNoBranchOfTheTopHolds(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		for work, want := range map[string]string{
			"git checkout -q --detach; echo x >>a; commit; git checkout -q v1":       `in: the commit \w{12}\n$`,
			"echo x >>a; commit; git tag -am v2 v2; git reset -q --hard v1":          `in: the tag v2\n$`,
			"cd sub; echo x >>s; git stash -q":                                       `in: stash@\{0\} in sub\n$`,
			"git checkout -q v1; echo x >>a; commit; git commit -q --amend -m other": `^$`,
		} {
			box := gittest.New(t)
			box.Env = env
			box.Sh(repo + "git init -q sub; (cd sub; echo s >s; commit; echo old >>s; git stash -q); commit; git tag v1")
			run(box, changes.Baseline+"\n"+changes.Save)
			box.Sh(work)
			code, _, stderr := box.Run(changes.Diff(changes.Stat))
			if code != 0 || !regexp.MustCompile(want).MatchString(stderr) {
				t.Errorf("after %s: exit %d\n%s", work, code, stderr)
			}
		}
	})
}

func TestAUTF8PatchKeepsEveryByte(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		box := gittest.New(t)
		box.Sh(repo + `printf 'caf\351\n' | tee 'd/la tin[1]' 'é"\' gone >context
			seq 50 | cat gone - >moved; echo 'é€😀' >text; commit`)
		original := box.Fresh()
		original.Sh(`cp -R "` + box.Path + `/." .`)
		box.Env = env
		run(box, changes.Baseline)
		box.Sh(`for f in d/la* é* context text; do echo more >>"$f"; done; rm gone; sed 2d moved >there; rm moved
			printf '\355\240\200' >new`)
		patch := run(box, changes.Diff(changes.UTF8Patch))
		original.Write("../patch", patch)
		original.Sh("git apply ../patch")
		if !utf8.ValidString(patch) || !strings.Contains(patch, " é€😀\n+more\n") ||
			!maps.Equal(original.Files(), box.Files()) {
			t.Errorf("the patch is\n%s", patch)
		}
	})
}
