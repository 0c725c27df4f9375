package node

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// takesPath are the runners' flags whose value is a path, and no test.
var takesPath = strings.Fields("-r --require --import --loader -c --config --file --opts --rootDir --root --dir " +
	"--ignore --exclude --reporter -R --project")

// focus is the stack's Focuser. The nearest script that calls a runner gets the files in the place of its own.
func focus(r *stack.Repo, p stack.Project, f stack.Focus) []stack.Suite {
	files := slices.DeleteFunc(f.Files, func(file string) bool { return !testFile().MatchString(file) })
	var names []string
	if f.Exact && stack.Fit(f.Names) {
		names = f.Names
	}
	if !stack.Fit(files) && (len(files) > 0 || names == nil || len(p.Tests) == 0) {
		return nil
	}
	for _, owner := range r.Above(p) {
		own := scripts{r.ParseHint(path.Join(owner.Dir, manifestName), markup.JSON).Get("scripts")}
		for _, name := range slices.Concat(testScripts, own.Keys()) {
			isForTests := slices.Contains(testScripts, name) || testScript().MatchString(name) && !stack.IsSideName(name)
			if command := own.onFiles(r, owner.Dir, name, files, names); isForTests && command != "" {
				usual, _ := r.Usual(owner)
				if build, _, builds := strings.Cut(usual.Command, " && "); builds {
					command = build + " && " + command
				}
				return []stack.Suite{{Dir: owner.Dir, Command: command, From: path.Join(owner.Dir, manifestName)}}
			}
		}
	}
	return nil
}

// onFiles returns a script's first call of a runner, with its variables and flags, on other files
// and tests, where there are any. It may have none.
func (s scripts) onFiles(r *stack.Repo, dir, name string, files, tests []string) string {
	parsed := script.Parse(s.Get(name).Text())
	i := slices.IndexFunc(parsed.Calls(), func(c *script.Call) bool { return runnerIn(c) != nil && c.Dir == "." })
	if i < 0 || s.watches(name) {
		return ""
	}
	c := parsed.Calls()[i]
	for _, other := range slices.Delete(slices.Clone(parsed.Calls()), i, i+1) {
		other.Drop()
	}
	runner := len(c.Words) - len(runnerIn(c).Words)
	for i := len(c.Words) - 1; i > runner; i-- {
		word := c.Words[i]
		target, _ := stack.Within(dir, word)
		isPath := len(files) > 0 && (strings.ContainsAny(word, "*{") || r.Has(target) || len(r.Under(target)) > 0)
		if word == "--bail" || isPath && word[0] != '-' && !slices.Contains(takesPath, c.Words[i-1]) {
			c.Replace(i, i+1)
		}
	}
	if at := len(c.Words); tests != nil {
		if c.Words[runner] == "node" { // its own flags end at the first file
			at = runner + 1
		}
		c.Replace(at, at, nameFlags(path.Base(c.Words[runner]), tests)...)
	}
	for _, file := range files {
		c.Replace(len(c.Words), len(c.Words), shell.Quote("./"+stack.Relative(dir, file)))
	}
	return parsed.String()
}

// nameFlag has the flag by which a runner takes a regular expression for the names of tests.
var nameFlag = map[string]string{
	"jest": "--testNamePattern", "vitest": "--testNamePattern", "mocha": "--grep", "jasmine": "--filter",
	"node": "--test-name-pattern", bun: "--test-name-pattern",
}

// nameFlags goes by the end of each name, since runners join a test's name to those of its groups in several ways.
func nameFlags(runner string, tests []string) (words []string) {
	var ends []string
	for _, name := range tests {
		parts := strings.Split(strings.ReplaceAll(name, " › ", " > "), " > ")
		own := parts[len(parts)-1]
		if ends = append(ends, regexp.QuoteMeta(own)); runner == "node" {
			// A subtest runs only if the test around it does.
			ends[len(ends)-1] = regexp.QuoteMeta(parts[0]) + "|" + ends[len(ends)-1]
		} else if runner == "ava" {
			words = append(words, shell.Quote("--match=*"+own))
		}
	}
	if flag := nameFlag[runner]; flag != "" {
		words = []string{shell.Quote(flag + "=(^| )(" + strings.Join(ends, "|") + ")$")}
	}
	return words
}
