package mcp

import (
	"context"
	"errors"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/text"
)

type createInput struct {
	Source string `json:"source" jsonschema:"a folder within the server's roots, such as \".\", or an https or ssh git URL"`
	Ref    string `json:"ref,omitempty" jsonschema:"for a URL: the branch, tag or commit"`
	waiting
}

func (s *server) create(ctx context.Context, req *sdk.CallToolRequest, in createInput) (work, error) {
	source, trusted, err := s.admit(in.Source)
	if err != nil {
		return work{}, err
	}
	o := s.Create
	o.Source, o.Ref = source, in.Ref
	return s.makeBox(ctx, req, &job{what: "create"}, in.waiting, text.Mask(source), func(ctx context.Context, progress box.Progress) (*box.Box, error) {
		if o.Progress = progress; trusted {
			return s.createWithCredentials(ctx, o)
		}
		o.SSHKey = ""
		return s.client.Create(ctx, o)
	})
}

// createWithCredentials uses a client that has them for this one call.
func (s *server) createWithCredentials(ctx context.Context, o box.CreateOptions) (*box.Box, error) {
	client, err := box.New(s.Config)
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
	b.Image, b.Notes = made.Image, made.Notes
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
	return s.makeBox(ctx, req, &job{what: "fork " + b.ID}, in.waiting, b.source, func(ctx context.Context, progress box.Progress) (*box.Box, error) {
		return b.Fork(ctx, box.ForkOptions{TTL: s.Create.TTL, Progress: progress})
	})
}

func (s *server) makeBox(ctx context.Context, req *sdk.CallToolRequest, j *job, in waiting, source string,
	make func(context.Context, box.Progress) (*box.Box, error),
) (work, error) {
	j.phase = "Making the sandbox"
	err := s.jobs.start(j, false, func(ctx context.Context) (work, error) {
		b, err := s.adopt(source, func() (*box.Box, error) { return make(ctx, box.Progress{Phase: j.setPhase}) })
		if err != nil {
			return work{}, err
		}
		return work{ID: b.ID, Image: b.Image, Notes: append(b.Notes, s.aboutEarlier(source)...)}, nil
	})
	if err != nil {
		return work{}, err
	}
	return j.reply(ctx, req, in.patience(replyTime), replyBytes)
}

func (s *server) destroy(ctx context.Context, req *sdk.CallToolRequest, in boxJobInput) (work, error) {
	b, err := s.lookUp(in.inBox)
	if err != nil {
		return work{}, err
	}
	for _, j := range s.jobs.list() {
		if j.box == b.Box {
			j.cancel(nil)
		}
	}
	j := &job{what: "destroy", box: b.Box, phase: "Removing the sandbox"}
	err = s.jobs.start(j, false, func(ctx context.Context) (work, error) {
		if err := b.Destroy(ctx); err != nil {
			return work{}, err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.boxes, b.ID)
		return work{Destroyed: true}, nil
	})
	if err != nil {
		return work{}, err
	}
	return j.reply(ctx, req, in.patience(replyTime), replyBytes)
}

type addInput struct {
	Packages []string `json:"packages,omitempty" jsonschema:"names, each with a version if you want one, as the project's manager writes it"`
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
	err = s.jobs.start(j, false, func(ctx context.Context) (_ work, err error) {
		var done box.Synced
		if len(in.Packages) == 0 {
			done, err = b.Sync(ctx, o)
		} else {
			done, err = b.Add(ctx, in.Packages, box.AddOptions{Dev: in.Dev, Stack: in.Stack, Dir: in.Dir, SyncOptions: o})
		}
		return work{Image: done.Image, Notes: done.Notes}, err
	})
	if err != nil {
		return work{}, err
	}
	return j.reply(ctx, req, in.patience(replyTime), replyBytes)
}

type listing struct {
	Sandboxes []listedBox `json:"sandboxes"`
	More      int         `json:"more,omitempty" jsonschema:"how many of earlier sessions did not fit"`
}

type listedBox struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	State   string `json:"state" jsonschema:"running, stopped (the next call starts it), expired, gone or unknown"`
	Expires string `json:"expires,omitempty"`
	// KeptUntil is set for a box that an earlier server left.
	KeptUntil string `json:"keptUntil,omitempty" jsonschema:"an earlier session left changes in it; any use before this time reopens it"`
}

func (s *server) list(ctx context.Context, _ struct{}) (listing, error) {
	provider, unlisted := s.Create.Provider, "gone"
	if provider == "" {
		provider = box.Docker
	}
	boxes := append(inUse(s.all()), slices.DeleteFunc(s.all(), func(b *ownBox) bool { return !b.dormant.Load() })...)
	infos, err := s.client.List(ctx, box.ListOptions{Provider: provider})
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
			for _, info := range infos {
				if info.ID != b.ID {
					continue
				}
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
