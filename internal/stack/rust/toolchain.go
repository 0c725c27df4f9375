package rust

import (
	"cmp"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

var (
	toolchainFiles = []string{"rust-toolchain", "rust-toolchain.toml"}
	unstable       = lazy.Regexp(`^(nightly|beta)(-\d{4}-\d\d-\d\d)?`)
)

// A pin is what a toolchain file asks for.
type pin struct {
	stack.Requirement
	components, targets []string
}

// planToolchain picks the version. Where the repository has a toolchain file,
// rustup would try to download in the box, so the installer does, and the box bypasses it.
func (p planner) planToolchain(dirs []string, least stack.Requirement) {
	pinned := p.readPin(dirs)
	channel := unstable().FindString(pinned.Text)
	if channel != "" {
		pinned.Text = "stable"
	}
	r := p.Runtime(dirs, pinned.Requirement)
	if least.Text != "" && (r.From == "" || r.Range != "") {
		r.From, r.Range = least.From, ">="+least.Text
	}
	p.Plan.Runtimes = append(p.Plan.Runtimes, r)
	if pinned.From != "" {
		components, targets := strings.Join(pinned.components, ","), strings.Join(pinned.targets, ",")
		p.Install("rust toolchain", ".", shell.Join("rust_toolchain", channel, components, targets))
		p.AddPath(sandbox.DepsDir + "/cargo/bin")
	}
}

func (p planner) readPin(dirs []string) pin {
	for _, dir := range dirs {
		for _, file := range stack.InEach(stack.Ancestors(dir), toolchainFiles...) {
			if lines := stack.SignificantLines(p.Text(file)); len(lines) == 1 && !strings.ContainsAny(lines[0], "[=") {
				return pin{Requirement: stack.Requirement{From: file, Text: lines[0]}}
			} else if len(lines) > 0 {
				table := p.Parse(file, markup.TOML).Get("toolchain")
				channel := stack.Requirement{From: file, Text: cmp.Or(table.Get("channel").Text(), "stable")}
				return pin{channel, table.Get("components").Texts(), table.Get("targets").Texts()}
			}
		}
	}
	return pin{}
}
