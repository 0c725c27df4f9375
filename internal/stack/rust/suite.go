package rust

import (
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/lazy"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
)

var (
	cargoTest = lazy.Regexp(`(?m)\bcargo (?:\+stable )?(?:test|nextest run)\b.*$`)
	// narrowed matches a run for one case: a package, a target, a cut-down build, an unstable one, or
	// one that spends minutes on its own copy of a C library.
	narrowed   = lazy.Regexp(`\$|nightly|unstable|vendored|--no-default-features|--target|--manifest-path|--package|\s-p\s|\s-Z`)
	selectFlag = lazy.Regexp(`--all-features|--(?:features|exclude)[ =](?:[\w,/-]+|"[\w, /-]+")`)
)

func (p planner) addSuite(dir string) {
	p.AddSuite(stack.Rust, stack.Suite{Dir: dir, Command: "cargo test" + p.selection(dir), From: path.Join(dir, "Cargo.toml")})
}

// selection is the flags that say what to test, each after a space. They cover a
// whole workspace, unless it names the members to build by default.
func (p planner) selection(dir string) (flags string) {
	workspace := p.Parse(path.Join(dir, "Cargo.toml"), markup.TOML).Get("workspace")
	whole := len(workspace.Get("members").Items()) > 0 && workspace.Get("default-members") == nil
	if whole {
		flags = " --workspace"
	}
	if dir == "." {
		for _, flag := range p.workflowSelection() {
			if whole || !strings.HasPrefix(flag, "--exclude") {
				flags += " " + flag
			}
		}
	}
	return flags
}

// workflowSelection returns the features and exclusions of the workflows' first
// general test run, unless one of those runs does without.
func (p planner) workflowSelection() (first []string) {
	const maxFlags = 20
	for _, job := range p.TestJobs() {
		for _, line := range cargoTest().FindAllString(strings.Join(job.Commands(), "\n"), -1) {
			switch flags := selectFlag().FindAllString(line, maxFlags); {
			case len(flags) == 0 && !strings.Contains(line, "--no-default-features"):
				return nil
			case first == nil && !narrowed().MatchString(line):
				first = flags
			}
		}
	}
	return first
}
