package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func planAsOf(t *testing.T, day string, tree plantest.Files, focus *stack.Focus) stack.Plan {
	t.Helper()
	plan, err := builtin.Plan(t.Context(), tree, stack.Given{AsOf: day + "T23:59:59Z", Focus: focus})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// Each piece of evidence outranks those before it.
func TestTheEvidenceForARuntimeInOrder(t *testing.T) {
	tree := plantest.Files{"requirements.txt": "a"}
	for _, c := range []struct{ file, content, want string }{
		{"a.py", "", "3.11 the date, 2023-06-01"},
		{"setup.py", "setup(classifiers=['Programming Language :: Python :: 3.9'])", "3.9 setup.py"},
		{"tox.ini", "[tox]\nenvlist = py36, py310", "3.10 tox.ini"},
		{".travis.yml", "python: ['3.7', '3.8']", "3.8 .travis.yml"},
		{"Dockerfile", "from --platform=linux/amd64 docker.io/library/python:3.6-alpine AS a", "3.6 Dockerfile"},
		{".python-version", "3.13", "3.13 .python-version"},
	} {
		tree[c.file] = c.content
		got := planAsOf(t, "2023-06-01", tree, nil).Runtimes[0]
		plantest.WantEqual(t, got.Version+" "+got.From, c.want)
	}
}

func TestTheRuntimeOfADate(t *testing.T) {
	tree := plantest.Files{"requirements.txt": "a", "package.json": "{}", "pom.xml": "<project/>"}
	for day, want := range map[string]string{
		"2012-01-01": "12 3.6 8", "2020-03-31": "12 3.7 11", "2020-04-01": "12 3.8 11", "2022-12-01": "18 3.10 17",
		"2026-12-01": "22 3.12 17",
	} {
		var got []string
		for _, runtime := range planAsOf(t, day, tree, nil).Runtimes {
			got = append(got, runtime.Version)
		}
		plantest.WantEqual(t, day+": "+strings.Join(got, " "), day+": "+want)
	}
}

// A date in the install would make each day's commits miss the cache.
func TestOnlyWhatIsUnpinnedHasADate(t *testing.T) {
	const node, crate = `{"dependencies": {"a": "1"}}`, "[package]\nname = 'a'\n[dependencies]\nb = '1'"
	for _, c := range []struct {
		dated bool
		tree  plantest.Files
	}{
		{true, plantest.Files{"package.json": node}},
		{false, plantest.Files{"package.json": node, "package-lock.json": "{}"}},
		{true, plantest.Files{"requirements.txt": "a==1"}},
		{false, plantest.Files{"requirements.txt": "a==1\nb==2\n  # via a"}},
		{true, plantest.Files{"requirements.txt": "a==1\nb==2\n  # via a", "requirements-dev.txt": "c"}},
		{true, plantest.Files{"Cargo.toml": crate, "src/lib.rs": ""}},
		{false, plantest.Files{"Cargo.toml": crate, "src/lib.rs": "", "Cargo.lock": ""}},
	} {
		plan := planAsOf(t, "2025-06-01", c.tree, nil)
		if got := strings.Contains(fmt.Sprint(plan.Install, plan.Env), "2025-06-01"); got != c.dated {
			t.Errorf("%v: got %s", c.tree, plantest.Steps(plan.Install))
		}
	}
	yarn := plantest.Files{"package.json": `{"packageManager": "yarn@1.22.0", "dependencies": {"a": "1"}}`}
	plantest.WantIn(t, fmt.Sprint(planAsOf(t, "2020-06-01", yarn, nil).Notes), "cannot resolve as of 2020-06-01")
}
