package builtin_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

var everyStack = plantest.Files{
	".nvmrc":             "20\n",
	"package.json":       "{\n\"workspaces\": [\"web/*\"],\n\"dependencies\": {\"a\": \"1\"}\n}\n",
	"package-lock.json":  "{}\n",
	"web/a/package.json": "{\"bin\": \"cli.js\"}\n",
	"requirements.txt":   "-r more.txt\na==1 \\\n  --hash=sha256:00\n",
	"more.txt":           "b\n",
	"pyproject.toml":     "[project]\nname = \"app\"\ndependencies = [\"c\"]\n",
	"setup.py":           "setup(install_requires=['d'])\n",
	"Pipfile":            "[packages]\ne = \"*\"\n",
	"go.mod":             "module m\n\ngo 1.22\n\nrequire (\n\tx.test/a v1.0.0\n)\n",
	"go.sum":             "x.test/a v1.0.0 h1:\n",
	"Cargo.toml":         "[package]\nname = \"m\"\n[dependencies]\na = \"1\"\n",
	".tool-versions":     "python 3.11.4\n",
	"pom.xml":            "<project>\n<modules><module>lib</module></modules>\n</project>\n",
	"lib/pom.xml":        "<project><properties><java.version>21</java.version></properties></project>\n",
	"Dockerfile":         "RUN apt-get install -y \\\n  libpq-dev\n",
	"compose.yaml":       "services:\n  db:\n    image: postgres:16\n",
	".env.example":       "DATABASE_URL=postgres://me@db/app\n",
	".devcontainer.json": "// c\n{\"postCreateCommand\": \"apt install jq\",}\n",
}

func TestEncodingsGiveTheSamePlan(t *testing.T) {
	plan := func(tree plantest.Files) stack.Plan {
		plan := plantest.Plan(t, tree)
		for i := range plan.Adders { // functions are never equal
			plan.Adders[i].Package, plan.Adders[i].Add = nil, nil
		}
		return plan
	}
	clean := plan(everyStack)
	for name, encode := range map[string]func(string) string{
		"BOM":  func(s string) string { return "\ufeff" + s },
		"CRLF": func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
	} {
		tree := plantest.Files{}
		for file, content := range everyStack {
			tree[file] = encode(content)
		}
		if !reflect.DeepEqual(plan(tree), clean) {
			t.Errorf("%s changes the plan", name)
		}
	}
}

func TestOnlyManifestsChangeTheImage(t *testing.T) {
	key := func(tree plantest.Files) string {
		plan := plantest.Plan(t, tree)
		return fmt.Sprint(plan.Runtimes, plan.Inputs, plan.Install, plan.Env, plan.Path)
	}
	before := key(everyStack)
	for _, file := range []string{
		"README.md", "web/a/cli.js", "src/lib.rs", "tests/new.rs", "main.go", "app/__init__.py",
		"testdata/go.mod", "examples/a/package.json", "test/fixtures/Cargo.toml", "node_modules/a/package.json",
		"{{name}}/pyproject.toml",
	} {
		if key(everyStack.With(plantest.Files{file: "__version__ = '1' {"})) != before {
			t.Errorf("%s changes the image", file)
		}
	}
	for file, content := range map[string]string{
		".nvmrc": "22", "web/a/package.json": "{}", "more.txt": "b2", "package-lock.json": "{ }", "go.sum": "",
		"Cargo.lock": "", ".npmrc": "a=b",
	} {
		if key(everyStack.With(plantest.Files{file: content})) == before {
			t.Errorf("%s does not change the image", file)
		}
	}
}

func TestNothingToFetchHasNoInstall(t *testing.T) {
	for _, tree := range []plantest.Files{
		{"package.json": `{"scripts":{"test":"node --test"}}`},
		{"go.mod": "module m\nrequire x.test/a v0.0.0\nreplace x.test/a => ./a\n", "a/go.mod": "module x.test/a"},
		{"go.mod": "module m\nrequire x.test/a v1.0.0\n", "vendor/modules.txt": ""},
		{"Cargo.toml": "[package]\nname='m'\n[dependencies]\na.path='a'", "a/Cargo.toml": "[package]\nname='a'"},
		{
			"Cargo.toml": "[dependencies]\na='1'", "v/a/x": "",
			".cargo/config.toml": "[source]\ncrates-io.replace-with='v'\nv.directory='v'",
		},
		{"requirements.txt": "# none\n", "a.py": ""},
		{"test_a.py": ""},
	} {
		plan := plantest.Plan(t, tree)
		if len(plan.Install) > 0 || len(plan.Link) > len(plan.Shared) || len(plan.Runtimes) != 1 {
			t.Errorf("%v: got %+v", tree, plan)
		}
	}
}

