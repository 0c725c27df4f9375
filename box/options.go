package box

import (
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/names"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/network"
)

// CreateOptions describe a new box. Only Source is required.
type CreateOptions struct {
	Source string // a folder, or an https or ssh URL of a git repository
	Name   string // works wherever the id does
	// TTL makes the box stop by itself after this long, with no process of ours
	// alive. A later Create or Prune removes it. Zero is for ever.
	TTL time.Duration

	Ref    string // the branch, tag or commit to clone
	Depth  int    // commits to clone; zero is one, and a negative number is all
	SSHKey string // a private key's file, for the clone
	CAFile string // more certificates to trust in the clone and the install

	Builder string // what plans the install: "auto" (the default), "nixpacks", "builtin" or "none"
	Image   string // the base image, in place of the one for the repository's stack
	Rebuild bool   // install again, ignoring the cache

	Memory int64   // in bytes; zero is 4 GiB
	CPUs   float64 // zero is 2
	Pids   int     // processes and threads; zero is 512

	Network network.Policy // the zero value is offline
	Setup   string         // with network.CloneThenCut: shell text to run once with the network up
	Allow   []string       // with network.Allowlist, which is experimental: HOST[:PORT] rules

	Provider   Provider
	Snapshot   string // with Daytona: the snapshot to start from
	Unconfined bool   // accept a provider that has no isolation

	Progress Progress
}

// Progress hears how a long call is going. Any of its functions may be nil. The
// text may come from the repository.
type Progress struct {
	Phase func(name string) // ends the current phase, and begins the next
	Line  func(line string) // the latest output of the current phase
	End   func(ok bool)     // ends the current phase, if there is one
	Note  func(note string) // a note of the new box that is not a warning
}

func (p Progress) listener() sandbox.Progress {
	return sandbox.Progress{OnPhase: p.Phase, OnLine: p.Line, OnFail: func() { p.end(false) }}
}

func (p Progress) end(ok bool) {
	if p.End != nil {
		p.End(ok)
	}
}

func (o CreateOptions) request() (sandbox.CreateRequest, error) {
	req := sandbox.CreateRequest{
		Source: o.Source, Name: o.Name, TTL: o.TTL, Ref: o.Ref, SSHKey: o.SSHKey, CAFile: o.CAFile, Rebuild: o.Rebuild, Setup: o.Setup,
		Settings: sandbox.Settings{
			Policy: o.Network, Allow: o.Allow, Image: o.Image, Builder: sandbox.Builder(o.Builder),
			Limits: sandbox.Limits{Memory: o.Memory, CPUs: o.CPUs, Pids: o.Pids},
		},
		Snapshot: o.Snapshot, Unconfined: o.Unconfined, Progress: o.Progress.listener(),
	}
	if o.Depth != 0 {
		depth := max(o.Depth, 0)
		req.Depth = &depth
	}
	return req, o.check()
}

func (o CreateOptions) check() error {
	builders := []sandbox.Builder{"", sandbox.BuilderAuto, sandbox.BuilderNixpacks, sandbox.BuilderBuiltin, sandbox.BuilderNone}
	switch {
	case o.Source == "":
		return sandbox.Usagef("requires a repo <url>")
	case !slices.Contains(builders, sandbox.Builder(o.Builder)):
		return sandbox.Usagef("unknown --builder value '%s'", o.Builder)
	case o.Memory != 0 && o.Memory < sandbox.MinMemory:
		return sandbox.Usagef("--memory must be %d bytes or more", sandbox.MinMemory)
	case o.CPUs != 0 && !(o.CPUs >= sandbox.MinCPUs && o.CPUs <= sandbox.MaxCPUs):
		return sandbox.Usagef("--cpus must be from %v to %v", sandbox.MinCPUs, sandbox.MaxCPUs)
	case o.Pids != 0 && o.Pids < sandbox.MinPids:
		return sandbox.Usagef("--pids must be %d or more", sandbox.MinPids)
	case o.Network < network.Offline || o.Network > network.Allowlist:
		return sandbox.Usagef("unknown network policy %d", o.Network)
	case o.Setup != "" && o.Network != network.CloneThenCut:
		return sandbox.Usagef("--setup requires --net clone-then-cut")
	case len(o.Allow) > 0 && o.Network != network.Allowlist:
		return sandbox.Usagef("--allow requires --net allowlist")
	}
	if _, err := network.ParseRules(o.Allow); err != nil {
		return sandbox.Usagef("--allow: %v", err)
	}
	return checkNameAndTTL(o.Name, o.TTL)
}

func checkNameAndTTL(name string, ttl time.Duration) error {
	if err := names.Check(name); name != "" && err != nil {
		return sandbox.Usagef("invalid --name value '%s' (%v)", name, err)
	}
	if ttl < 0 {
		return sandbox.Usagef("--ttl must not be negative")
	}
	return nil
}
