package sandbox

import (
	"io"
	"os"
	"time"

	"github.com/sandbox/sandbox/network"
)

// Settings are the choices that stay with a sandbox, so that a kept volume
// comes back as it was. The JSON form is stored in a label.
type Settings struct {
	Policy  network.Policy `json:"net"`
	Allow   []string       `json:"allow,omitempty"`
	Limits  Limits         `json:"limits,omitzero"`
	Image   string         `json:"image,omitempty"`
	Builder Builder        `json:"builder,omitempty"`

	Apt []string `json:"apt,omitempty"`
	// AsOf is a time in RFC 3339, AsOfCommit until that is settled, or empty for today's versions.
	AsOf     string    `json:"asOf,omitempty"`
	Services []Service `json:"services,omitempty"`
	Secrets  []string  `json:"secrets,omitempty"` // NAME@HOST[:PORT], and never a value
	Runtime  string    `json:"runtime,omitempty"`
	// Owner ties the box to a process: it stops when that ends.
	Owner string `json:"owner,omitempty"`
	Guard
	Overrides
}

// Overrides are the flags that outrank a settings file for as long as the box lasts.
type Overrides struct {
	Runtimes   map[string]string `json:"runtimes,omitempty"`   // versions, by stack
	HasSetup   bool              `json:"hasSetup,omitempty"`   // a --setup has run
	NoRepoFile bool              `json:"noRepoFile,omitempty"` // sandbox.toml is passed over
}

// The words that --as-of takes.
const (
	AsOfCommit = "commit" // the day of the repository's commit
	AsOfToday  = "today"
)

// Guard says what a clone and an install may reach. The zero value is everything.
type Guard struct {
	// Guarded limits them to public addresses, the user's mirrors and InstallAllow.
	Guarded      bool     `json:"guarded,omitempty"`
	InstallAllow []string `json:"installAllow,omitempty"`
}

// Warnings is what must be said each time a box gets these settings.
func (s Settings) Warnings() []string {
	if s.Policy != network.Allowlist {
		return nil
	}
	warnings := []string{"the allowlist policy is EXPERIMENTAL: the box can send anything to a host that you allow"}
	if len(s.Allow) == 0 {
		warnings = append(warnings, "no --allow was given, so the box is offline")
	}
	return warnings
}

// Limits bound a container. A zero field takes its default.
type Limits struct {
	Memory int64   `json:"memory,omitempty"` // bytes
	CPUs   float64 `json:"cpus,omitempty"`
	Pids   int     `json:"pids,omitempty"`
	Disk   int64   `json:"disk,omitempty"` // bytes, in a box's repository and home
}

// The range of the Limits that a user may ask for.
const (
	MinMemory = 16 << 20
	MinCPUs   = 0.01
	MaxCPUs   = 4096
	MinPids   = 16
	MinDisk   = 16 << 20
)

// Builder names what plans a repository's dependencies. Empty is BuilderAuto.
type Builder string

// The values of --builder.
const (
	BuilderAuto     Builder = "auto"
	BuilderNixpacks Builder = "nixpacks"
	BuilderBuiltin  Builder = "builtin"
	BuilderNone     Builder = "none"
)

// BuilderNames lists them.
func BuilderNames() []string {
	return []string{string(BuilderAuto), string(BuilderNixpacks), string(BuilderBuiltin), string(BuilderNone)}
}

// DefaultExecTimeout is the deadline of a command that names none.
const DefaultExecTimeout = 30 * time.Minute

// ExecRequest is one command to run.
type ExecRequest struct {
	ID      string
	Argv    []string
	Env     []string  // NAME=value, with shell identifiers as names; values may be secrets
	Workdir string    // relative to the repository unless absolute
	Stdin   io.Reader // nil is an empty input; may block for ever
	Stdout  io.Writer
	Stderr  io.Writer
	Timeout time.Duration // always positive
	// MaxBytes is the output, both streams together, past which the command is
	// ended as an overflow. It is positive, or dockerexec.Unlimited.
	MaxBytes int64
	// KillOnCancel ends only this command's processes, where the default is to
	// stop the whole sandbox. It covers a timeout and an overflow too.
	KillOnCancel bool
	// StopIfAlone, with KillOnCancel, stops the sandbox after all if nothing else runs in it.
	StopIfAlone bool
	// Housekeeping marks work of our own, which Interrupt leaves alone where it can.
	Housekeeping bool
	// EvenIfExpired lets housekeeping read the files of an expired sandbox.
	EvenIfExpired bool
}

// ShellRequest is an interactive or piped shell.
type ShellRequest struct {
	ID       string
	Shell    string // "sh" or "bash"
	Terminal bool   // Stdin and Stdout are a terminal

	Stdin, Stdout, Stderr *os.File
}

// StartRequest names a stopped sandbox or a kept volume.
type StartRequest struct {
	ID       string
	CAFile   string
	Progress Progress
}

// DestroyRequest names a sandbox to remove.
type DestroyRequest struct {
	ID         string
	KeepVolume bool
}

// PruneRequest selects sandboxes to remove; the zero value selects all.
type PruneRequest struct {
	OlderThan time.Duration
	Images    bool     // also cached images that no box uses
	Budget    int64    // if set, only as many of those as it takes for the rest to fit in this many bytes
	DryRun    bool     // report what would go, and remove nothing
	Gone      []string // containers that a dry run would have removed by now
}
