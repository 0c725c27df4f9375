package stack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/stack/script"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// maxStepBytes bounds the steps that are read, in all the runs of all the jobs.
const maxStepBytes = 2 << 20

var (
	onChanges = []string{"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"}
	// toolSetting matches a variable that would undo the box's own, or turn a newer toolchain's warnings into failures.
	toolSetting = lazy.Regexp(`^(RUST(DOC)?FLAGS|RUSTUP_|CARGO_|UV_|PIP_|POETRY_|TOX|NODE_OPTIONS|(?i:npm_config)|YARN_|` +
		`GO(PROXY|PATH|BIN|ROOT|TOOLCHAIN|SUMDB|ARCH|OS|FLAGS|.*CACHE)$|MAVEN_|GRADLE_|JAVA_HOME|LD_|CA_SANDBOX|` +
		`(PATH|HOME|CC|CXX|VIRTUAL_ENV|TMPDIR)$)|COLOR|_PROXY$`)
	testsAndShips = lazy.Regexp(`(?i)^(ci|tests?|build).*(release|publish|deploy|docs|wheels)`)
	ownSecret     = lazy.Regexp(`secrets\.`)
	// reportSecret matches the secrets that only serve a report.
	reportSecret = lazy.Regexp(`(?i)github_token|codecov|coveralls|sonar|turbo`)
	// runnerFiles stand in for GitHub's runner, and the files through which steps talk to it.
	runnerFiles = []string{
		"GITHUB_WORKSPACE=" + sandbox.RepoDir, "RUNNER_OS=Linux", "RUNNER_TEMP=/tmp", "GITHUB_ACTIONS=true",
		"GITHUB_OUTPUT=/dev/null", "GITHUB_STEP_SUMMARY=/dev/null", "GITHUB_PATH=/dev/null", "GITHUB_ENV=/dev/null",
	}
)

// WorkflowSuites returns each distinct step that runs tests when the repository
// changes, as a box can run it. Those whose jobs need nothing more come first.
func (r *Repo) WorkflowSuites() []Suite {
	if r.stated != nil {
		return *r.stated
	}
	r.stated = new([]Suite)
	var suites []Suite
	for _, job := range slices.DeleteFunc(slices.Clone(r.TestJobs()), WorkflowJob.isSide) {
		ofStep := make([][]Suite, len(job.Steps)) // so that a step runs for every row before the next one does
		for _, row := range job.rows() {
			if r.stepBytes += len(job.Steps); r.stepBytes > maxStepBytes || r.Err() != nil {
				break
			}
			(&stepReader{Repo: r, WorkflowJob: job, row: row}).addSuites(ofStep)
		}
		suites = append(suites, slices.Concat(ofStep...)...)
	}
	slices.SortStableFunc(suites, func(a, b Suite) int {
		return cmp.Compare(min(len(a.Needs+a.Unusable), 1), min(len(b.Needs+b.Unusable), 1))
	})
	type key struct {
		stack           Name
		target, command string
		Selection
	}
	seen := map[key]bool{}
	for _, s := range suites {
		k := key{stack: s.Stack, target: s.Target, Selection: s.Selection}
		if s.Stack == "" {
			k.command = s.Command
		}
		if !seen[k] {
			seen[k], *r.stated = true, append(*r.stated, s)
		}
	}
	return *r.stated
}

// isSide reports whether a job is no ordinary test of this repository's changes.
func (j WorkflowJob) isSide() bool {
	on := j.workflow.Get("on")
	triggered := on == nil || slices.ContainsFunc(append(on.Texts(), on.Keys()...), func(event string) bool {
		return slices.Contains(onChanges, event)
	})
	file := path.Base(j.File)
	return !triggered || IsSideName(j.id) || IsSideName(file) && !testsAndShips().MatchString(file)
}

// A stepReader reads the steps of one run of a workflow job, in order.
type stepReader struct {
	*Repo
	WorkflowJob
	row row

	prepare    []Preparation
	preparedIn []string
	exported   []string // by earlier steps
	needs      string
	said       string // the text of the steps that are kept, and of the scripts that they call
}

func (j *stepReader) addSuites(ofStep [][]Suite) {
	for i, step := range j.Steps {
		look := j.lookup(j.row, step)
		if holds, known := look.holds(step.Get("if").Text()); !holds && (known || !step.mayTest()) {
			continue
		}
		if step.Get("run") == nil {
			if !j.takeAction(step, look) {
				break
			}
			continue
		}
		suite, role := j.takeStep(step, look)
		if role == Departs {
			break
		}
		if role == RunsTests && step.Get("continue-on-error").Text() != "true" {
			ofStep[i] = append(ofStep[i], suite)
		}
	}
}

// mayTest reports whether a step is worth taking when only a real run could tell whether its `if` holds.
func (s WorkflowStep) mayTest() bool { return testName().MatchString(s.Get("run").Text()) }

// takeAction reports whether the job is still about this checkout, on a toolchain that a box has.
func (j *stepReader) takeAction(step WorkflowStep, look lookup) bool {
	action := step.Get("uses").Text()
	toolchain, _ := look.render(step.Get("with", "toolchain").Text())
	if strings.Contains(action, "download-artifact") {
		j.needs = cmp.Or(j.needs, "another job's files")
	}
	return !slices.ContainsFunc([]string{action, toolchain}, unreleased().MatchString) &&
		step.Get("with", "repository") == nil
}

