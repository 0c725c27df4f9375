package census

import (
	"context"
	"fmt"
	"slices"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
)

const (
	// A file that is past these bounds, or cannot be read, is taken for a test file by its name.
	maxReadFiles = 200
	maxReadBytes = 256 << 10
	// maxListed bounds the list. What we left out comes first in it.
	maxListed = 200
)

func (c *Census) leaveOut(s stack.Suite, reason string) {
	c.leftOut = append(c.leftOut, stack.LeftOut{Path: s.From, Reason: fmt.Sprintf("`%.200s`: %s", s.Command, reason)})
}

// setAside leaves a command out, and has its project's Fallback run what the others do not.
func (c *Census) setAside(s stack.Suite, reason string) {
	c.leaveOut(s, reason)
	for i := range c.projects {
		p := &c.projects[i]
		p.gap = p.gap || p == c.projectAt(s.Stack, s.Target) || s.Stack == "" && p.Dir == s.Target
	}
}

// unrun returns a project's test files from which no runner has reported.
func (c *Census) unrun(ctx context.Context, p *project) []string {
	var files, unread []string
	for _, file := range p.Tests {
		if c.seen[place{p.Stack, file.Place}] || c.seen[place{p.Stack, file.Path}] {
			continue
		}
		files = append(files, file.Path)
		_, known := c.holds[file.Path]
		if !known && len(c.holds) < maxReadFiles && len(stack.NewIndex(c.tree).Small(maxReadBytes, file.Path)) > 0 {
			unread, c.holds[file.Path] = append(unread, file.Path), true
		}
	}
	if len(unread) > 0 {
		read, _ := c.tree.Read(ctx, unread) // the tests may have changed or removed them
		for _, file := range read {
			c.holds[file.Path] = p.Holds.Match(text.Decode(file.Data))
		}
	}
	return slices.DeleteFunc(files, func(file string) bool {
		holds, known := c.holds[file]
		return known && !holds
	})
}

// Abandon lists the projects that the suites, which will not be run, leave untested.
func (c *Census) Abandon(suites []stack.Suite, reason string) []stack.LeftOut {
	for _, s := range suites {
		if p := c.projectAt(s.Stack, s.Target); p != nil && !p.tested && !p.reported {
			p.tested, c.leftOut = true, append(c.leftOut, stack.LeftOut{Path: p.Dir, Reason: reason, Ours: true})
		}
	}
	return c.list()
}

// LeftOut lists what has not run, once each suite has been offered.
func (c *Census) LeftOut(ctx context.Context) []stack.LeftOut {
	for i := range c.projects {
		p := &c.projects[i]
		hasSuite := slices.ContainsFunc(c.plan.Suites, func(s stack.Suite) bool {
			return s.Stack == p.Stack && s.Target == p.Dir
		})
		if p.uninstalled && hasSuite {
			c.leftOut = append(c.leftOut, stack.LeftOut{Path: p.Dir, Reason: "its install failed", Ours: true})
		}
		// An exit code says nothing of files, and the user's arguments may pick among them.
		if c.hasArgs || hasSuite && !p.reported {
			continue
		}
		for _, file := range c.unrun(ctx, p) {
			c.leftOut = append(c.leftOut, stack.LeftOut{Path: file, Reason: "no test command ran it", Unreached: true})
		}
	}
	return c.list()
}

func (c *Census) list() []stack.LeftOut {
	var ours, theirs []stack.LeftOut
	for _, l := range c.leftOut {
		if l.Ours {
			ours = append(ours, l)
		} else if !c.covered[l.Path] { // or another project's command ran its tests after all
			theirs = append(theirs, l)
		}
	}
	all := append(ours, theirs...)
	if more := len(all) - maxListed; more > 0 {
		all = append(all[:maxListed], stack.LeftOut{Path: ".", Reason: fmt.Sprintf("%d more are not listed", more)})
	}
	return all
}
