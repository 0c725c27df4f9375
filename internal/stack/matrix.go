package stack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// maxRows is GitHub's own limit on a matrix.
const maxRows = 256

// A row is one run of a job: the value of each of its matrix's keys.
type row map[string]*markup.Node

var (
	otherPlatform = lazy.Regexp(`(?i)macos|windows|freebsd|darwin|\barm|aarch64|i686|wasm|s390|powerpc|riscv`)
	// unreleased matches a toolchain that a box does not have.
	unreleased = lazy.Regexp(`(?i)nightly|^beta|^pypy|^graalpy|-dev$|^tip$`)
)

// rows returns the job's runs that a box can stand for: those on Linux, with a released toolchain.
func (j WorkflowJob) rows() []row {
	matrix := j.job.Get("strategy", "matrix")
	rows := []row{{}}
	for _, key := range matrix.Keys()[:min(len(matrix.Keys()), maxChoices)] {
		if key == "include" || key == "exclude" {
			continue
		}
		var wider []row
		for _, r := range rows {
			for _, value := range matrix.Get(key).Items() {
				if len(wider) < maxRows {
					wider = append(wider, maps.Clone(r))
					wider[len(wider)-1][key] = value
				}
			}
		}
		rows = wider
	}
	excluded := matrix.Get("exclude").Items()
	for _, entry := range excluded[:min(len(excluded), maxRows)] {
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.agrees(entry, matrix) })
	}
	return slices.DeleteFunc(included(rows, matrix), func(r row) bool { return !j.isOrdinary(r) })
}

// included applies the matrix's `include`: each adds to the rows that it agrees with, or else is a row.
func included(rows []row, matrix *markup.Node) []row {
	extras := matrix.Get("include").Items()
	if len(extras) > 0 && len(rows) == 1 && len(rows[0]) == 0 {
		rows = nil
	}
	original := len(rows)
	for _, extra := range extras[:min(len(extras), maxRows)] {
		targets := slices.DeleteFunc(slices.Clone(rows[:original]), func(r row) bool { return !r.agrees(extra, matrix) })
		if len(targets) == 0 {
			targets = []row{{}}
			rows = append(rows, targets...)
		}
		for _, r := range targets {
			for _, key := range extra.Keys()[:min(len(extra.Keys()), maxChoices)] {
				r[key] = extra.Get(key)
			}
		}
	}
	return rows
}

// agrees reports whether the row has the values that entry gives to the matrix's own keys.
func (r row) agrees(entry, matrix *markup.Node) bool {
	return entry.Kind() == markup.Table && !slices.ContainsFunc(entry.Keys(), func(key string) bool {
		return matrix.Get(key) != nil && r[key].Text() != entry.Get(key).Text()
	})
}

func (j WorkflowJob) isOrdinary(r row) bool {
	look := j.lookup(r, WorkflowStep{})
	for _, value := range r {
		for _, part := range append(value.Values(), value) {
			if otherPlatform().MatchString(part.Text()) || unreleased().MatchString(part.Text()) {
				return false
			}
		}
	}
	system, _ := look.render(strings.Join(j.job.Get("runs-on").Texts(), " "))
	tolerated, _ := look.render(j.job.Get("continue-on-error").Text())
	holds, known := look.holds(j.job.Get("if").Text())
	return !otherPlatform().MatchString(system) && tolerated != "true" && (holds || !known)
}

// aboutTheRunner holds the contexts that are the same in every box.
var aboutTheRunner = map[string]string{
	"runner.os": "Linux", "runner.temp": "/tmp", "github.workspace": sandbox.RepoDir,
}

// lookup gives the contexts of a step in one run of the job.
func (j WorkflowJob) lookup(r row, step WorkflowStep) lookup {
	const maxNesting = 4
	var at func(step WorkflowStep, depth int) lookup
	at = func(step WorkflowStep, depth int) lookup {
		return func(name string) (string, bool) {
			keys := strings.Split(name, ".")
			if len(keys) < 2 || depth == maxNesting {
				return "", false
			}
			var value *markup.Node
			inner := step
			switch keys[0] {
			case "matrix":
				matrix := j.job.Get("strategy", "matrix")
				if matrix.Kind() == markup.Scalar || matrix.Get("include").Kind() == markup.Scalar {
					return "", false
				}
				value = r[keys[1]].Get(keys[2:]...)
			case "env":
				value = cmp.Or(step.Get("env", keys[1]), j.job.Get("env", keys[1]), j.workflow.Get("env", keys[1]))
			case "inputs":
				inner = WorkflowStep{Node: step.call}
				value = cmp.Or(step.call.Get("with", keys[1]), step.action.Get("inputs", keys[1], "default"),
					j.workflow.Get("on", "workflow_call", "inputs", keys[1], "default"))
			default:
				text, known := aboutTheRunner[name]
				return text, known
			}
			const maxBytes = 500
			text, known := at(inner, depth+1).render(value.Text()[:min(len(value.Text()), maxBytes)])
			return text, known && len(value.Text()) <= maxBytes && (value != nil || keys[0] == "matrix")
		}
	}
	return at(step, 0)
}