// takeStep returns a step's suite if it runs tests, and otherwise keeps what it prepares.
func (j *stepReader) takeStep(step WorkflowStep, look lookup) (Suite, Role) {
	setting := func(key string) string {
		node := cmp.Or(step.Get(key), j.job.Get("defaults", "run", key), j.workflow.Get("defaults", "run", key))
		value, _ := look.render(node.Text())
		return value
	}
	src, known := look.render(step.Get("run").Text())
	j.stepBytes += len(src)
	dir, inside := Within(".", strings.Replace(setting("working-directory"), sandbox.RepoDir, ".", 1))
	parsed, program := script.Parse(src), setting("shell")
	isShell := program == "" || strings.HasPrefix(program, "bash") || strings.HasPrefix(program, "sh")
	if parsed == nil || !inside || !isShell {
		return Suite{}, Needless
	}
	whole := j.trim(dir, parsed)
	command := parsed.String()
	if whole.Role == RunsTests || len(whole.PreparedIn) > 0 {
		j.said += command
		for _, c := range parsed.Calls() {
			j.said += j.Text(j.scriptOf(dir, c))
		}
	}
	if !parsed.IsChain() {
		flags := map[bool]string{true: "-eo pipefail", false: "-e"}[program == "bash"]
		command, whole.NoArgs = "bash "+flags+" -c "+shell.Quote(command), true
	}
	if whole.Role != RunsTests {
		// What a step would wait for is not coming.
		if len(whole.PreparedIn) > 0 && known && whole.Role != Departs && (j.needs == "" || !parsed.Waits()) {
			j.prepare = append(j.prepare, Preparation{Dir: dir, Command: command, From: j.File, Build: whole.Role == Builds})
			j.preparedIn = append(j.preparedIn, whole.PreparedIn...)
		}
		return Suite{}, whole.Role
	}
	suite := Suite{Dir: dir, Command: command, From: j.File, Origin: FromWorkflow, Meaning: whole}
	suite.Prepare, suite.PreparedIn = slices.Clip(j.prepare), slices.Concat(j.preparedIn, whole.PreparedIn)
	suite.Needs = cmp.Or(j.needs, suite.Needs)
	suite.Defaults = j.variables(step, look)
	for _, pair := range runnerFiles {
		name, _, _ := strings.Cut(pair, "=")
		if strings.Contains(j.said, name) {
			suite.Defaults = append(suite.Defaults, pair)
		}
	}
	for _, value := range slices.Concat(step.Get("env").Values(), j.job.Get("env").Values()) {
		if ownSecret().MatchString(value.Text()) && !reportSecret().MatchString(value.Text()) {
			suite.Needs = cmp.Or(suite.Needs, "a secret")
		}
	}
	if !known {
		suite.Unusable = "only a run on GitHub has its values"
	}
	return suite, RunsTests
}

// trim drops from a step the calls that a box does without, and returns the meaning of the rest.
func (j *stepReader) trim(dir string, parsed *script.Script) (whole Meaning) {
	calls := parsed.Calls()
	for i, c := range calls {
		switch m := j.meaningOf(dir, c, 0); {
		case m.Role == Departs && whole.Role != RunsTests:
			return m
		case m.Role == RunsTests:
			whole = whole.and(m)
			whole.NoArgs = whole.NoArgs || i < len(calls)-1
		case m.Role == Brings && whole.Role != RunsTests:
			j.needs = cmp.Or(j.needs, c.Program())
			c.Drop()
		case m.Role != Prepares && m.Role != Builds:
			c.Drop()
		case strings.Contains(c.Output, "GITHUB_"):
			if strings.Contains(c.Output, "GITHUB_ENV") && c.Program() == "echo" {
				j.exported = slices.Concat(c.Operands(), j.exported)
			}
			c.Drop()
		default:
			makeRepeatable(c)
			if whole = whole.and(m); m.Role == Builds && whole.Role != RunsTests {
				whole.Role = Builds
			}
		}
	}
	return whole
}

// makeRepeatable suits a call to a kept box, which has what an earlier run made, and may have the user's own .env.
func makeRepeatable(c *script.Call) {
	switch {
	case c.Program() == "mkdir" && !c.Has("-p"):
		c.Replace(1, 1, "-p")
	case c.Program() == "cp" && strings.HasPrefix(path.Base(c.Words[len(c.Words)-1]), ".env"):
		c.Replace(1, 1, "-n")
	}
}

// variables returns the step's plain ones, the innermost first.
func (j *stepReader) variables(step WorkflowStep, look lookup) (pairs []string) {
	const maxPairs = 100
	workspace := strings.NewReplacer("$GITHUB_WORKSPACE", sandbox.RepoDir, "${GITHUB_WORKSPACE}", sandbox.RepoDir)
	add := func(name, value string) {
		value = workspace.Replace(value)
		if shell.IsName(name) && !toolSetting().MatchString(name) && !strings.Contains(value, "$") && len(pairs) < maxPairs {
			pairs = append(pairs, name+"="+value)
		}
	}
	addTable := func(table *markup.Node) {
		for _, name := range table.Keys()[:min(len(table.Keys()), maxPairs)] {
			value, _ := look("env." + name)
			if value != "" {
				add(name, value)
			}
		}
	}
	addTable(step.Get("env"))
	for _, pair := range j.exported {
		name, value, _ := strings.Cut(pair, "=")
		add(name, value)
	}
	addTable(j.job.Get("env"))
	addTable(j.workflow.Get("env"))
	return pairs
}
