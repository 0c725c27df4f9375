package source_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

func tryOpen(d gittest.Dir) (*source.Folder, error) {
	src, err := source.Parse(d.Path)
	gittest.Check(d.T, err)
	return source.OpenFolder(d.T.Context(), os.Environ(), src)
}

func open(d gittest.Dir) *source.Folder {
	d.T.Helper()
	f, err := tryOpen(d)
	gittest.Check(d.T, err)
	d.T.Cleanup(func() { f.Close() })
	return f
}

func paths(tree stack.Tree) []string {
	var all []string
	for _, e := range tree.Entries() {
		all = append(all, e.Path)
	}
	return all
}

func wantPaths(t *testing.T, tree stack.Tree, want ...string) {
	t.Helper()
	if got := paths(tree); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func wantNote(t *testing.T, notes []string, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(notes, "\n"), part) {
		t.Errorf("no %q in the notes %q", part, notes)
	}
}

// unpack does with a folder what a create does, up to the baseline.
func unpack(d gittest.Dir, f *source.Folder) (box gittest.Dir, archive string) {
	d.T.Helper()
	var buffer bytes.Buffer
	gittest.Check(d.T, f.WriteTar(d.T.Context(), &buffer))
	box = d.Fresh()
	box.Write("../archive.tar", buffer.String())
	box.Sh("tar -xof ../archive.tar")
	return box, buffer.String()
}

func pick(r *rand.Rand, from ...string) string { return from[r.IntN(len(from))] }

func randomRules(r *rand.Rand) string {
	var rules string
	for range r.IntN(6) {
		rules += pick(r, "", "", "!") + pick(r, "", "", "/", "**/")
		for i := range 1 + r.IntN(2) {
			rules += strings.Repeat("/", i) +
				pick(r, "a", "b", "ab", "*", "**", "a*", "*b", "?", "[a-b]", "[!a]*", `\a`, "*.c", "[[:upper:]]", "c d")
		}
		rules += pick(r, "", "", "/", "/**", " ") + pick(r, "\n", "\r\n")
	}
	return rules
}

func randomTree(r *rand.Rand, d gittest.Dir, dir string, depth int) {
	d.Write(dir+".gitignore", randomRules(r))
	for _, name := range []string{"a", "b", "ab", "x.c", "Q", "c d"} {
		if n := r.IntN(3); n == 0 && depth > 0 {
			randomTree(r, d, dir+name+"/", depth-1)
		} else if n > 0 {
			d.Write(dir+name, name)
		}
	}
}

func TestFolderListsWhatGitDoes(t *testing.T) {
	home := gittest.New(t)
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		d := home.Fresh()
		randomTree(r, d, "", 3)
		randomTree(r, d, "part/", 2)
		d.Write(".git/info/exclude", randomRules(r))
		gittest.Check(t, os.MkdirAll(os.Getenv("XDG_CONFIG_HOME")+"/git", 0o755))
		gittest.Check(t, os.WriteFile(os.Getenv("XDG_CONFIG_HOME")+"/git/ignore", []byte(randomRules(r)), 0o644))
		d.Sh("git init -q; git config core.ignorecase " + pick(r, "true", "false") +
			"; git add -f part/.gitignore; git add -f '*" + pick(r, "a/b", "b/a", "/x.c") + "' 2>/dev/null || :")
		for _, dir := range []gittest.Dir{d, d.In("part")} {
			want := strings.Split(dir.Sh("git ls-files --cached --others --exclude-standard"), "\n")
			slices.Sort(want)
			if got := paths(open(dir)); !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s:\ngot  %q\nwant %q\n%s", seed, dir.Path, got, want,
					d.Sh("grep -r '' --include=.gitignore --include=exclude . ~"))
			}
		}
	}
}

