package mcp

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/box"
)

// maxKnownBytes bounds the names that are remembered for one box. Any other is looked for in all of its tests.
const maxKnownBytes = 4 << 20

// knownTests remembers where each of a box's tests is, and how it last ended.
type knownTests struct {
	mu    sync.Mutex
	tests map[testID]box.TestStatus
	bytes int
	// failedStep is set if a suite has failed in a way that names no test.
	failedStep bool
}

type testID struct{ name, place string }

// record forgets all else after a whole run, since tests may have gone.
func (k *knownTests) record(result box.TestResult, isWhole bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tests == nil || isWhole && result.Status != box.Errored {
		k.tests, k.bytes, k.failedStep = map[testID]box.TestStatus{}, 0, false
	}
	for _, status := range []box.TestStatus{box.Passed, box.Failed} { // of two with one name, the failure counts
		for _, suite := range result.Suites {
			k.failedStep = k.failedStep || suite.Status == box.Failed && (suite.Counts.Failed == 0 || len(suite.Halted) > 0)
			for _, t := range suite.Tests {
				id := testID{t.Name, t.Place}
				_, known := k.tests[id]
				switch {
				case t.Status != status:
				case known:
					k.tests[id] = status
				case k.bytes < maxKnownBytes || status == box.Failed && k.bytes < 2*maxKnownBytes:
					k.tests[testID{strings.Clone(t.Name), t.Place}], k.bytes = status, k.bytes+len(t.Name)+64
				}
			}
		}
	}
}

// choose returns the tests that a call asks for, which is none if it asks for all.
func (k *knownTests) choose(in testInput) (only []box.TestCase, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case !in.Failed && len(in.Only) == 0:
		return nil, nil
	case in.Command != "":
		return nil, errors.New("command is run as it is: leave it out, or leave out only and failed")
	case in.Failed && k.failedStep: // it may have kept any test from running
		return nil, nil
	}
	unknown := slices.Clone(in.Only)
	byName := func(a, b testID) int { return strings.Compare(a.name+a.place, b.name+b.place) }
	for _, id := range slices.SortedFunc(maps.Keys(k.tests), byName) {
		if in.Failed && k.tests[id] == box.Failed || slices.Contains(in.Only, id.name) {
			only = append(only, box.TestCase{Name: id.name, Place: id.place})
			unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == id.name })
		}
	}
	for _, name := range unknown {
		only = append(only, box.TestCase{Name: name})
	}
	if len(only) == 0 {
		return nil, errors.New("no test of this sandbox is known to have failed; call sandbox_test without failed")
	}
	return only, nil
}
