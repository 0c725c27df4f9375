package system

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/go-envparse"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/shell"
	"github.com/sandbox/sandbox/internal/stack"
)

const (
	envFile      = ".env"
	maxVariables = 200
	maxValue     = 256
)

var (
	envExamples = []string{".env.example", ".env.sample"}
	// runnersOwn are the variables that a test runner or the box should be left to set.
	runnersOwn = lazy.Regexp(`(?i)^(NODE_ENV|CI|PATH|HOME|USER|SHELL|TMPDIR|LD_.*|.*_PROXY|CA_SANDBOX_.*)$`)
)

type variable struct{ name, value string }

// readEnv reads a file line by line, so that an odd line costs only itself. A
// value that refers to another is left out.
func readEnv(r *stack.Repo, file string) (all []variable) {
	for line := range strings.Lines(contentOf(r, file)) {
		if len(all) == maxVariables || !strings.Contains(line, "=") {
			continue
		}
		parsed, _ := envparse.Parse(strings.NewReader(line))
		for name, value := range parsed {
			all = appendPlain(all, name, value)
		}
	}
	return all
}

func appendPlain(all []variable, name, value string) []variable {
	if shell.IsName(name) && len(name)+len(value) <= maxValue && !strings.Contains(value, "${") && !runnersOwn().MatchString(name) {
		return append(all, variable{name, value})
	}
	return all
}

// example returns the variables that a folder's example offers, unless it has a real file.
func example(r *stack.Repo, dir string) (file string, all []variable) {
	files := r.Small(maxFileBytes, stack.InEach([]string{dir}, envExamples...)...)
	if len(files) == 0 || r.Has(dir, envFile) {
		return "", nil
	}
	return files[0], readEnv(r, files[0])
}

// addDefaults gives each suite the nearest example's values, after those of the job that has its services.
func addDefaults(r *stack.Repo) {
	const maxSuites = 50
	ofJob := jobVariables(serviceJob(r))
	for i := range r.Plan.Suites[:min(len(r.Plan.Suites), maxSuites)] {
		suite := &r.Plan.Suites[i]
		var offered []variable
		for _, dir := range stack.Ancestors(suite.Dir) {
			var file string
			if file, offered = example(r, dir); file != "" {
				r.Note("`sandbox test` supplies the values of %s, since there is no %s", file, path.Join(dir, envFile))
			}
			if file != "" || r.Has(dir, envFile) {
				break
			}
		}
		// A blank in an example is one to fill in, and to many programs is not the same as none.
		for _, v := range slices.Concat(ofJob, offered) {
			if v.value != "" {
				suite.Defaults = append(suite.Defaults, v.name+"="+v.value)
			}
		}
	}
}
