package box

import (
	"context"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// Plan is what a Create would install. No list is nil.
type Plan struct {
	Builder    string    `json:"builder"`
	Stacks     []string  `json:"stacks"`
	Runtimes   []Runtime `json:"runtimes"`
	BaseOrigin string    `json:"baseOrigin"`
	Base       string    `json:"base"`
	Install    []Step    `json:"install"`
	Files      []string  `json:"files"` // those in the cache key
	Image      string    `json:"image"` // empty until the base is pulled
	Hit        bool      `json:"hit"`   // the image is in the cache
	Notes      []string  `json:"notes"`
	Tests      []Suite   `json:"tests"`
	SpareTests []Suite   `json:"spareTests"` // run only for what Tests leave
	Packages   []string  `json:"packages"`   // system packages
	Services   []string  `json:"services"`   // the images that FindServices would start
}

// Runtime is a toolchain that a box gets.
type Runtime struct {
	Stack   string `json:"stack"`
	Version string `json:"version"`
	From    string `json:"from,omitempty"`    // the file that asks for it; empty for our default
	AtLeast bool   `json:"atLeast,omitempty"` // a newer one would do
	Range   string `json:"range,omitempty"`   // the repository's own wording
}

// Step is one shell script of a Plan.
type Step struct {
	Name   string `json:"name"`
	Dir    string `json:"dir"` // relative to the repository
	Script string `json:"script"`
}

func stepOf(s stack.Step) Step { return Step{Name: s.Name, Dir: s.Dir, Script: s.Script} }

// Plan tells what Create would install with Docker, and installs nothing.
func (c *Client) Plan(ctx context.Context, o CreateOptions) (Plan, error) {
	req, err := o.request(c.env)
	if err != nil {
		return Plan{}, err
	}
	if o.Provider != "" && o.Provider != Docker {
		return Plan{}, sandbox.Unsupported(string(o.Provider), "planning an install")
	}
	d, err := c.docker.Plan(ctx, req)
	if err != nil {
		return Plan{}, err
	}
	o.Progress.end(true)
	return Plan{
		Builder: string(d.Builder), Stacks: d.Stacks, BaseOrigin: string(d.Origin), Base: d.Base, Install: convert(d.Install, stepOf),
		Files: d.Files, Image: d.Image, Hit: d.Hit, Notes: d.Notes, Tests: convert(d.Tests, suiteOf), Packages: d.Packages, Services: d.Services,
		SpareTests: convert(d.SpareTests, suiteOf),
		Runtimes: convert(d.Runtimes, func(r stack.Runtime) Runtime {
			return Runtime{Stack: string(r.Stack), Version: r.Version, From: r.From, AtLeast: r.AtLeast, Range: r.Range}
		}),
	}, nil
}
