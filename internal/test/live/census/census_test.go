//go:build linux

package census

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "census") }

type result struct {
	Status string
	Counts struct{ Passed, Failed, Skipped int }
	Suites []struct {
		Dir, Command string
		Tests        []struct{ Name, Status string }
	}
	LeftOut []struct {
		Path, Reason string
		Ours         bool
	}
}

// account has a line for the verdict and its counts, and for each suite, failed test and thing left out.
func (r result) account() []string {
	lines := []string{fmt.Sprint("status ", r.Status, " ", r.Counts.Passed, r.Counts.Failed, r.Counts.Skipped)}
	for _, suite := range r.Suites {
		lines = append(lines, "ran "+suite.Dir+": "+suite.Command)
		for _, test := range suite.Tests {
			if test.Status == "failed" {
				lines = append(lines, "failed "+test.Name)
			}
		}
	}
	for _, l := range r.LeftOut {
		lines = append(lines, map[bool]string{true: "we left ", false: "left "}[l.Ours]+l.Path+": "+l.Reason)
	}
	return lines
}

// check runs `sandbox test` on a repository. Each line of the account must begin with the wanted one.
func check(t *testing.T, files live.Files, want []string, args ...string) {
	t.Parallel()
	e := live.New(t)
	e.UseRegistries()
	code := map[bool]int{true: 0, false: 1}[strings.HasPrefix(want[0], "status passed")]
	run := e.Run(append([]string{"test", e.Repo(files), "--json"}, args...)...)
	if got := live.Decode[result](run).account(); !slices.EqualFunc(got, want, strings.HasPrefix) || run.Code != code {
		t.Errorf("got:\n%s\nwant:\n%s\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), run)
	}
}

// Each archive is a repository. Its comment is the account, and may have a line `args ARGUMENT...`.
func TestRepositories(t *testing.T) {
	names, err := filepath.Glob("testdata/*.txtar")
	live.Check(t, err)
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive := live.ReadFile(t, name)
			var want, args []string
			for line := range strings.Lines(string(txtar.Parse([]byte(archive)).Comment)) {
				if rest, ok := strings.CutPrefix(line, "args "); ok {
					args = strings.Fields(rest)
				} else if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					want = append(want, line)
				}
			}
			check(t, live.Txtar(archive), want, args...)
		})
	}
}

func TestTheLastOfManyProjects(t *testing.T) {
	for count, last := range map[int][]string{
		25: {"status failed", "ran p24: npm test"},
		65: {"status error", "we left p64: past the limit"},
	} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			files := live.Files{"p00/package.json": `{"scripts":{"test":"node -e 0"}}`}
			for i := 1; i < count; i++ {
				files[fmt.Sprintf("p%02d/package.json", i)] = "{}"
			}
			files[fmt.Sprintf("p%02d/package.json", count-1)] = `{"scripts":{"test":"false"}}`
			check(t, files, []string{last[0], "ran p00: npm test", last[1]})
		})
	}
}

func TestPytestStyleAfterManyUnittestFiles(t *testing.T) {
	files := live.Files{"tests/test_z.py": "def test_last():\n    assert False\n"}
	const module = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
	for i := range 20 {
		files[fmt.Sprintf("tests/test_%02d.py", i)] = module
	}
	check(t, files, []string{"status failed 20 1 0", "ran .: python -m pytest", "failed tests/test_z.py::test_last"})
}

func TestPreparingStepsCostAKeptBoxNoFile(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	box := e.Create(e.Repo(live.Files{
		".gitignore": "settings\nout\nnode_modules\n", "config": "tracked\n",
		"Makefile": "test:\n\tgrep ci settings && grep ci config && test -d data && echo used >>out/db\n",
		"make.sh":  "rm -rf out node_modules; mkdir out; echo ci | tee out/notes out/db; cp version out",
		"version":  "1\n",
		".github/workflows/ci.yml": "jobs: {a: {steps: [{run: 'mkdir data; echo ci >settings; cp settings config'}, " +
			"{run: sh make.sh}, {run: make test}]}}",
	}))
	e.Sh(box.ID, `echo mine >settings; echo edited >config; git add config
		mkdir -p out/deep node_modules; echo notes >out/notes
		echo odd >"$(printf 'out/deep/a\nb c')"; ln -s notes out/link; echo patch >node_modules/a; echo rows >out/db`)
	for _, version := range []string{"1", "2"} {
		e.Sh(box.ID, "echo "+version+" >version")
		ran := e.Must("test", box.ID)
		got := e.Sh(box.ID, "cat settings config out/notes out/deep/* out/link node_modules/a out/version | xargs")
		if got != "mine edited notes odd notes patch "+version {
			t.Errorf("got %q", got)
		}
		ran.WantStderr("your versions in") // of the file that the tests wrote to
	}
	if got := e.Sh(box.ID, "cat ~/.ca-sandbox/replaced-*/out/db | head -n 1"); got != "rows" {
		t.Errorf("got %q", got)
	}
	if got := e.Sh(box.ID, "cat ~/.ca-sandbox/displaced/out/notes"); got != "ci" {
		t.Errorf("got %q", got)
	}
}

func TestAnOldTimeDoesNotFoolMakeInAKeptBox(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	box := e.Create(e.Repo(live.Files{
		"Makefile": "test: out\n\tgrep good out\nout: src/a $(wildcard new)\n\tcat $^ | tail -n 1 >out\n",
		"src/a":    "good\n", "other/a": "bad\n",
	}))
	const aged = "old() { echo $1 >/tmp/old; touch -d 2020-01-01 /tmp/old; cp -p /tmp/old $2; }; "
	for _, step := range []struct {
		edit string
		code int
	}{
		{"make; old bad src/a", 1},
		{"git checkout src; make", 0},
		{"mv src was; mv other src", 1},
		{"mv was/a src/a", 0},
		{"old bad new", 1},
	} {
		e.Sh(box.ID, aged+step.edit)
		e.Run("test", box.ID).Want(step.code)
	}
}

func TestAKeptBoxWantsASyncForAnotherRuntimeOrSystemPackage(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	e.Need("npm")
	box := e.Create(e.Repo(live.Files{"package.json": `{"scripts":{"test":"node -e 0"}}`}))
	for edit, named := range map[string]string{
		"echo 12 >.nvmrc": "node 12", "echo 'RUN apt-get install libyaml-dev' >Dockerfile": "libyaml-dev",
	} {
		e.Sh(box.ID, edit)
		e.Run("test", box.ID, "--json").Want(1).WantStdout(`"status":"error"`, named, "sandbox sync")
		e.Sh(box.ID, "git clean -f")
		e.Must("test", box.ID)
	}
}
