package live

import "strings"

// The types below restate the JSON results on purpose: a key renamed in the
// product must break these tests.

// Box is the result of create.
type Box struct {
	ID          string   `json:"id"`
	VolumeName  string   `json:"volumeName"`
	Image       string   `json:"image"`
	ContainerID string   `json:"containerId"`
	Notes       []string `json:"notes"`
}

// Exec is the result of exec.
type Exec struct {
	ID          string   `json:"id"`
	ExitCode    int      `json:"exitCode"`
	Stdout      string   `json:"stdout"`
	Stderr      string   `json:"stderr"`
	Truncated   bool     `json:"truncated"`
	TimedOut    bool     `json:"timedOut"`
	Aborted     bool     `json:"aborted"`
	Overflowed  bool     `json:"overflowed"`
	OOMKilled   bool     `json:"oomKilled"`
	DeniedHosts []string `json:"deniedHosts"`
}

// Teardown is the result of destroy and of prune.
type Teardown struct {
	RemovedContainers   []string `json:"removedContainers"`
	RemovedVolumes      []string `json:"removedVolumes"`
	RemovedImages       []string `json:"removedImages"`
	KeptVolumes         []string `json:"keptVolumes"`
	FailureCount        int      `json:"failureCount"`
	RemainingContainers []string `json:"remainingContainers"`
	RemainingVolumes    []string `json:"remainingVolumes"`
}

// Create runs `sandbox create args`, which must succeed, and has the product
// destroy the box when the test ends.
func (e *Env) Create(args ...string) Box {
	e.T.Helper()
	box := Decode[Box](e.Must(append([]string{"create"}, args...)...))
	asNow := e.With(e.T)
	e.T.Cleanup(func() { asNow.Must("destroy", box.ID) })
	return box
}

// Exec runs a command in a box. The command may fail, but the exit code must
// be the one in the JSON.
func (e *Env) Exec(id string, argv ...string) Exec {
	e.T.Helper()
	result := e.Run(append([]string{"exec", id, "--"}, argv...)...)
	exec := Decode[Exec](result)
	result.Want(exec.ExitCode)
	return exec
}

// Sh runs a script in a box under `sh -e`. It must succeed, and Sh returns its
// trimmed stdout.
func (e *Env) Sh(id, script string) string {
	e.T.Helper()
	return strings.TrimSpace(Decode[Exec](e.Must("exec", id, "--", "sh", "-ec", script)).Stdout)
}
