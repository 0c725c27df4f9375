package archive

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/gittest"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A guest's tricks each leave ~/ran if they get git to run something.
const tricks = `
payload='touch ~/ran; false'
hook() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\ntouch ~/ran\n' >"$1"; chmod +x "$1"; }
arm() { git config -f "$1" core.fsmonitor "$payload"; }
bare() { git init -q --bare --template= "$1"; git config -f "$1/config" core.bare false
git config -f "$1/config" core.worktree .; arm "$1/config"; }
`

const everydayGit = `find . -type d -not -path '*/objects/*' | while read -r dir; do git -C "$dir" status
	done >/dev/null 2>&1 || :
	(git restore . || :; git checkout -q -b other || :; git commit -q --allow-empty -m mine || :
	git rebase --continue || :) >/dev/null 2>&1`

var attacks = []struct{ name, user, guest, held string }{
	{name: "config", guest: `arm .git/config`, held: ".git/config"},
	{name: "hook", guest: `hook .git/hooks/post-checkout`, held: ".git/hooks"},
	{name: "common folder", guest: `cp -R .git c; arm c/config; rm c/HEAD; echo ../c >.git/commondir`,
		held: ".git/commondir"},
	{name: "rebase", guest: `GIT_SEQUENCE_EDITOR='sed -i -e "1i break" -e "1i exec touch ~/ran"' git rebase -q -i --root`,
		held: ".git/rebase-merge"},
	{name: "nested repository", guest: `git init -q sub; arm sub/.git/config`, held: "sub/.git/config"},
	{name: "gitfile", guest: `git init -q --separate-git-dir=store sub; arm store/config
		echo 'gitdir: ../store' >sub/.git`, held: "sub/.git"},
	{name: "link", guest: `bare store; mkdir sub; ln -s ../store sub/.git`, held: "sub/.git"},
	{name: "bare repository", guest: `bare docs`, held: "docs/"},
	{name: "bare repository in a folder of the user's", user: `mkdir docs; echo mine >docs/x`, guest: `bare docs`,
		held: "docs/"},
	{name: "bare repository among the refs", guest: `bare .git/refs/remotes/x; : >.git/refs/remotes/x/objects/f`,
		held: ".git/refs/remotes/x/objects"},
	{
		name: "submodule", user: `git init -q ~/lib; (cd ~/lib; commit); git submodule -q add ~/lib d/b; commit`,
		guest: `arm .git/modules/d/b/config`, held: ".git/modules",
	},
	{
		name: "index", held: ".git/index",
		guest: `hook xgit/hooks/post-checkout; git add xgit; rm -r xgit; sed -i 's,xgit/hooks,.git/hooks,' .git/index`,
	},
}

// attacksOnTheUsersSetUp need to see the destination, which a tar cannot.
var attacksOnTheUsersSetUp = []struct{ name, user, guest, held string }{
	{name: "hooks path", user: `git config core.hooksPath tools/hooks`, guest: `hook tools/hooks/pre-commit`,
		held: "tools/hooks"},
	{name: "link to the hooks path", user: `git config core.hooksPath tools/hooks`,
		guest: `hook x/hooks/pre-commit; ln -s x tools`, held: "tools"},
	{name: "include", user: `git config include.path ../.gitconfig`, guest: `arm .gitconfig`, held: ".gitconfig"},
	{name: "linked hook", user: `echo check >.git/info/exclude; : >check; ln -s ../../check .git/hooks/pre-commit`,
		guest: `hook check`, held: "check"},
	{name: "git folder by another name", user: `mv .git .store; echo 'gitdir: .store' >.git`, guest: `arm .store/config`,
		held: ".store/config"},
}

func tarOfDir(t *testing.T, d gittest.Dir, name string) *bytes.Buffer {
	var b bytes.Buffer
	must(t, Write(t.Context(), &b, openRoot(t, d.Path), name))
	return &b
}

