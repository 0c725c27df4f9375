// Package hostbase assembles a root file system from this machine's own
// programs, for engines that reach no registry.
//
// It runs nothing and never looks at the current directory: version managers
// are read, not asked. It takes programs, libraries and toolchains, and leaves
// the machine's configuration behind.
package hostbase

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// recipe changes whenever the same machine would give another file system.
const recipe = "1"

// ErrNoToolchain means that a stack is not installed.
var ErrNoToolchain = errors.New("this machine has no toolchain")

// A Toolchain is one installed version of a stack.
type Toolchain struct {
	Stack   stack.Name
	Version string // empty when no file of the installation states it
	Prefix  string // the folder that holds its bin

	program string // the real path of its main program
}

func (t Toolchain) String() string {
	return strings.TrimSpace(string(t.Stack) + " " + t.Version)
}

// Base is the choice of what goes into one file system.
type Base struct {
	Toolchains []Toolchain // sorted by stack
	// Identity is 64 hex digits that change when a chosen program does.
	Identity string
	// Warnings name the versions that a repository asked for and did not get.
	Warnings []string

	helpers []helper
}

// Find chooses a toolchain for each runtime. It costs a few hundred stat calls
// and some small reads.
func Find(runtimes []stack.Runtime) (*Base, error) {
	if systemProgram("sh") == "" {
		return nil, errors.New("this machine has no sh in a standard folder")
	}
	base := &Base{}
	for _, want := range runtimes {
		if base.has(want.Stack) {
			continue
		}
		found := installed(want.Stack)
		if len(found) == 0 {
			return nil, sandbox.WithHint(fmt.Errorf("%w for %s", ErrNoToolchain, want.Stack),
				fmt.Sprintf("install %s %s, or name an image that has it with --image", want.Stack, want.Version))
		}
		chosen, fits := choose(found, want)
		if !fits {
			base.Warnings = append(base.Warnings, mismatch(want, chosen))
		}
		base.Toolchains = append(base.Toolchains, chosen)
	}
	slices.SortFunc(base.Toolchains, func(a, b Toolchain) int { return strings.Compare(string(a.Stack), string(b.Stack)) })
	for _, toolchain := range base.Toolchains {
		base.helpers = append(base.helpers, helpersOf(toolchain)...)
	}
	base.Identity = base.identity()
	return base, nil
}

// HasGit reports whether a base from this machine can clone.
func HasGit() bool { return systemProgram("git") != "" }

// Installed lists the toolchain that each stack would get by default.
func Installed() []Toolchain {
	var all []Toolchain
	for _, kind := range []stack.Name{stack.Go, stack.Node, stack.Python, stack.Rust} {
		if found := installed(kind); len(found) > 0 {
			all = append(all, found[0])
		}
	}
	return all
}

func (b *Base) has(kind stack.Name) bool {
	return slices.ContainsFunc(b.Toolchains, func(t Toolchain) bool { return t.Stack == kind })
}

func (b *Base) needsCompiler() bool {
	return b.has(stack.Go) || b.has(stack.Python) || b.has(stack.Rust)
}

func (b *Base) hasNodeHeaders(t Toolchain) bool {
	return t.Stack == stack.Node && t.Version != "" && b.has(stack.Python)
}

// identity leaves the shared libraries out: finding them means parsing every
// program.
func (b *Base) identity() string {
	files := []string{caBundle()}
	for _, name := range everyday {
		files = append(files, systemProgram(name))
	}
	if b.needsCompiler() {
		files = append(files, systemProgram("gcc"), systemProgram("g++"), systemProgram("ld"))
	}
	for _, toolchain := range b.Toolchains {
		files = append(files, toolchain.program)
	}
	for _, helper := range b.helpers {
		files = append(files, helper.program, filepath.Join(helper.root, "package.json"))
	}
	sum := sha256.New()
	fmt.Fprintln(sum, recipe, b.Toolchains)
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && filepath.IsAbs(file) {
			fmt.Fprintf(sum, "%q %d %d\n", file, info.Size(), info.ModTime().Unix())
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// Env is the environment that the file system's programs need.
func (b *Base) Env() []string {
	env := []string{"LANG=C.UTF-8"}
	var path []string
	for _, toolchain := range b.Toolchains {
		if dir := toolchain.home() + "/bin"; dir != "/usr/bin" && dir != "/usr/local/bin" {
			path = append(path, dir)
		}
		if toolchain.Stack == stack.Go {
			env = append(env, "GOTOOLCHAIN=local")
		}
		if b.hasNodeHeaders(toolchain) {
			env = append(env, "npm_config_nodedir="+toolchain.home()) // or node-gyp downloads them
		}
	}
	path = append(path, "/usr/local/bin", "/usr/bin", "/bin")
	return append(env, "PATH="+strings.Join(path, ":"))
}

// AddTo adds the file system to w, all of it root's and readable by anyone. It
// does not repeat the folders that w already has.
func (b *Base) AddTo(ctx context.Context, w *tar.Writer, folders ...string) error {
	fs := newRootFS(ctx, w)
	for _, folder := range folders {
		fs.taken[folder] = true
	}
	addSystem(fs)
	if len(b.Toolchains) > 0 {
		fs.tree("/usr/share/zoneinfo", "/usr/share/zoneinfo", named("right", "posix"))
	}
	for _, toolchain := range b.Toolchains {
		toolchain.add(fs)
		if b.hasNodeHeaders(toolchain) {
			fs.tree(toolchain.in("include/node"), toolchain.home()+"/include/node", named("BSD-*", "VC-*", "aix*", "darwin*", "solaris*"))
		}
	}
	for _, helper := range b.helpers {
		helper.add(fs)
	}
	if b.needsCompiler() {
		addCompiler(fs)
	}
	return fs.err
}