func TestUsersExcludesAreReadAndTheFoldersAreNot(t *testing.T) {
	d := gittest.New(t)
	d.Sh(`echo mine >~/excludes; echo theirs >~/other
		printf '[include]\npath = more\n' >~/.gitconfig; printf '[core]\nexcludesFile = ~/excludes\n' >~/more
		git init -q; git config core.excludesFile ~/other; touch mine theirs`)
	f := open(d)
	wantPaths(t, f, "theirs")
	wantNote(t, f.Notes(), "core.excludesFile")
}

func TestExcludesBehindIncludeIf(t *testing.T) {
	for condition, want := range map[string][]string{
		"$(pwd -P)/": {"code"}, "${PWD##*/}/.git": {"code"}, "~/other/": {"code", "secret"},
	} {
		d := gittest.New(t)
		d.Sh(`echo secret >~/excludes; printf '[core]\nexcludesFile = ~/excludes\n' >~/more
			printf '[includeIf "gitdir:%s"]\npath = more\n' "` + condition + `" >~/.gitconfig; git init -q; touch code secret`)
		wantPaths(t, open(d), want...)
	}
}

func TestIgnoreFileEncodings(t *testing.T) {
	d := gittest.New(t)
	for _, rules := range []string{"\xef\xbb\xbf.env\r\n", "\xff\xfe.\x00e\x00n\x00v\x00\r\x00\n\x00"} {
		d.Write(".gitignore", rules)
		d.Write(".env", "")
		wantPaths(t, open(d), ".gitignore")
	}
	d.Write(".gitignore", ".env\r\r\n")
	wantPaths(t, open(d), ".env", ".gitignore")
}

func TestWhoseRulesHoldInANestedRepository(t *testing.T) {
	d := gittest.New(t)
	d.Sh(`git init -q; echo .env >.gitignore; mkdir shared; touch shared/a shared/.env; commit
		git init -q shared; git init -q own; touch own/.env`)
	wantPaths(t, open(d), ".gitignore", "own/.env", "shared/a")
}

func TestPartOfACheckout(t *testing.T) {
	d := gittest.New(t)
	d.Sh(`git init -q; printf '*.log\nscratch/\n' >.gitignore; mkdir part scratch
		touch part/a part/x.log part/kept.log scratch/x.log; git add -f part/kept.log`)
	// A folder that the checkout ignores as a whole is no part of it.
	wantPaths(t, open(d.In("scratch")), "x.log")

	box, _ := unpack(d, open(d.In("part")))
	if got := box.Sh(changes.Baseline + "\ntouch new.log; git status --short; git ls-files"); got != "a\nkept.log" {
		t.Errorf("git in the box says %q", got)
	}
}

func TestGitWorksInTheCopyWithoutConfigOrHooks(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		d := gittest.New(t)
		d.Sh(`export GIT_DEFAULT_HASH=` + format + `
			git init -q ~/lib; (cd ~/lib; echo l >l; echo '*.o' >.gitignore; commit lib)
			git init -q; echo a >a; echo .env >.gitignore; git submodule -q add ~/lib sub; commit first; git gc -q
			git init -q nested; (cd nested; commit nested); echo edit >>a; echo LEAK >.env; echo LEAK >sub/x.o
			for dir in .git .git/modules/sub nested/.git; do
				git config -f $dir/config alias.x LEAK; echo LEAK >$dir/hooks/pre-commit; echo LEAK >$dir/FETCH_HEAD
			done`)
		f := open(d)
		if want := d.Sh("git rev-parse HEAD"); f.Commit() != want {
			t.Errorf("the commit is %q, want %q", f.Commit(), want)
		}
		box, archive := unpack(d, f)
		if strings.Contains(archive, "LEAK") {
			t.Error("config, a hook or an ignored file travelled")
		}
		const look = `git fsck 2>/dev/null; git status --short; git submodule status; for d in . sub nested
			do git -C $d log --format=%s; done`
		if got, want := box.Sh(changes.Baseline+"\n"+look), d.Sh(look); got != want {
			t.Errorf("%s: got:\n%s\nwant:\n%s", format, got, want)
		}
	}
}

