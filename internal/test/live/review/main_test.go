//go:build linux

package review

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "review") }

func newEnv(t *testing.T) *live.Env {
	t.Parallel()
	e := live.New(t)
	e.Need("node", "npm")
	return e
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// nodeTests is a project with a test for each NAME or NAME:BODY.
func nodeTests(tests ...string) live.Files {
	src := "const test = require('node:test'), assert = require('assert'), fs = require('fs')\n"
	for _, test := range tests {
		name, body, _ := strings.Cut(test, ":")
		src += fmt.Sprintf("test(%q, (t) => { %s })\n", name, body)
	}
	return live.Files{"package.json": `{"scripts":{"test":"node --test"}}`, "a.test.js": src}
}

const fails = ":assert(false)"

// sets names the tests of each of a change's lists that has any. A step goes by its place.
func sets(c *box.Change) string {
	if c == nil {
		return "no change"
	}
	all := string(c.Verdict)
	labels := strings.Fields("broken fixed failing flaky added removed skipped")
	for i, tests := range [][]box.ComparedTest{c.Broken, c.Fixed, c.StillFailing, c.Flaky, c.Added, c.Removed, c.Skipped} {
		var names []string
		for _, test := range tests {
			if test.Step {
				test.Name = "(" + test.File + ")"
			}
			names = append(names, test.Name)
		}
		if names != nil {
			all += " " + labels[i] + "=" + strings.Join(names, ",")
		}
	}
	return all
}

// review runs `sandbox test`, which must exit with code and find those sets.
func review(e *live.Env, code int, want string, args ...string) box.TestResult {
	e.T.Helper()
	ran := e.Run(append([]string{"test", "--json"}, args...)...).Want(code)
	result := live.Decode[box.TestResult](ran)
	if got := sets(result.Change); got != want {
		e.T.Fatalf("got %q, want %q: %s", got, want, ran)
	}
	return result
}
