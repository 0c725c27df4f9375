package image

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/sandbox/sandbox/internal/host/state"
)

// retryAfter is how long a failure that has a fallback is not paid for again.
const retryAfter = time.Hour

// anyImage stands for every pull, when the failure was not one image's.
const anyImage = "*"

const failuresFile = "image-failures.json"

type failure struct {
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// loadFailures is a cache: what cannot be read counts as no failure.
func (s *Store) loadFailures() (failures map[string]failure) {
	if data, _ := state.ReadNote(s.engine.Env, failuresFile); json.Unmarshal(data, &failures) != nil || failures == nil {
		return map[string]failure{}
	}
	maps.DeleteFunc(failures, func(_ string, f failure) bool {
		return time.Since(f.At) > retryAfter || time.Until(f.At) > time.Minute
	})
	return failures
}

// recall returns why the first of subjects that failed lately did.
func (s *Store) recall(subjects ...string) string {
	failures := s.loadFailures()
	for _, subject := range subjects {
		if f, ok := failures[subject]; ok {
			return f.Reason
		}
	}
	return ""
}

// remember records a failure; an empty reason forgets one.
func (s *Store) remember(subject, reason string) {
	failures := s.loadFailures()
	if failures[subject] = (failure{reason, time.Now()}); reason == "" {
		delete(failures, subject)
	}
	data, _ := json.Marshal(failures)
	state.Note(s.engine.Env, data, failuresFile)
}
