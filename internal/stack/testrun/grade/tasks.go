// Package grade reads tasks and predictions as SWE-bench's exports spell them, and sets a run's results against a task.
package grade

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// A Task is a commit, and the tests that a patch for it must pass.
type Task struct {
	ID         string `json:"instance_id"`
	Repo       string `json:"repo"` // a folder or a URL
	BaseCommit string `json:"base_commit"`
	Patch      string `json:"patch"`      // the reference, which may be missing
	TestPatch  string `json:"test_patch"` // applied after the patch that is graded
	FailToPass Names  `json:"FAIL_TO_PASS"`
	PassToPass Names  `json:"PASS_TO_PASS"`
}

// Names are tests, as their runner prints them.
type Names []string

// progressMark is the end of a line of pytest's, which the makers of SWE-bench sometimes took for a name.
var progressMark = lazy.Regexp(`^\[( *\d+%\])?$`)

// UnmarshalJSON also takes a string that holds the list, as most exports have.
func (n *Names) UnmarshalJSON(data []byte) error {
	var inner string
	if json.Unmarshal(data, &inner) == nil && inner != "" {
		data = []byte(inner)
	}
	if json.Unmarshal(data, (*[]string)(n)) != nil {
		return errors.New("FAIL_TO_PASS and PASS_TO_PASS must be lists of names, or strings that hold such lists")
	}
	*n = slices.DeleteFunc(*n, progressMark().MatchString)
	return nil
}

// Check says what a task lacks.
func (t Task) Check() error {
	for _, field := range [][2]string{{"instance_id", t.ID}, {"repo", t.Repo}, {"base_commit", t.BaseCommit}} {
		if strings.TrimSpace(field[1]) == "" {
			return fmt.Errorf("it has no %s", field[0])
		}
	}
	if len(t.FailToPass)+len(t.PassToPass) == 0 {
		return errors.New("it names no test in FAIL_TO_PASS or PASS_TO_PASS")
	}
	return nil
}

// ReadTasks reads JSON lines, or a list.
func ReadTasks(data []byte) (tasks []Task, err error) {
	seen := map[string]bool{}
	err = each(data, func(record json.RawMessage) error {
		var t Task
		if err := json.Unmarshal(record, &t); err != nil {
			return err
		}
		if seen[t.ID] {
			return fmt.Errorf("%.80q is there twice", t.ID)
		}
		seen[t.ID], tasks = true, append(tasks, t)
		return t.Check()
	})
	if err == nil && len(tasks) == 0 {
		err = errors.New("it holds no task")
	}
	return tasks, err
}

type prediction struct {
	ID    string          `json:"instance_id"`
	Patch json.RawMessage `json:"model_patch"` // null is an empty patch
}

// ReadPredictions returns the patches by instance_id. It reads JSON lines, a list, or an object with those keys.
func ReadPredictions(data []byte) (map[string]string, error) {
	patches := map[string]string{}
	add := func(p prediction) error {
		var patch string
		switch _, twice := patches[p.ID]; {
		case p.ID == "" || json.Unmarshal(p.Patch, &patch) != nil:
			return errors.New("it needs an instance_id, and a model_patch that is text")
		case twice:
			return fmt.Errorf("%.80q is there twice", p.ID)
		}
		patches[p.ID] = patch
		return nil
	}
	return patches, each(data, func(record json.RawMessage) error {
		var one prediction
		var byID map[string]prediction
		if err := json.Unmarshal(record, &one); err != nil || one.ID != "" || json.Unmarshal(record, &byID) != nil {
			return errors.Join(err, add(one))
		}
		for id, p := range byID {
			if p.ID = id; add(p) != nil {
				return add(p)
			}
		}
		return nil
	})
}

// each calls use with every value of a stream, or item of a list. An error names the line.
func each(data []byte, use func(json.RawMessage) error) error {
	data = text.Decode(data)
	decoder := json.NewDecoder(bytes.NewReader(data))
	isList := bytes.HasPrefix(bytes.TrimSpace(data), []byte("["))
	if isList {
		_, _ = decoder.Token() // the bracket
	}
	for !isList || decoder.More() {
		var record json.RawMessage
		start := int(decoder.InputOffset())
		start += max(slices.IndexFunc(data[start:], func(c byte) bool { return c > ' ' && c != ',' }), 0)
		err := decoder.Decode(&record)
		if errors.Is(err, io.EOF) && !isList {
			return nil
		} else if err == nil {
			err = use(record)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", bytes.Count(data[:start], []byte("\n"))+1, err)
		}
	}
	if _, err := decoder.Token(); err != nil || decoder.More() {
		return errors.New("the list is cut short, or has more after it")
	}
	return nil
}