// workflow tests a stack with a matrix of versions.
func workflow(name, versions string) plantest.Files {
	return plantest.Files{".github/workflows/ci.yml": "jobs:\n  test:\n    strategy:\n      matrix:\n        v: " +
		versions +
		"\n    steps:\n      - with:\n          " + name + "-version: ${{ matrix.v }}\n      - run: make test\n"}
}

func TestRuntimes(t *testing.T) {
	node, python := plantest.Files{"package.json": "{}"}, plantest.Files{"requirements.txt": "a"}
	golang := plantest.Files{"go.mod": "module m\ngo 1.22.3"}
	for _, c := range []struct {
		tree                      plantest.Files
		version, accepts, refuses string
	}{
		{node, "22", "16.0.0", ""},
		{node.With(plantest.Files{".nvmrc": "# pinned\n v20.11.0 \n"}), "20.11.0", "20.11.0", "20.12.0"},
		{node.With(plantest.Files{".nvmrc": "lts/Iron"}), "20", "20.1.0", "22.0.0"},
		{node.With(plantest.Files{".nvmrc": "lts/*"}), "22", "20.0.0", ""},
		{node.With(plantest.Files{".nvmrc": "-> .tool", ".tool": "18"}), "18", "18.2.0", "20.0.0"},
		{node.With(plantest.Files{"mise.toml": "[tools]\nnode = { version = '24' }"}), "24", "24.1.0", "22.0.0"},
		{plantest.Files{"package.json": `{"engines":{"node":">= 18"}}`}, "22", "20.1.0", "16.0.0"},
		{plantest.Files{"package.json": `{"engines":{"node":"^18.17 || ^20.5"}}`}, "20", "18.17.1", "19.0.0"},
		{plantest.Files{"web/package.json": "{}", ".tool-versions": "ruby 3\nnodejs 18.1.0 20"}, "18.1.0", "18.1.0",
			"20.0.0"},
		{python.With(plantest.Files{"runtime.txt": "python-3.10.4"}), "3.10.4", "3.10.4", "3.11.0"},
		{python.With(plantest.Files{"pyproject.toml": "project.requires-python = '>=3.8,<3.12'"}), "3.11", "3.9.1", "3.12.0"},
		{python.With(plantest.Files{"pyproject.toml": "tool.poetry.dependencies.python = '~3.10'"}), "3.10", "3.10.9",
			"3.11.0"},
		{golang, "1.26", "1.22.3", "1.22.2"},
		{plantest.Files{"go.mod": "module m\ngo 1.26.3"}, "1.26.3", "1.27.0", "1.26.2"},
		{golang.With(plantest.Files{".go-version": "1.22"}), "1.22", "1.22.9", "1.23.0"},
		{golang.With(plantest.Files{".go-version": "1.20.1"}), "1.26", "1.23.0", "1.20.1"},
		{plantest.Files{"go.mod": "module m\ngo 1.22\ntoolchain go1.24.1"}, "1.26", "1.23.0", "1.21.9"},
		{golang.With(workflow("go", "[1.22.x, 1.26.x]")), "1.26", "1.22.3", "1.22.2"},
		{node.With(workflow("node", "[18, 20.x, 22, 24]")), "22", "18.0.0", "16.0.0"},
		{node.With(workflow("node", "['24.1', latest]")), "24", "26.0.0", "22.0.0"},
		{node.With(workflow("node", "[24]")).With(plantest.Files{".nvmrc": "20"}), "20", "20.1.0", "24.0.0"},
		{node.With(workflow("node", "[16, 24]")).With(plantest.Files{"package.json": `{"engines":{"node":">=20"}}`}), "24",
			"24.0.0", "16.0.0"},
		{node.With(workflow("node", "[")), "22", "16.0.0", ""},
		{plantest.Files{"package.json": `{"packageManager":"pnpm@11.1.0","engines":{"node":">=12"}}`}, "22", "22.13.0",
			"20.19.0"},
		{python.With(workflow("python", "['3.13', pypy3.10, '3.9']")), "3.13", "3.9.0", "3.8.0"},
		{node.With(plantest.Files{
			".github/workflows/ci.yml": "jobs: {a: {steps: [{uses: ./.github/actions/setup}, {run: npm test}]}, " +
				"b: {steps: [{with: {node-version: 22}}]}}",
			".github/actions/setup/action.yml": "inputs: {v: {default: 20}}\n" +
				"runs: {steps: [{with: {node-version: '${{ inputs.v }}'}}]}",
		}), "20", "22.0.0", "18.0.0"},
		{plantest.Files{"go.mod": "module m\ngo 1.13"}, "1.26", "1.19.0", "1.12.0"},
		{plantest.Files{"Cargo.toml": "package.rust-version = '1.70'"}, "1", "1.80.0", "1.69.0"},
		{plantest.Files{"Cargo.toml": "", "rust-toolchain": "1.75.0\n"}, "1.75.0", "1.75.0", "1.76.0"},
	} {
		r := plantest.Plan(t, c.tree).Runtimes[0]
		if r.Version != c.version || !r.Accepts(c.accepts) || c.refuses != "" && r.Accepts(c.refuses) {
			t.Errorf("%v: got %+v", c.tree, r)
		}
	}
	plantest.WantIn(t, fmt.Sprint(plantest.Plan(t, python.With(plantest.Files{".python-version": "my-env"})).Notes),
		`.python-version asks for python "my-env"`)
}