func TestALinkedWorkTreeAndASubmoduleBringTheirHistory(t *testing.T) {
	d := gittest.New(t)
	d.Sh(`git init -q ~/lib; (cd ~/lib; echo l >l; commit lib; git tag v1.2.0)
		git init -q; echo a >a; git submodule -q add ~/lib sub; commit first; git tag v3.4.0; git gc -q
		git worktree add -q ../linked; echo b >b; commit later; git config alias.x LEAK; echo local >.git/info/exclude
		cd ../linked; git submodule -q update --init; echo LEAK >local; echo new >staged; git add staged`)
	const look = `git fsck 2>/dev/null; git describe --tags; git branch --show-current; git status --short
		git submodule status`
	for _, dir := range []string{"../linked", "../linked/sub", "sub"} {
		from := d.In(dir)
		f := open(from)
		box, archive := unpack(d, f)
		if got, want := box.Sh(changes.Baseline+"\n"+look), from.Sh(look); got != want || strings.Contains(archive, "LEAK") {
			t.Errorf("%s: got:\n%s\nwant:\n%s", dir, got, want)
		}
		if want := from.Sh("git rev-parse HEAD"); f.Commit() != want || len(f.Notes()) > 0 {
			t.Errorf("%s: the commit is %q, want %q; notes: %q", dir, f.Commit(), want, f.Notes())
		}
	}
}

func TestTimesKeepTheirOrderWithinASecond(t *testing.T) {
	d := gittest.New(t)
	for i, name := range []string{"input", "output"} {
		d.Write(name, "")
		at := time.Unix(1e9, int64(i+1)*1e8)
		gittest.Check(t, os.Chtimes(filepath.Join(d.Path, name), at, at))
	}
	box, _ := unpack(d, open(d))
	if got := box.Sh("find output -newer input"); got != "output" {
		t.Error("the output is no longer newer than its input")
	}
}

func TestHistoryElsewhereIsNotFollowed(t *testing.T) {
	for name, script := range map[string]string{
		"another's work tree": `git worktree add -q ../other; cp -R ../other ../copy`,
		"another's submodule": `git config core.worktree "$PWD"; mkdir ../copy; cp a ../copy
			echo "gitdir: $PWD/.git" >../copy/.git`,
		"a claim of its own": `mkdir -p ../copy ../worktrees/w; cp a ../copy; ln -s "$PWD"/.git/* ..; cd ../worktrees/w
			echo "gitdir: $PWD" >../../copy/.git; echo ../../copy/.git >gitdir; cp ../../HEAD .`,
		"relative file": `mkdir ../copy; cp a ../copy; echo "gitdir: ../$(basename "$PWD")/.git" >../copy/.git`,
		"link":          `mkdir ../copy; cp a ../copy; ln -s "$PWD/.git" ../copy/.git`,
		"through link":  `mkdir ../copy; cp a ../copy; ln -s "$PWD" ../copy/l; echo 'gitdir: l/.git' >../copy/.git`,
		"objects link":  `cp -R . ../copy; rm -rf ../copy/.git/objects; ln -s "$PWD/.git/objects" ../copy/.git/objects`,
		"alternates":    `git clone -q --shared . ../copy`,
		"damaged index": `cp -R . ../copy; echo junk >../copy/.git/index`,
		"FIFO":          `mkdir ../copy; cp a ../copy; mkfifo ../copy/.git`,
	} {
		t.Run(name, func(t *testing.T) {
			d := gittest.New(t)
			d.Sh("git init -q; echo a >a; commit elsewhere\n" + script)
			f := open(d.In("../copy"))
			wantNote(t, f.Notes(), `".git" was not copied`)
			box, _ := unpack(d, f)
			if got := box.Sh(changes.Baseline + "\ngit log --format=%s; git show HEAD:a"); got != "Start of the sandbox\na" ||
				f.Commit() != "" {
				t.Errorf("git in the box says %q, and the commit is %q", got, f.Commit())
			}
		})
	}
}

