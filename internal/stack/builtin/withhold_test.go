package builtin_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func TestWhatDecidesNoInstallIsNoInput(t *testing.T) {
	const (
		node = `{"name": "app", "version": "VERSION", "description": "TEXT", ` +
			`"exports": "./TEXT.js", "dependencies": {"a": "1"}`
		npm    = "{\n\"name\": \"app\",\n\"version\": \"VERSION\",\n\"packages\": {\"\": {\n\"version\": \"VERSION\"\n}}}"
		python = "[project]\nname = 'app'\nversion = 'VERSION'\ndescription = '''\nTEXT'''\ndependencies = ['a']\n" +
			"[project.scripts]\na = 'TEXT'\n[tool.ruff.lint]\nselect = ['TEXT']\n"
		crate  = "[package]\nname = 'app'\nversion = 'VERSION'\ndescription = 'TEXT'\n[dependencies]\na = '1'"
		locked = "[[package]]\nname = \"app\"\nversion = \"VERSION\"\n"
	)
	for _, c := range []struct {
		needsVersion bool
		tree         plantest.Files
	}{
		{false, plantest.Files{"package.json": node + "}"}},
		{false, plantest.Files{"package.json": node + "}", "package-lock.json": npm}},
		{true, plantest.Files{"package.json": node + `, "devDependencies": {"self": "file:."}}`}},
		{true, plantest.Files{
			"package.json": node + `, "workspaces": ["m"]}`, "m/package.json": `{"peerDependencies": {"app": "1"}}`,
		}},
		{false, plantest.Files{"pyproject.toml": python}},
		{false, plantest.Files{"pyproject.toml": python, "uv.lock": locked}},
		{true, plantest.Files{"pyproject.toml": python, "uv.lock": locked + `dependencies = [{ name = "app" }]`}},
		{true, plantest.Files{"pyproject.toml": python + "[tool.uv]\npackage = true"}},
		{false, plantest.Files{"pyproject.toml": python, "poetry.lock": ""}},
		{true, plantest.Files{"pyproject.toml": python, "poetry.lock": "[package.dependencies]\nApp = '>1'"}},
		{false, plantest.Files{"Cargo.toml": crate, "Cargo.lock": locked}},
		{true, plantest.Files{"Cargo.toml": crate}},
	} {
		var seen string
		for _, input := range plantest.Plan(t, c.tree).Inputs {
			if !input.IsOurScript() {
				seen += string(input.Data)
			}
		}
		if strings.Contains(seen, "TEXT") || strings.Contains(seen, "VERSION") != c.needsVersion {
			t.Errorf("%v: the installer sees:\n%s", c.tree, seen)
		}
	}
}

// A manager edits the trimmed manifest. The user must get the same edit of the whole one.
func TestAnEditOfATrimmedManifestLosesNothing(t *testing.T) {
	keys := stack.Keys{"p.version": `version = "0"`}.Add("p", "text urls").Add("tool", "idle")
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		tables := [][]string{
			{
				"[p]\n", "name = 'a' # why\n", "version = '1'\n",
				"text = '''\n[not]\n'''\n\n", "urls.a = 'u'\n", "needs = [\n 'x',\n]\n",
			},
			{"[tool.idle]\n", "a = 1\n"}, {"[[bin]]\n", "name = 'b'\n"}, {"[[bin]]\n", "name = 'c'\n"},
			{"[dev]\n", "old = 1\n", "kept = 1\n\n"},
		}
		random.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
		whole := "# top\n"
		for _, table := range tables {
			random.Shuffle(len(table)-1, func(i, j int) { table[i+1], table[j+1] = table[j+1], table[i+1] })
			whole += strings.Join(table, "")
		}
		edit := strings.NewReplacer(" 'x',\n", " 'x',\n 'y',\n", "old = 1\n", "", "kept = 1\n", "kept = 1\nnew = 1\n").Replace
		trimmed := string(keys.Trim([]byte(whole)))
		if strings.Contains(trimmed, "'1'") || strings.Contains(trimmed, "[not]") || strings.Contains(trimmed, "idle") {
			t.Fatalf("got:\n%s", trimmed)
		}
		const table = "[more]\nb = 1\n"
		got := string(keys.Restore([]byte(whole), []byte(edit(trimmed)+table)))
		if before, after, _ := strings.Cut(got, table); before+after != edit(whole) || after != "" && after[0] != '[' {
			t.Fatalf("got:\n%s\nfrom:\n%s", got, whole)
		}
	}
}

func TestALockfileGetsItsVersionBack(t *testing.T) {
	entry := func(name, version string) string {
		return fmt.Sprintf("[[package]]\nname = %q\nversion = %q\n", name, version)
	}
	whole := []byte(entry("app", "2.1"))
	own := stack.OwnLockedVersion(whole, "app")
	made := entry("added", stack.NoVersion) + string(own.Trim(whole))
	plantest.WantEqual(t, string(own.Restore(whole, []byte(made))), entry("added", stack.NoVersion)+entry("app", "2.1"))
}
