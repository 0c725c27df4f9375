package mcp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/source"
	"github.com/sandbox/sandbox/internal/text"
)

type createInput struct {
	Source   string            `json:"source" jsonschema:"$source"`
	Ref      string            `json:"ref,omitempty" jsonschema:"a branch, tag or commit, of a URL or a folder"`
	Runtimes map[string]string `json:"runtimes,omitempty" jsonschema:"$runtimes"`
	waiting
}

func (s *server) create(ctx context.Context, req *sdk.CallToolRequest, in createInput) (work, error) {
	source, trusted, err := s.admit(in.Source)
	if err != nil {
		return work{}, err
	}
	o := s.Create
	o.Source, o.Ref, o.Runtimes = source, in.Ref, map[string]string{}
	maps.Copy(o.Runtimes, in.Runtimes)
	maps.Copy(o.Runtimes, s.Create.Runtimes) // the user's flags outrank the model
	j := s.boxJob("create", text.Mask(source), func(ctx context.Context, progress box.Progress) (*box.Box, error) {
		if o.Progress = progress; trusted {
			return s.createWithCredentials(ctx, o)
		}
		o.SSHKey = ""
		return s.client.Create(ctx, o)
	})
	return s.jobs.run(ctx, req, j, in.waiting, replyBytes)
}

// createWithCredentials uses a client that has them for this one call.
func (s *server) createWithCredentials(ctx context.Context, o box.CreateOptions) (*box.Box, error) {
	config := s.Config
	config.Env = hostenv.Env(config.Env).With(source.HostsVariable, strings.Join(s.GitHosts, ","))
	client, err := box.New(config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	made, err := client.Create(ctx, o)
	if err != nil {
		return nil, err
	}
	b, err := s.client.Open(ctx, made.ID)
	if err != nil {
		return nil, errors.Join(err, made.Destroy(ctx))
	}
	b.Image, b.Notes, b.Contents = made.Image, made.Notes, made.Contents
	return b, nil
}

type boxJobInput struct {
	inBox
	waiting
}

func (s *server) fork(ctx context.Context, req *sdk.CallToolRequest, in boxJobInput) (work, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return work{}, err
	}
	j := s.boxJob("fork "+b.ID, b.source, func(ctx context.Context, progress box.Progress) (*box.Box, error) {
		return b.Fork(ctx, box.ForkOptions{TTL: s.Create.TTL, Progress: progress})
	})
	return s.jobs.run(ctx, req, j, in.waiting, replyBytes)
}

// boxJob is the job that makes a box, and counts it as ours.
func (s *server) boxJob(what, source string, make func(context.Context, box.Progress) (*box.Box, error)) *job {
	j := &job{what: what, phase: "Making the sandbox"}
	j.do = func(ctx context.Context) (work, error) {
		b, err := s.adopt(source, func() (*box.Box, error) { return make(ctx, box.Progress{Phase: j.setPhase}) })
		if err != nil {
			return work{}, err
		}
		w := work{ID: b.ID, Image: b.Image, Notes: append(b.Notes, s.aboutEarlier(source)...)}
		for _, runtime := range b.Contents.Runtimes {
			w.Runtimes = append(w.Runtimes, runtime.Stack+" "+runtime.Version)
		}
		for _, step := range b.Contents.Install {
			w.Installed = append(w.Installed, inFolder(step.Name, step.Dir))
		}
		for _, suite := range b.Contents.Tests {
			w.Tests = append(w.Tests, inFolder(suite.Command, suite.Dir))
		}
		return w, nil
	}
	return j
}

func inFolder(command, dir string) string {
	if dir == "." {
		return command
	}
	return command + " (in " + dir + ")"
}

func (s *server) reset(ctx context.Context, req *sdk.CallToolRequest, in boxJobInput) (work, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return work{}, err
	}
	ending := s.cancelJobs(b)
	j := &job{what: "reset", box: b.Box, phase: "Resetting the sandbox"}
	j.do = func(ctx context.Context) (work, error) {
		for _, other := range ending { // one that saved its output afterwards would leave it in the box
			<-other.done
		}
		all, err := b.Reset(ctx)
		b.tests.record(box.TestResult{}, true)
		w := work{Discarded: []string{}}
		for _, name := range all.Paths[:min(len(all.Paths), 30)] {
			w.Discarded = append(w.Discarded, shorten(name, 100))
		}
		w.MoreDiscarded = all.Count - len(w.Discarded)
		return w, err
	}
	return s.jobs.run(ctx, req, j, in.waiting, replyBytes)
}