func TestLinksSpecialFilesAndOddNames(t *testing.T) {
	d := gittest.New(t)
	d.Sh(`echo LEAK >../outside; echo '*' >../rules; ln -s ../outside up; ln -s / root; ln -s loop loop
		ln -s ../rules .gitignore; mkdir d empty; mkfifo fifo d/.gitignore; echo x >d/run; chmod 4555 d/run`)
	for _, name := range []string{"-rf", "a\nb", `a\b`, " ", "*", strings.Repeat("long/", 60) + "x"} {
		d.Write(name, name)
	}
	if runtime.GOOS == "linux" {
		d.Write("\xff\xfe", "not UTF-8")
	}
	f := open(d)
	wantNote(t, f.Notes(), "left out 2 ")
	box, archive := unpack(d, f)
	if got, want := box.Files(), d.Files(); !maps.Equal(got, want) || strings.Contains(archive, "LEAK") {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	box.Sh("test -d empty")
	for r := tar.NewReader(strings.NewReader(archive)); ; {
		h, err := r.Next()
		if err != nil {
			break
		}
		if h.Uid != 1000 || h.Gid != 1000 || !slices.Contains([]int64{0o644, 0o755, 0o777}, h.Mode) {
			t.Errorf("%q has the owner %d:%d and the mode %o", h.Name, h.Uid, h.Gid, h.Mode)
		}
	}

	files, err := f.Read(t.Context(), []string{"up", "d/run"})
	if err != nil || !files[0].Link || string(files[0].Data) != "../outside" || !files[1].Executable {
		t.Errorf("got %+v, %v", files, err)
	}
	if _, err := f.Read(t.Context(), []string{"../outside"}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading outside gives %v", err)
	}
}

func TestFilesThatChangeAfterTheListing(t *testing.T) {
	d := gittest.New(t)
	d.Sh(`echo LEAK >.env; echo .env >.gitignore; mkdir d e ../out; echo LEAK >../out/f
		for f in gone grown shrunk fifo link d/f e/f; do echo before >$f; done`)
	f := open(d)
	d.Sh(`rm -r gone fifo link d e; echo after >>grown; : >shrunk; mkfifo fifo d; ln -s .env link`)
	box, archive := unpack(d, f)
	if got := box.Sh("ls; cat grown shrunk"); got != "d\ne\ngrown\nshrunk\nbefore\nafter" ||
		strings.Contains(archive, "LEAK") {
		t.Errorf("the box has %q", got)
	}

	d.Sh("ln -s ../out e")
	var buffer bytes.Buffer
	if err := f.WriteTar(t.Context(), &buffer); err == nil || strings.Contains(buffer.String(), "LEAK") {
		t.Errorf("a folder that became a link to the outside gives %v", err)
	}
}

type writerFunc func()

func (w writerFunc) Write(p []byte) (int, error) { w(); return len(p), nil }

func TestLargeFileThatChangesSizeWhileRead(t *testing.T) {
	for size, want := range map[int64]string{0: `"big": it shrank`, 5 << 20: `"big": it grew`} {
		d := gittest.New(t)
		d.Write("big", strings.Repeat("x", 4<<20))
		resize := func() { gittest.Check(t, os.Truncate(d.In("big").Path, size)) }
		if err := open(d).WriteTar(t.Context(), writerFunc(resize)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// The mark spares the baseline its reading, so a wrong one would corrupt a diff.
func TestExactMark(t *testing.T) {
	const repo = `git init -q; echo a >a; ln -s a l; commit; `
	for script, want := range map[string]bool{
		repo:                               true,
		repo + `echo b >b; git add b`:      true,
		`echo a >a`:                        true,
		repo + `echo b >a`:                 false,
		repo + `chmod +x a`:                false,
		repo + `rm a`:                      false,
		repo + `rm a; echo a >b`:           false,
		repo + `: >b; git add -N b`:        false,
		repo + `git init -q n`:             false,
		`echo '* text' >.gitattributes`:    false,
		`git init -q n; echo a >n/a; : >a`: false,
	} {
		d := gittest.New(t)
		d.Sh(script)
		box, archive := unpack(d, open(d))
		if got := strings.Contains(archive, "ca-sandbox-exact"); got != want {
			t.Errorf("%s: marked is %v", script, got)
		}
		if patch := box.Sh(changes.Baseline + "\n" + changes.Diff(changes.Patch)); patch != "" {
			t.Errorf("%s: a new box has changes:\n%s", script, patch)
		}
	}
}

func TestFolderRefusals(t *testing.T) {
	d := gittest.New(t)
	wantError := func(d gittest.Dir, part string) {
		t.Helper()
		if _, err := tryOpen(d); err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want %q, got %v", part, err)
		}
	}
	d.Sh("git init -q --bare ../bare")
	wantError(d.In("../bare"), "bare repository")

	d.Write("sparse", "")
	gittest.Check(t, os.Truncate(filepath.Join(d.Path, "sparse"), 11<<30))
	wantError(d, "limit of 10 GiB")

	d.Write(".gitignore", "sparse")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := open(d).WriteTar(ctx, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancel gives %v", err)
	}

	gittest.Check(t, os.Truncate(filepath.Join(d.Path, ".gitignore"), 5<<20))
	wantError(d, `".gitignore" is larger than the limit`)
}

func TestAPartialCloneSaysWhatItLacks(t *testing.T) {
	d := gittest.New(t)
	d.Sh(`git init -q; git config uploadpack.allowFilter true; echo 1 >a; commit one; echo 2 >a; commit two
		GIT_NO_LAZY_FETCH=0 git clone -q --filter=blob:none "file://$PWD" ../partial`)
	f := open(d.In("../partial"))
	wantNote(t, f.Notes(), "partial clone")
	box, _ := unpack(d, f)
	box.Sh(changes.Baseline + "\necho 3 >>a; commit three")
	if got := box.Sh("git log --format=%s; git status --short"); got != "three\ntwo\none" {
		t.Errorf("git in the box says %q", got)
	}
}

// allocated is all the memory that fn asks for, which bounds its peak.
func allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestHostileFoldersTakeLittleMemory(t *testing.T) {
	const sparseIndex = `git init -q; touch a; commit; dd of=.git/index bs=1048576 seek=500 count=0 2>/dev/null`
	for name, c := range map[string]struct{ script, want string }{
		"nested ignore files": {`yes a | head -c 4194304 >rules; for _ in 1 2 3 4; do ln rules .gitignore; mkdir d
			mv rules d; cd d; done`, "1 MiB of patterns"},
		"nested repositories": {`yes a/b | head -c 400000 >~/rules; for _ in 1 2 3 4; do git init -q
			cp ~/rules .git/info/exclude; mkdir d; cd d; done`, "1 MiB of patterns"},
		"slow patterns": {`a=$(printf %0100d 0); yes "*${a}x" | head -n 9000 >.gitignore; for i in 1 2 3 4 5 6
			do touch $a$a$i; done`, "too long to match"},
		"a sparse index": {sparseIndex, "the index is damaged"},
		"endless entries": {`git init -q; printf 'DIRC\0\0\0\2\0\177\0\0' >~/index; ` + sparseIndex +
			`; dd if=$HOME/index of=.git/index conv=notrunc 2>/dev/null`, "the index is damaged"},
		"a long section": {`git init -q; { printf '[%0400000d]\n' 0; yes a | head -n 100000; } >.git/config; : >.git/index`,
			"the index is damaged"},
		"a huge manifest": {`dd of=package.json bs=1048576 seek=300 count=0 2>/dev/null`, "limit of 96 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			d := gittest.New(t)
			d.Sh(c.script)
			var said string
			used := allocated(func() {
				f, err := tryOpen(d)
				if err == nil {
					defer f.Close()
					said = strings.Join(f.Notes(), "\n")
					_, err = f.Read(t.Context(), paths(f))
				}
				said += fmt.Sprint(err)
			})
			if used > 256<<20 || !strings.Contains(said, c.want) {
				t.Errorf("took %d MiB, and said %.500q", used>>20, said)
			}
		})
	}
}
