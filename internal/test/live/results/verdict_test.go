//go:build linux

package results

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

type counts struct{ Passed, Failed, Skipped int }

type testCase struct {
	Name, Status, File, Message string
	Line                        int
}

type result struct {
	Status, Source, Commit string
	Hit                    bool
	Counts                 counts
	Hints                  []string
	Suites                 []struct {
		Status, FailedStep, Output string
		Runners                    []string
		Tests                      []testCase
	}
}

func (r result) failures() (all string) {
	for _, s := range r.Suites {
		for _, t := range s.Tests {
			if t.Status == "failed" {
				all += fmt.Sprintf("%s:%d %s: %s\n", t.File, t.Line, t.Name, t.Message)
			}
		}
		all += s.FailedStep
	}
	return all
}

const pom = `-- pom.xml --
<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
<%[1]s>true</%[1]s></properties><dependencies>
<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
<scope>test</scope></dependency>
</dependencies></project>
` + javaTest

const javaTest = `-- src/test/java/app/AppTest.java --
package app;
public class AppTest {
  @org.junit.Test public void good() {}
  @org.junit.Test public void bad() { org.junit.Assert.fail("<no>"); }
  @org.junit.Test @org.junit.Ignore public void later() {}
}
`

const javaFailure = "src/test/java/app/AppTest.java:4 app.AppTest.bad: "

func nodeTest(script, tests string) string {
	return `-- package.json --
{"scripts": {"test": "` + script + `"}}
-- a.test.js --
const test = require('node:test')
` + tests + "\n"
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, needs, files string
		status             string
		counts             counts
		failure            string
	}{
		{"import error beside a pass", "python3 npm", nodeTest("node --test", "test('a', () => {})") + `-- requirements.txt --
pytest==8.3.5
-- pytest.ini --
[pytest]
addopts = -m "not slow"
-- tests/test_a.py --
import absent
-- tests/test_b.py --
import pytest
@pytest.mark.slow
def test_b(): pass
`, "failed", counts{1, 1, 0}, "tests/test_a.py:1 tests/test_a.py: ModuleNotFoundError"},
		{"testFailureIgnore", "javac mvn", fmt.Sprintf(pom, "maven.test.failure.ignore"),
			"failed", counts{1, 1, 1}, javaFailure + "<no>"},
		{"skipTests", "javac mvn", fmt.Sprintf(pom, "skipTests"), "no-tests", counts{}, ""},
		{"ignoreFailures", "javac gradle", javaTest + `-- settings.gradle --
-- build.gradle --
plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }
test { ignoreFailures = true }
`, "failed", counts{1, 1, 1}, javaFailure + "java.lang.AssertionError: <no>"},
		{"every test skipped", "npm", nodeTest("node --test", "test.skip('a')"), "no-tests", counts{0, 0, 1}, ""},
		{"no member has the script", "npm", `-- package.json --
{"workspaces": ["a"], "scripts": {"test": "npm test --workspaces --if-present"}}
-- a/package.json --
{"name": "a"}
`, "no-tests", counts{}, ""},
		{"target is up to date", "make", "-- Makefile --\ntest:\n\tfalse\n-- test/README --\n", "no-tests", counts{}, ""},
		{"no harness", "cargo cc", `-- Cargo.toml --
[package]
name = "a"
version = "0.1.0"
[[test]]
name = "plain"
harness = false
-- src/lib.rs --
-- tests/plain.rs --
fn main() {}
`, "passed", counts{1, 0, 0}, ""},
		{"first of many", "npm",
			nodeTest("node --test", "for (let i = 0; i < 301; i++) test('n' + i, () => { if (!i) throw Error('no') })"),
			"failed", counts{300, 1, 0}, "a.test.js:2 n0: no"},
		{"lint", "npm", nodeTest("node lint.js && node --test", "test('a', () => {})") + "-- lint.js --\nprocess.exit(1)\n",
			"failed", counts{}, "lint.js (in the script test)"},
		{"swallowed exit code", "go make", `-- Makefile --
test:
	go test ./... | cat
-- go.mod --
module a
-- a_test.go --
package a
import "testing"
func TestA(t *testing.T) { t.Fatal("no") }
`, "failed", counts{0, 1, 0}, "a_test.go:3 TestA: a_test.go:3: no"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			e := live.New(t)
			if e.UseRegistries(); strings.HasSuffix(c.needs, " gradle") {
				e.Setenv("PATH", e.Getenv("PATH")+":"+live.CITool("conda/envs/gradle/bin"))
			}
			e.Need(strings.Fields(strings.TrimSuffix(c.needs, " gradle"))...)
			ran := e.Run("test", e.Repo(live.Txtar(c.files)), "--json")
			got := live.Decode[result](ran)
			if got.Status != c.status || (ran.Code == 0) != (c.status == "passed") ||
				got.Counts != c.counts || !strings.Contains(got.failures(), c.failure) {
				t.Errorf("want %s, %v and %q: %s", c.status, c.counts, c.failure, ran)
			}
		})
	}
}
