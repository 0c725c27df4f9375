package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

// The steps of a teardown that can fail. A remote sandbox counts as a
// container, and a local sandbox's folder as a volume.
const (
	RemoveContainer = "remove-container"
	RemoveVolume    = "remove-volume"
	RemoveImage     = "remove-image"
	ListContainers  = "list-containers"
	ListVolumes     = "list-volumes"
	ListImages      = "list-images"
)

const (
	// MaxListed bounds the failures in a result, and the names in a message.
	MaxListed = 25

	maxMessage = 300
)

// Failure is one step of a teardown that did not work.
type Failure struct {
	Op      string `json:"op"`
	Ref     string `json:"ref"`
	Code    int    `json:"code"` // docker's exit code, or a service's HTTP status
	Message string `json:"message"`

	elsewhere bool // not on a Docker engine
}

// ProviderFailure is NewFailure for a provider other than docker. Its code is an
// HTTP status, or 1.
func ProviderFailure(op, ref string, code int, message string) Failure {
	f := NewFailure(op, ref, code, message)
	f.elsewhere = true
	return f
}

// NewFailure puts message on one line and cuts it as the TypeScript tool does.
func NewFailure(op, ref string, code int, message string) Failure {
	message = strings.Join(strings.Fields(message), " ")
	if message == "" {
		message = "(no stderr from docker)"
	}
	if runes := []rune(message); len(runes) > maxMessage {
		message = string(runes[:maxMessage]) + "..."
	}
	return Failure{Op: op, Ref: ref, Code: code, Message: message}
}

// Teardown is what a destroy or a prune did, and what a last look still found.
type Teardown struct {
	ID                  string // the box, after a Destroy
	RemovedContainers   []string
	RemovedVolumes      []string
	RemovedImages       []string
	KeptVolumes         []string
	Failures            []Failure
	RemainingContainers []string
	RemainingVolumes    []string
	Notes               []string
}

// Add merges another teardown into t.
func (t *Teardown) Add(other Teardown) {
	t.RemovedContainers = slices.Concat(t.RemovedContainers, other.RemovedContainers)
	t.RemovedVolumes = slices.Concat(t.RemovedVolumes, other.RemovedVolumes)
	t.RemovedImages = slices.Concat(t.RemovedImages, other.RemovedImages)
	t.KeptVolumes = slices.Concat(t.KeptVolumes, other.KeptVolumes)
	t.Failures = slices.Concat(t.Failures, other.Failures)
	t.RemainingContainers = slices.Concat(t.RemainingContainers, other.RemainingContainers)
	t.RemainingVolumes = slices.Concat(t.RemainingVolumes, other.RemainingVolumes)
	t.Notes = slices.Concat(t.Notes, other.Notes)
}

// Err is nil only if nothing failed and nothing is left; otherwise it is an
// *IncompleteError.
func (t Teardown) Err() error {
	if len(t.Failures)+len(t.RemainingContainers)+len(t.RemainingVolumes) == 0 {
		return nil
	}
	return &IncompleteError{t}
}

// IncompleteError is a teardown that may have left something behind.
type IncompleteError struct{ Teardown Teardown }

func (*IncompleteError) Unwrap() error { return ErrIncomplete }

func (e *IncompleteError) Error() string {
	t := e.Teardown
	var b strings.Builder
	operations := "docker operation(s)"
	if slices.ContainsFunc(t.Failures, func(f Failure) bool { return f.elsewhere }) {
		operations = "operation(s)"
	}
	fmt.Fprintf(&b, "teardown INCOMPLETE — %d %s failed; %d container(s) and %d volume(s) still present.\n",
		len(t.Failures), operations, len(t.RemainingContainers), len(t.RemainingVolumes))
	writeCapped(&b, t.Failures, "failure", func(f Failure) string {
		if f.elsewhere {
			return fmt.Sprintf("%s %s: %s", f.Op, f.Ref, f.Message)
		}
		return fmt.Sprintf("%s %s: docker exit %d: %s", f.Op, f.Ref, f.Code, f.Message)
	})
	writeRemaining := func(kind string, refs []string) {
		writeCapped(&b, refs, kind, func(ref string) string { return "still present: " + kind + " " + ref })
	}
	writeRemaining("container", t.RemainingContainers)
	writeRemaining("volume", t.RemainingVolumes)
	b.WriteString("  Fix the cause, then destroy again; `sandbox list` shows what is left.")
	return b.String()
}

func writeCapped[T any](b *strings.Builder, items []T, kind string, line func(T) string) {
	for _, item := range items[:min(len(items), MaxListed)] {
		fmt.Fprintf(b, "  %s\n", line(item))
	}
	if more := len(items) - MaxListed; more > 0 {
		fmt.Fprintf(b, "  ... and %d more %s(s)\n", more, kind)
	}
}
