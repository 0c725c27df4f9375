package stack

import (
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Workflows are only hints, so those past these bounds are passed over, and so
// is one that cannot be read.
const (
	maxWorkflows     = 40
	maxWorkflowBytes = 128 << 10
	maxJobs          = 200
	maxSteps         = 200 // of one job
	maxChoices       = 32  // that one expression stands for
)

var (
	workflowFile = lazy.Regexp(`^(workflows/[^/]+|actions/.+/action)\.ya?ml$`)
	expression   = lazy.Regexp(`^\$\{\{\s*(matrix|env|inputs)((?:\.[\w-]+)+)\s*\}\}$`)
	testCommand  = lazy.Regexp(`(?i)test|\btox\b|\bnox\b|\bjest\b|\bmocha\b|\bcoverage\b`)
)

// A WorkflowJob is one job of the repository's GitHub workflows.
type WorkflowJob struct {
	File string
	// Steps include those of the repository's own actions that it uses.
	Steps []WorkflowStep

	id            string
	job, workflow *markup.Node
}

// A WorkflowStep is one step of a WorkflowJob.
type WorkflowStep struct {
	*markup.Node
	// call and action are set for a step of one of the repository's own actions.
	call, action *markup.Node
}

func (r *Repo) workflowFiles() []string {
	files := r.Small(maxWorkflowBytes, r.FilesUnder(".github", workflowFile())...)
	return files[:min(len(files), maxWorkflows)]
}

// TestJobs returns the jobs that seem to run tests.
func (r *Repo) TestJobs() []WorkflowJob {
	if r.jobs != nil {
		return *r.jobs
	}
	r.jobs = new([]WorkflowJob)
	var budget markup.Budget
	files, documents := r.workflowFiles(), map[string]*markup.Node{}
	for _, file := range files {
		var err error
		if documents[file], err = markup.YAML(r.Text(file), &budget); err != nil {
			r.Note("%s is passed over: %.200v", file, err)
		}
	}
	for _, file := range files {
		for _, id := range documents[file].Get("jobs").Keys() {
			job := documents[file].Get("jobs", id)
			j := WorkflowJob{File: file, Steps: stepsOf(job, documents), id: id, job: job, workflow: documents[file]}
			if len(*r.jobs) < maxJobs && slices.ContainsFunc(j.Commands(), testCommand().MatchString) {
				*r.jobs = append(*r.jobs, j)
			}
		}
	}
	return *r.jobs
}

func stepsOf(job *markup.Node, documents map[string]*markup.Node) []WorkflowStep {
	var steps []WorkflowStep
	for _, step := range job.Get("steps").Items() {
		steps = append(steps, WorkflowStep{Node: step})
		if dir, own := strings.CutPrefix(step.Get("uses").Text(), "./"); own {
			for _, file := range InEach([]string{dir}, "action.yml", "action.yaml") {
				for _, inner := range documents[file].Get("runs", "steps").Items() {
					steps = append(steps, WorkflowStep{inner, step, documents[file]})
				}
			}
		}
		if len(steps) >= maxSteps {
			return steps[:maxSteps]
		}
	}
	return steps
}

// Commands returns the shell text of each step that has some, in order.
func (j WorkflowJob) Commands() []string {
	var commands []string
	for _, step := range j.Steps {
		commands = append(commands, step.Get("run").Texts()...)
	}
	return commands
}

// Values returns what a value in a step stands for: itself, or if it is one
// expression, each of the values that the matrix, env or inputs give it.
func (j WorkflowJob) Values(step WorkflowStep, value *markup.Node) []string {
	m := expression().FindStringSubmatch(value.Text())
	if m == nil {
		return slices.DeleteFunc(value.Texts(), func(text string) bool { return strings.Contains(text, "${{") })
	}
	keys := strings.Split(m[2][1:], ".")
	var choices []*markup.Node
	switch m[1] {
	case "matrix":
		matrix := j.job.Get("strategy", "matrix")
		for _, row := range append([]*markup.Node{matrix}, matrix.Get("include").Items()...) {
			for _, item := range row.Get(keys[0]).Items() {
				choices = append(choices, item.Get(keys[1:]...))
			}
		}
	case "env":
		choices = []*markup.Node{j.job.Get("env").Get(keys...), j.workflow.Get("env").Get(keys...)}
	case "inputs":
		if given := step.call.Get("with").Get(keys...); given != nil {
			return j.Values(WorkflowStep{Node: step.call}, given)
		}
		choices = []*markup.Node{step.action.Get("inputs", keys[0], "default")}
	}
	var values []string
	for _, choice := range choices[:min(len(choices), maxChoices)] {
		values = append(values, choice.Texts()...)
	}
	return values
}

// Tested returns the versions of a toolchain that the test jobs ask for, or else Travis CI's.
func (r *Repo) Tested(t Toolchain) []Requirement {
	const maxValues = 200
	var tested []Requirement
	for _, job := range r.TestJobs() {
		for _, step := range job.Steps {
			for _, value := range job.Values(step, step.Get("with", t.Input)) {
				for _, line := range SignificantLines(value) {
					if tested = append(tested, Requirement{job.File, line}); len(tested) == maxValues {
						return tested
					}
				}
			}
		}
	}
	if key := t.TravisKey; len(tested) == 0 && key != "" {
		values := r.Travis().Get(key).Texts()
		for _, job := range r.Travis().Select("matrix.include", "jobs.include").Items() {
			values = append(values, job.Get(key).Texts()...)
		}
		for _, value := range values[:min(len(values), maxValues)] {
			tested = append(tested, Requirement{travisFile, value})
		}
	}
	return tested
}

const travisFile = ".travis.yml"

// Travis returns the settings of Travis CI, unless workflows have taken its place.
func (r *Repo) Travis() *markup.Node {
	if len(r.TestJobs()) > 0 {
		return nil
	}
	return r.ParseHint(travisFile, markup.YAML)
}

// Get looks up a key of the job itself, such as services.
func (j WorkflowJob) Get(keys ...string) *markup.Node { return j.job.Get(keys...) }

// Envs returns the tables of variables of the workflow, the job and its steps.
func (j WorkflowJob) Envs() []*markup.Node {
	tables := []*markup.Node{j.workflow.Get("env"), j.job.Get("env")}
	for _, step := range j.Steps {
		tables = append(tables, step.Get("env"))
	}
	return tables
}
