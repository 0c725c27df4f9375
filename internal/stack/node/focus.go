package node

import (
	"path"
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
	if !stack.Fit(files) {
		return nil
	}
	for _, owner := range r.Above(p) {
		own := scripts{r.ParseHint(path.Join(owner.Dir, manifestName), markup.JSON).Get("scripts")}
		for _, name := range slices.Concat(testScripts, own.Keys()) {
			isForTests := slices.Contains(testScripts, name) || testScript().MatchString(name) && !stack.IsSideName(name)
			if command := own.onFiles(r, owner.Dir, name, files); isForTests && command != "" {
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

// onFiles returns a script's first call of a runner, with its variables and flags, on other files. It may have none.
func (s scripts) onFiles(r *stack.Repo, dir, name string, files []string) string {
	parsed := script.Parse(s.Get(name).Text())
	i := slices.IndexFunc(parsed.Calls(), func(c *script.Call) bool { return runnerIn(c) != nil && c.Dir == "." })
	if i < 0 || s.watches(name) {
		return ""
	}
	c := parsed.Calls()[i]
	for _, other := range slices.Delete(slices.Clone(parsed.Calls()), i, i+1) {
		other.Drop()
	}
	for i, runner := len(c.Words)-1, len(c.Words)-len(runnerIn(c).Words); i > runner; i-- {
		word := c.Words[i]
		target, _ := stack.Within(dir, word)
		isPath := strings.ContainsAny(word, "*{") || r.Has(target) || len(r.Under(target)) > 0
		if word == "--bail" || isPath && word[0] != '-' && !slices.Contains(takesPath, c.Words[i-1]) {
			c.Replace(i, i+1)
		}
	}
	for _, file := range files {
		c.Replace(len(c.Words), len(c.Words), shell.Quote("./"+stack.Relative(dir, file)))
	}
	return parsed.String()
}