func (s *server) cancelJobs(b *ownBox) (cancelled []*job) {
	for _, j := range s.jobs.list() {
		if j.box == b.Box {
			j.cancel(nil)
			cancelled = append(cancelled, j)
		}
	}
	return cancelled
}

func (s *server) destroy(ctx context.Context, req *sdk.CallToolRequest, in boxJobInput) (work, error) {
	b, err := s.lookUp(in.inBox)
	if err != nil {
		return work{}, err
	}
	s.cancelJobs(b)
	j := &job{what: "destroy", box: b.Box, phase: "Removing the sandbox"}
	j.do = func(ctx context.Context) (work, error) {
		if err := b.Destroy(ctx); err != nil {
			return work{}, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.boxes, b.ID)
		return work{Destroyed: true}, nil
	}
	return s.jobs.run(ctx, req, j, in.waiting, replyBytes)
}

type addInput struct {
	Packages []string `json:"packages,omitempty" jsonschema:"as the project's manager writes them"`
	Dev      bool     `json:"dev,omitempty" jsonschema:"add them as development dependencies"`
	Stack    string   `json:"stack,omitempty" jsonschema:"node, python, go or rust, where there are several"`
	Dir      string   `json:"dir,omitempty" jsonschema:"the project's folder; default the outermost"`
	boxJobInput
}

func (s *server) addPackages(ctx context.Context, req *sdk.CallToolRequest, in addInput) (work, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return work{}, err
	}
	j := &job{what: "add", box: b.Box, phase: "Installing"}
	o := box.SyncOptions{
		InstallOptions: s.Create.InstallOptions, CAFile: s.Create.CAFile, Progress: box.Progress{Phase: j.setPhase},
		Approve: func(context.Context, string) error { return nil }, // AllowAdd is the user's answer
	}
	j.do = func(ctx context.Context) (_ work, err error) {
		var done box.Synced
		if len(in.Packages) == 0 {
			done, err = b.Sync(ctx, o)
		} else {
			done, err = b.Add(ctx, in.Packages, box.AddOptions{Dev: in.Dev, Stack: in.Stack, Dir: in.Dir, SyncOptions: o})
		}
		return work{Image: done.Image, Notes: done.Notes}, err
	}
	return s.jobs.run(ctx, req, j, in.waiting, replyBytes)
}

type listing struct {
	Sandboxes []listedBox `json:"sandboxes"`
	More      int         `json:"more,omitempty"` // how many of earlier sessions did not fit
}

type listedBox struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	State   string `json:"state"` // running, stopped (the next call starts it), expired, gone or unknown
	Expires string `json:"expires,omitempty"`
	// KeptUntil is set for a box that an earlier server left.
	KeptUntil string `json:"keptUntil,omitempty"`
}

func (s *server) list(ctx context.Context, _ struct{}) (listing, error) {
	unlisted := "gone"
	boxes := append(inUse(s.all()), slices.DeleteFunc(s.all(), func(b *ownBox) bool { return !b.dormant.Load() })...)
	infos, err := s.client.List(ctx, box.ListOptions{Provider: cmp.Or(s.Create.Provider, box.Docker)})
	if errors.Is(err, box.ErrUnsupported) {
		unlisted = "unknown"
	} else if err != nil {
		return listing{}, err
	}
	return fit(replyBytes, func(room int) listing {
		const leastRow = 100
		all := listing{Sandboxes: []listedBox{}, More: max(0, len(boxes)-max(maxBoxes, room/leastRow))}
		for _, b := range boxes[:len(boxes)-all.More] {
			row := listedBox{ID: b.ID, Source: shorten(b.source, room/len(boxes)), State: unlisted}
			if i := slices.IndexFunc(infos, func(info box.Info) bool { return info.ID == b.ID }); i >= 0 {
				info := infos[i]
				if row.State = info.State; !info.Expires.IsZero() {
					row.Expires = info.Expires.Format(time.RFC3339)
				}
				if b.dormant.Load() {
					row.State, row.Expires, row.KeptUntil = "stopped", "", info.KeptUntil.Format(time.RFC3339)
				}
			}
			all.Sandboxes = append(all.Sandboxes, row)
		}
		return all
	}), nil
}
