package python

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
)

// statedCommand returns the command that the project itself gives for its tests,
// and the file that gives it, if any does.
func (f *testFolder) statedCommand() (c testCommand, dir, from string) {
	if f.dir != f.project.dir {
		return c, "", ""
	}
	if dir, inside := stack.Within(f.dir, f.tox.dir); inside && len(f.Under(dir)) > 0 {
		for _, line := range f.tox.commands {
			if c, ok := parseTestCommand(line); ok {
				c.env = slices.Concat(f.tox.env, c.env)
				return c, dir, f.tox.file
			}
		}
	}
	if c, from = f.workflowCommand(); from == "" {
		c, from = f.scriptCommand()
	}
	return c, f.dir, from
}

// workflowCommand returns the one that all the workflows agree on.
func (f *testFolder) workflowCommand() (c testCommand, from string) {
	for _, job := range f.testJobs() {
		for _, step := range job.Steps {
			if path.Clean(step.Get("working-directory").Text()) != f.dir {
				continue
			}
			for _, next := range f.testCommandsIn(step.Get("run").Text()) {
				if from != "" && !slices.Equal(c.args, next.args) {
					return c, ""
				} else if from != "" {
					continue
				}
				c, from = next, job.File
				for _, name := range step.Get("env").Keys() {
					if strings.HasPrefix(name, "DJANGO_") || name == "PYTHONPATH" {
						c.env = append(c.env, name+"="+step.Get("env", name).Text())
					}
				}
			}
		}
	}
	return c, from
}

var (
	testRecipe   = lazy.Regexp(`(?m)^tests? *:.*\n((?:\t.*\n?)+)`)
	recipePrefix = lazy.Regexp(`(?m)^\t[@-]*`)
)

// scriptCommand returns the only one in a test script, or in a Makefile's test target.
// Running those whole would run linters too, and other tools that the box may lack.
func (f *testFolder) scriptCommand() (c testCommand, from string) {
	const maxBytes = 256 << 10
	for _, file := range f.Small(maxBytes, stack.InEach([]string{f.dir}, "scripts/test.sh", "scripts/test", "Makefile")...) {
		script := f.Text(file)
		if path.Base(file) == "Makefile" {
			m := testRecipe().FindStringSubmatch(script)
			if m == nil {
				continue
			}
			script = recipePrefix().ReplaceAllString(m[1], "")
		}
		if commands := f.testCommandsIn(script); len(commands) == 1 {
			return commands[0], file
		}
	}
	return c, ""
}

// testCommandsIn returns those of a shell script's that run this folder's tests, with the variables that it exports.
func (f *testFolder) testCommandsIn(script string) []testCommand {
	var commands []testCommand
	var env []string
	for _, line := range commandsOf(script) {
		switch words := splitWords(line); {
		case len(words) > 0 && words[0] == "cd":
			return commands
		case len(words) > 0 && words[0] == "export":
			env = append(env, words[1:]...)
		}
		if c, ok := parseTestCommand(line); ok && (c.args[0] == "-m" && len(f.modules)+len(f.paths) > 0 || f.Has(f.dir, c.args[0])) {
			c.env = slices.Concat(env, c.env)
			commands = append(commands, c)
		}
	}
	return commands
}
