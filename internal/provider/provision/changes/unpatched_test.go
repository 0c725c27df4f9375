package changes_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

func TestUnpatchedFindsTheWorkThatAPatchLeavesOut(t *testing.T) { gittest.EachShell(t, testUnpatched) }

func testUnpatched(t *testing.T, env []string) {
	const before = `git init -q --template=; printf 'out/\n.env*\n__pycache__\n.pytest_cache\n' >.gitignore; echo a >a
		git add -A
		mkdir -p out/deep node_modules/x sub; echo old >out/deep/old; echo old >node_modules/x/index.js
		(cd sub; git init -q; echo tmp/ >.gitignore)
		`
	// Dates in the past spare the test a wait for the clock to tick.
	const age = `
		find . "$HOME" -exec touch -h -t 202001010000 {} +
		touch -t 202101010000 "$HOME/.ca-sandbox/baseline/exclude"`
	for work, want := range map[string]string{
		`cat a out/deep/old >/dev/null; git status >/dev/null`:                                     "",
		`mkdir __pycache__ .pytest_cache "$HOME/.cache"; : >__pycache__/a.pyc; : >.pytest_cache/b`: "",

		`echo new >out/deep/old`:           "./out/deep/old\n",
		`cp -p a out/deep/copy`:            "./out/deep\n",
		`: >'.env "x"'`:                    "./.env \"x\"\n",
		`echo x >>node_modules/x/index.js`: "./node_modules/x/index.js\n",
		`mkdir sub/tmp; : >sub/tmp/a`:      "./sub/tmp/\n",
		`mkdir "$HOME/notes"`:              "~/notes\n",
		`: >"$HOME/.bashrc"`:               "~/.bashrc\n",

		`rm -r out node_modules "$HOME/.ca-sandbox"; : >.env; touch -t 201901010000 .env`: "./.env\n",

		`touch -t 202006010000 out/deep/old; ` + changes.Backdate: "./out/deep/old\n",
	} {
		box := gittest.New(t)
		run(box, before+changes.Baseline+"\n"+changes.Save+"\n"+changes.SaveExcludes+age+"\n"+work)
		box.Env = env
		if got := run(box, "("+changes.Unpatched+`) | sed "s|^$HOME|~|"`); got != want {
			t.Errorf("after %s it printed %q, want %q", work, got, want)
		}
	}
}
