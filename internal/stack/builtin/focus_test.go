package builtin_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func TestAFocusNarrowsEachRunner(t *testing.T) {
	const unittest = "import unittest\nclass T(unittest.TestCase):\n    def test_x(self): pass"
	python := plantest.Files{"pytest.ini": "", "t/test_a.py": "def test_a(): pass", "t/test b's.py": "def test_b(): pass"}
	for _, c := range []struct {
		tree       plantest.Files
		name, file string
		want       string
	}{
		{python, "t/test_a.py::test_a[1]", "t/test_a.py", "--maxfail=0 t/test_a.py"},
		{python.With(plantest.Files{"t/test_c.py": "def test_c(): pass"}), "test_c", "", "--maxfail=0 t/test_c.py"},
		{
			plantest.Files{"t/__init__.py": "", "t/test_a.py": unittest, "t/test_b.py": unittest},
			"test_x (t.test_b.T)", "t/test_b.py", "python -m unittest t/test_b.py",
		},
		{
			plantest.Files{
				"package.json": `{"scripts": {"test": "eslint . && A=1 mocha --bail -r test/setup.js test/"}}`,
				"test/a.js":    "it()", "test/b.js": "it()", "test/setup.js": "",
			},
			"adds", "test/b.js", "A=1 mocha -r test/setup.js ./test/b.js",
		},
		{
			plantest.Files{"go.mod": "module a", "a_test.go": "", "b/b_test.go": "", "b/testdata/x": ""},
			"TestB/case_1", "b/testdata/x", "-run '^(TestB)$' ./b/",
		},
		{
			plantest.Files{"Cargo.toml": "[package]\nname = 'a'", "src/lib.rs": "", "tests/b.rs": "#[test]"},
			"m::t", "tests/b.rs", "'--test=b' -- --exact m::t",
		},
		{
			plantest.Files{"pom.xml": "<project/>", "src/test/java/p/ATest.java": "", "src/test/java/p/BTest.java": ""},
			"p.BTest#x", "src/test/java/p/BTest.java", "'-Dtest=BTest' -am -pl .",
		},
		{
			plantest.Files{"CMakeLists.txt": "enable_testing()", "a.c": "", "test/b-test.cc": ""},
			"b.x", "test/b-test.cc", "--target b-test",
		},
	} {
		focus := stack.Focus{Names: []string{c.name}}
		if c.file != "" {
			focus.Files = []string{c.file}
		}
		suites := planAsOf(t, "2025-01-01", c.tree, &focus).Suites
		if len(suites) != 1 {
			t.Fatalf("%s: got %+v", c.name, suites)
		}
		plantest.WantIn(t, suites[0].Command, c.want)
	}
}
