package compare

import (
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/testrun"
)

// Change is what a change does to the tests and the dependencies of its base.
type Change struct {
	Result
	Base BaseResult `json:"base"`
	// Commands are the edits to the test commands, the scripts that they call and the runners' settings.
	Commands []stack.CommandEdit `json:"commands"`
	Packages Packages            `json:"packages"`
	Reruns   Reruns              `json:"reruns"`
}

// BaseResult is how the base's first run ended.
type BaseResult struct {
	Ref    string         `json:"ref"`
	Commit string         `json:"commit"`
	Status testrun.Status `json:"status"`
	Counts testrun.Counts `json:"counts"`
	Hit    bool           `json:"hit"`
	Error  string         `json:"error,omitempty"` // why it could not be set up
	Notes  []string       `json:"notes"`           // those that the change's box has not
}

// Reruns counts the runs after each side's first.
type Reruns struct {
	Base   int `json:"base"`
	Change int `json:"change"`
}