func TestTheBestFoundationIsTheBottomOfABase(t *testing.T) {
	for expected, names := range map[string][]stack.Name{
		"[python:1 rust:1 node:1 golang:1 maven:3-eclipse-temurin-1] true": {"java", "go", "node", "rust", "python", "c"},
		"[golang:1 maven:3-eclipse-temurin-1] false":                       {"java", "go"},
		"[] false": {"c"},
	} {
		var runtimes []stack.Runtime
		for _, name := range names {
			runtimes = append(runtimes, stack.Runtime{Stack: name, Version: "1"})
		}
		plantest.WantEqual(t, fmt.Sprint(builtin.Images(runtimes)), expected)
	}
}

func TestErrorsNameTheFile(t *testing.T) {
	for want, tree := range map[string]plantest.Files{
		"web/package.json: line 2":                    {"web/package.json": "{\n,}"},
		"package.json: dependencies is not an object": {"package.json": `{"dependencies":"a"}`},
		"package.json: larger than the limit":         {"package.json": strings.Repeat(" ", stack.MaxManifestBytes+1)},
		`package.json: the path "../a" leads out`:     {"package.json": `{"dependencies":{"a":"file:../a"}}`},
		"package.json: a link that does not lead":     {"package.json": "-> /etc/passwd"},
		"go.mod: a link that does not lead":           {"go.mod": "-> go.mod"},
		`go.mod: the path "/a" leads out`:             {"go.mod": "module m\nreplace a => /a"},
		"go.mod: line 2":                              {"go.mod": "module m\ngo one"},
		"go.mod: line 3: syntax error (unterm":        {"go.mod": "module m\nrequire (\na v1"},
		"pyproject.toml: more than the limit": {
			"pyproject.toml": "tool.setuptools.dynamic.dependencies.file = [" + strings.Repeat("'r',", 1001) + "]",
			"r":              strings.Repeat("a\n", 100),
		},
		"pyproject.toml: line 1":                    {"pyproject.toml": "[project"},
		`Cargo.toml: the path "..\\a" leads out`:    {"Cargo.toml": `dependencies.a.path = '..\a'`},
		`requirements.txt: it includes "a.txt", wh`: {"requirements.txt": "-r a.txt"},
		`a.txt: it includes "requirements.txt", wh`: {"requirements.txt": "-r a.txt", "a.txt": "-r requirements.txt"},
		`requirements.txt: "a b" is not`:            {"requirements.txt": "a b"},
	} {
		if _, err := builtin.Plan(t.Context(), tree, stack.Given{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSuites(t *testing.T) {
	for want, tree := range map[string]plantest.Files{
		"": {
			"go.mod": "module m", "Makefile": "test := 1\nretest:\n", "testdata/go.mod": "", "testdata/a_test.go": "",
		},
		".: make test":     {"Makefile": "check: lint\n.PHONY: test\nall test: build\n"},
		".: make check":    {"GNUmakefile": "check::\n"},
		".: go test ./...": {"go.mod": "module m", "a/a_test.go": "", "tools/go.mod": "module t"},
		"a: go test ./...; b: GOWORK=off go test ./...": {
			"go.work": "use ./a", "a/go.mod": "module a", "a/a_test.go": "", "b/go.mod": "module b", "b/b_test.go": "",
		},
		".: go test ./...; integration-tests: go test ./...; v2: go test ./...": {
			"go.mod": "module m", "a_test.go": "", "v2/go.mod": "module b", "v2/b_test.go": "",
			"integration-tests/go.mod": "module c", "integration-tests/c_test.go": "",
		},
		".: cargo test -v --features full; .: cargo test --all-features": {
			"Cargo.toml": "",
			ci: "jobs: {a: {steps: [{run: cargo +nightly test}, {run: cargo test -v --features full}, " +
				"{run: cargo test --all-features}]}}",
		},
		".: cargo test; a: cargo test": {
			"Cargo.toml": "package.name = 'm'\nworkspace.members = ['a']", "a/Cargo.toml": "",
			ci: "jobs: {a: {steps: [{run: cargo test}]}}",
		},
		".: cargo test --workspace": {"Cargo.toml": "workspace.members = ['a']", "a/Cargo.toml": "", "fuzz/Cargo.toml": ""},
		".: cargo test": {
			"Cargo.toml": "[workspace]\nmembers = ['a']\ndefault-members = ['a']", "a/Cargo.toml": "",
		},
	} {
		plantest.WantEqual(t, plantest.Suites(plantest.Plan(t, tree)), want)
	}
}

func TestUncovered(t *testing.T) {
	for want, tree := range map[string]plantest.Files{
		"[mix.exs]": {"mix.exs": ""},
		"[Gemfile]": {"Gemfile": "", "package.json": "{}", "a.rb": "", "b.rb": "", "a.js": ""},
		"[]":        {"Gemfile": "", "package.json": "{}", "a.js": ""},
	} {
		plantest.WantEqual(t, fmt.Sprint(builtin.Uncovered(tree)), want)
	}
}

// countingTree counts the round trips that a clone would make.
type countingTree struct {
	plantest.Files
	reads int
}

func (c *countingTree) Read(ctx context.Context, paths []string) ([]stack.File, error) {
	c.reads++
	return c.Files.Read(ctx, paths)
}

func TestReadsAreBatched(t *testing.T) {
	tree := &countingTree{
		Files: plantest.Files{"package.json": `{"workspaces":["p/*"]}`, "Cargo.toml": "workspace.members=['p/*']"},
	}
	for i := range 2000 {
		tree.Files[fmt.Sprintf("p/%d/package.json", i)] = "{}"
		tree.Files[fmt.Sprintf("p/%d/Cargo.toml", i)] = "package.name='a'"
	}
	if plantest.Plan(t, tree); tree.reads > 3 {
		t.Errorf("%d reads", tree.reads)
	}
}

// checkPlan holds for any content: no panic, no input outside the tree, and no
// input that is another's folder.
func checkPlan(t *testing.T, file, content string) {
	plan, _ := builtin.Plan(t.Context(), everyStack.With(plantest.Files{file: content}), stack.Given{})
	for _, f := range plan.Inputs {
		if !fs.ValidPath(strings.ToValidUTF8(f.Path, "x")) || f.Path == "." ||
			slices.ContainsFunc(plan.Inputs, func(other stack.File) bool { return strings.HasPrefix(other.Path, f.Path+"/") }) {
			t.Errorf("%s = %q gives the input %q", file, content, f.Path)
		}
	}
}

func TestDamagedManifests(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scraps := []string{"../", "/", `"`, "'", "[", "]", "{", "}", "\n", "\\", "#", " ", "=", ".", "*", "\x00", "("}
	for _, file := range slices.Sorted(maps.Keys(everyStack)) {
		for range 100 {
			content := everyStack[file]
			from := random.IntN(len(content))
			to := min(len(content), from+random.IntN(4))
			checkPlan(t, file, content[:from]+scraps[random.IntN(len(scraps))]+content[to:])
		}
	}
}

func FuzzBuiltin(f *testing.F) {
	names := slices.Sorted(maps.Keys(everyStack))
	for i, name := range names {
		f.Add(uint8(i), everyStack[name])
	}
	f.Add(uint8(slices.Index(names, "web/a/package.json")),
		`{"bin":{"a":"x","b":"x/y","c":"z/y","d":"z","e":"../../.sandbox-install"}}`)
	f.Fuzz(func(t *testing.T, which uint8, content string) { checkPlan(t, names[int(which)%len(names)], content) })
}
