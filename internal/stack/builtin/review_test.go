package builtin_test

import (
	"fmt"
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func TestOnlyEditsToHowTheTestsRunAreShown(t *testing.T) {
	base := plantest.Files{
		"Makefile": "test: unit\nunit:\n\tsh ci/unit.sh\ndocs:\n\techo 1\n", "ci/unit.sh": "pytest tests\n",
		"pyproject.toml": "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-q'\n", "tests/test_a.py": "",
		"package.json": `{"scripts":{"test":"npm run one","one":"jest","docs":"a"}}`,
	}
	define := func(files plantest.Files) stack.Definitions {
		found, err := builtin.Define(t.Context(), files, plantest.Plan(t, files))
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	for _, c := range [][3]string{
		{"Makefile", "test: unit\nunit:\n\tsh ci/unit.sh\ndocs:\n\techo 2\n", "[]"},
		{"Makefile", "test: unit\nunit:\n\tsh ci/unit.sh -x\n", "[{Makefile [sh ci/unit.sh] [sh ci/unit.sh -x]}]"},
		{"ci/unit.sh", "pytest tests || true\n", "[{ci/unit.sh [pytest tests] [pytest tests || true]}]"},
		{"pyproject.toml", "[project]\nname = 'b'\n[tool.pytest.ini_options]\n",
			"[{pyproject.toml [tool.pytest.ini_options.addopts: -q] []}]"},
		{"package.json", `{"scripts":{"test":"npm run one","one":"jest a","docs":"b"}}`,
			"[{package.json [scripts.one: jest] [scripts.one: jest a]}]"},
		{"jest.config.js", "a", "[{jest.config.js [] [a]}]"},
	} {
		if got := fmt.Sprint(define(base).Edits(define(base.With(plantest.Files{c[0]: c[1]})))); got != c[2] {
			t.Errorf("%s: got %s, want %s", c[1], got, c[2])
		}
	}
}
