// Package testrun runs a repository's test commands as a person would: it makes
// their command lines, and reads each runner's own results.
//
// A runner that prints too little gets a hook in the box, which writes a report. The outermost
// runner takes the hooks out of its environment, so that runs within its tests do not count.
package testrun

import (
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Command is a suite's shell text, with the user's arguments.
func Command(suite stack.Suite, args []string) string {
	if len(args) == 0 {
		return suite.Command
	}
	return strings.TrimSpace(suite.Command+" "+suite.Separator) + " " + shell.Join(args...)
}

// Argv runs Command with the suite's variables and Path and the site's hooks, in a process that is
// already in its Dir.
func Argv(suite stack.Suite, args []string, site Site) []string {
	script := shell.Export(suite.Env...)
	for _, pair := range suite.Defaults {
		name, _, _ := strings.Cut(pair, "=")
		script += `[ -n "${` + name + `+set}" ] || ` + shell.Export(pair)
	}
	return []string{"sh", "-c", script + suite.PathScript() + site.enter() + site.marked(Command(suite, args))}
}