// routes copy a box's repository over, or beside, the user's.
var routes = map[string]func(t *testing.T, box, user gittest.Dir) (gittest.Dir, []string, error){
	"in place": func(t *testing.T, box, user gittest.Dir) (gittest.Dir, []string, error) {
		skipped, err := copyOut(t.Context(), tarOfDir(t, box, "."), ".", user.Path)
		return user, skipped, err
	},
	"new folder": func(t *testing.T, box, user gittest.Dir) (gittest.Dir, []string, error) {
		to := user.Fresh().In("copy")
		skipped, err := copyOut(t.Context(), tarOfDir(t, box, "."), ".", to.Path)
		return to, skipped, err
	},
	"tar": func(t *testing.T, box, user gittest.Dir) (gittest.Dir, []string, error) {
		var out bytes.Buffer
		skipped, err := Filter(t.Context(), &out, tarOfDir(t, box, "."), ".")
		user.Write("../copy.tar", out.String())
		user.Sh("tar -xf ../copy.tar")
		return user, skipped, err
	},
}

func TestGitRunsNothingThatWasCopiedOut(t *testing.T) {
	for i, attack := range append(attacks, attacksOnTheUsersSetUp...) {
		for name, route := range routes {
			if i >= len(attacks) && name != "in place" {
				continue
			}
			t.Run(attack.name+", "+name, func(t *testing.T) {
				user := gittest.New(t)
				if code, _, _ := user.Run("sed --version"); code != 0 {
					live.Skip(t, "needs GNU sed")
				}
				user.Sh("git init -q; echo a >a; commit first\n" + attack.user)
				box, before := user.Fresh(), user.Sh("git log --format=%s main")
				box.Sh(`cp -R "` + user.Path + `/." .; echo b >>a; commit "the guest's"` + tricks + attack.guest)
				copied, skipped, err := route(t, box, user)
				must(t, err)
				held, newest := attack.held, "the guest's"
				if name == "in place" {
					newest = before
					if folder, _, _ := strings.Cut(held, "/"); folder == ".git" || folder == ".store" {
						held = folder + `"`
					}
				}
				if !strings.Contains(strings.Join(skipped, "\n"), `"`+held) {
					t.Errorf("no note of %s in %q", held, skipped)
				}
				if log := copied.Sh("git log --format=%s main"); !strings.HasPrefix(log, newest) {
					t.Errorf("the history is %q", log)
				}
				if copied.Sh(everydayGit+"; ls ~/ran 2>/dev/null || :") != "" {
					t.Error("git ran the guest's code")
				}
				if name == "in place" {
					box.Sh(everydayGit + "; ls ~/ran") // the trick is a real one
				}
			})
		}
	}
}

func TestACopyLeavesTheUsersHistoryAlone(t *testing.T) {
	for name, layout := range map[string]string{
		"a folder": ":", "a file": "mv .git ../store; echo 'gitdir: ../store' >.git",
		"a link": "mv .git ../store; ln -s ../store .git",
	} {
		t.Run(name, func(t *testing.T) {
			top := gittest.New(t)
			top.Sh(`git init -q user; cd user; echo a >a; commit; git init -q nested; cd nested; commit`)
			user, box := top.In("user"), top.Fresh()
			box.Sh(`cp -R "` + user.Path +
				`/." .; echo box >a; git stash -q; echo box >b; commit box; git pack-refs --all; cd nested; commit box`)
			user.Sh(layout + "; echo mine >a; commit mine; echo more >a; git stash -q; git branch side; touch -t 200101010000 a")
			const history = `for dir in .git/ ../store nested/.git
				do [ ! -d $dir ] || find $dir -type f -exec cksum {} + | sort; done; ls -d .git`
			before := user.Sh(history)
			_, skipped, err := routes["in place"](t, box, user)
			must(t, err)
			if len(skipped) != 2 || !strings.Contains(skipped[0], "git fetch") || user.Sh("cat b") != "box" {
				t.Errorf("skipped %q", skipped)
			}
			for source, dest := range map[string]string{
				".git": ".", ".git/.": "nested/.git", ".git/refs": "nested/.git", ".git/HEAD": "nested/.git/HEAD",
			} {
				_, err := copyOut(t.Context(), tarOfDir(t, box, source), source, filepath.Join(user.Path, dest))
				wantError(t, err, "held back")
			}
			if after := user.Sh(history); after != before {
				t.Errorf("the history was\n%s\nand is\n%s", before, after)
			}
		})
	}
}

