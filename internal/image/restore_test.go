package image

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

func TestRestoreFillsAFolderThatTheRepositoryHasToo(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		d := gittest.New(t)
		d.Sh(`mkdir -p deps/packed deps/repo/loose/in repo/loose/in repo/packed/in empty
			for name in a b c; do echo installed >deps/repo/loose/in/$name; done
			ln -s absent deps/repo/loose/link
			tar -cf deps/packed/2.tar --sort=name -C deps/repo/loose .
			tar -cf deps/home.tar -C empty .
			printf './loose\n./packed\n' >deps/added
			echo own | tee repo/loose/in/b >repo/packed/in/b`)
		repo := d.In("repo")
		repo.Env = env
		repo.Sh(strings.ReplaceAll(restoreScript, "/deps/", "../deps/"))
		for _, folder := range []string{"loose", "packed"} {
			if got := repo.In(folder).Sh("cat in/a in/b in/c; readlink link"); got != "installed\nown\ninstalled\nabsent" {
				t.Errorf("%s has:\n%s", folder, got)
			}
		}
		if left := d.Sh(`ls -A "$HOME"`); left != ".ca-sandbox" {
			t.Errorf("HOME has %s", left)
		}
	})
}

func TestRestoreHidesFromGitOnlyWhatTheInstallAdded(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		d := gittest.New(t)
		d.Sh(`mkdir -p deps/packed made/cache made/unplugged/node_modules made/target empty; git init -q repo
			touch 'made/cache/a [1].zip' made/unplugged/node_modules/a made/target/CACHEDIR.TAG
			tar -cf deps/packed/1.tar -C made .; tar -cf deps/home.tar -C empty .; echo ./.yarn >deps/added`)
		repo := d.In("repo")
		repo.Env = env
		restore := strings.ReplaceAll(restoreScript, "/deps/", "../deps/")
		repo.Sh(restore)
		repo.Sh("cd .yarn; touch mine cache/mine unplugged/node_modules/later target/later")
		d.Sh("touch made/mine made/cache/b.zip; tar -cf deps/packed/1.tar -C made .")
		repo.Sh(restore) // as a sync does
		if got := repo.Sh("git ls-files --others --exclude-standard"); got != ".yarn/cache/mine\n.yarn/mine" {
			t.Errorf("git sees:\n%s", got)
		}
	})
}

func TestRestoreSparesEditedSettings(t *testing.T) {
	gittest.EachShell(t, func(t *testing.T, env []string) {
		d := gittest.New(t)
		d.Sh("mkdir -p deps repo home/.config/pnpm home/.npm/store/deep; : >deps/added")
		const files = " .npmrc .mavenrc .config/pnpm/rc .npm/store/deep/a"
		repo := d.In("repo")
		repo.Env = env
		for _, version := range []string{"1", "2", "3"} {
			d.Sh("cd home; echo " + version + " | tee" + files + "; tar -cf ../deps/home.tar .")
			repo.Sh(strings.ReplaceAll(restoreScript, "/deps/", "../deps/"))
			if version == "1" {
				d.Sh("cd; echo mine | tee .npmrc .config/pnpm/rc .npm/store/deep/a '*'")
			}
		}
		if got := d.Sh("cd; cat" + files); got != "mine\n3\nmine\n3" {
			t.Errorf("HOME has:\n%s", got)
		}
	})
}