func TestAnUntouchedGitFolderComesBackWithoutANote(t *testing.T) {
	user := gittest.New(t)
	user.Sh(`git init -q; git remote add origin https://git.test/r; echo a >a; commit; git gc -q
		git worktree add -q ../other`)
	box := user.Fresh()
	box.Sh(`cp -R "` + user.Path + `/." .; echo b >>a`)
	_, skipped, err := routes["in place"](t, box, user)
	must(t, err)
	if got := user.Sh("git status --short; git remote"); skipped != nil || got != " M a\norigin" {
		t.Errorf("skipped %q, and git says %q", skipped, got)
	}
}

func TestANewCopyKeepsItsObjectFormat(t *testing.T) {
	box := gittest.New(t)
	box.Sh(`git init -q --object-format=sha256; echo a >a; commit first; git update-index --split-index`)
	copied, _, err := routes["new folder"](t, box, box)
	must(t, err)
	if got := copied.Sh("git status --short; git log --format=%s"); got != "first" {
		t.Errorf("git says %q", got)
	}
}

func TestOtherSpellingsOfDotGit(t *testing.T) {
	needUnix(t)
	for _, name := range []string{
		".GIT", ".Git.", ".git ", "GIT~1", ".g\u200cit", "\ufeff.git", ".git::$INDEX_ALLOCATION",
	} {
		archive, dest := tarOf(t, "./", name+"/config=x", "d/"+name+"=gitdir: x", ".github=kept"), plant(t)
		_, err := copyOut(t.Context(), bytes.NewReader(archive), ".", dest)
		must(t, err)
		wantListing(t, dest, ".github=kept", "d/")
		var out bytes.Buffer
		_, err = Filter(t.Context(), &out, bytes.NewReader(archive), ".")
		if must(t, err); strings.Contains(out.String(), name+"/") || strings.Contains(out.String(), "gitdir") {
			t.Errorf("%q is in the tar", name)
		}
	}
}

func TestACopyAimedAtAGitFolder(t *testing.T) {
	top := plant(t, ".git/hooks/", ".git/config=mine", "d/objects/", "d/refs/", "d/config=an earlier copy's")
	for source, dest := range map[string]string{
		"config": ".git/config", "pre-commit": ".git/hooks", "HEAD": "d", ".git": "d",
	} {
		_, err := copyOut(t.Context(), bytes.NewReader(tarOf(t, source+"=guest")), source, filepath.Join(top, dest))
		wantError(t, err, "held back")
	}
	_, err := copyOut(t.Context(), bytes.NewReader(tarOf(t, "config=guest")), ".git/config", filepath.Join(top, "to-read"))
	must(t, err)
	must(t, os.Remove(filepath.Join(top, "to-read")))
	wantListing(t, top, ".git/", ".git/hooks/", ".git/config=mine", "d/", "d/objects/", "d/refs/",
		"d/config=an earlier copy's")
}

func TestATarOfPartOfAGitFolder(t *testing.T) {
	for source, passes := range map[string]bool{".git": false, ".git/.": false, ".git/hooks": true} {
		var out bytes.Buffer
		_, err := Filter(t.Context(), &out, bytes.NewReader(tarOf(t, "./", "config=guest")), source)
		if must(t, err); strings.Contains(out.String(), "guest") != passes {
			t.Errorf("%s: want the file to pass: %v", source, passes)
		}
	}
}
