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

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// recipe changes whenever the same machine would give another file system.
const recipe = "4"

// ErrNoToolchain means that a stack is not installed.
var ErrNoToolchain = errors.New("this machine has no toolchain")

// A Toolchain is one installed version of a stack.
type Toolchain struct {
	Stack   stack.Name
	Version string // empty when no file of the installation states it
	Prefix  string // the folder that holds its bin

	program string // the real path of its main program
	preview bool   // a release candidate, a beta or a nightly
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

	otherJDKs []Toolchain
	managers  []manager
	bare      bool // only the everyday programs
	// python is for node-gyp and for scripts, where no toolchain is a Python.
	python *Toolchain
}

// Bare is a small base that can clone.
func Bare() (*Base, error) {
	if systemProgram("git") == "" {
		return nil, sandbox.WithHint(errors.New("this machine has no git to build a base image from"), "install git")
	}
	return (&Base{bare: true}).settle()
}

// Find chooses an ordinary machine with a toolchain for each runtime. It costs
// some hundreds of stat calls and small reads.
func Find(env hostenv.Env, runtimes []stack.Runtime) (*Base, error) {
	m, base := machine{env}, &Base{}
	for _, asked := range runtimes {
		if base.has(asked.Stack) || asked.Stack == stack.C && systemProgram("gcc") != "" {
			continue
		}
		found := m.installed(asked.Stack)
		if len(found) == 0 {
			return nil, sandbox.WithHint(fmt.Errorf("%w for %s", ErrNoToolchain, asked.Stack),
				fmt.Sprintf("install %s %s, or name an image that has it with --image", asked.Stack, asked.Version))
		}
		chosen, fits := choose(found, asked)
		if !fits {
			if err := tooOld(asked, chosen); err != nil {
				return nil, err
			}
			base.Warnings = append(base.Warnings, mismatch(asked, chosen))
		}
		base.Toolchains = append(base.Toolchains, chosen)
		base.addOthers(found, asked, chosen)
	}
	slices.SortFunc(base.Toolchains, func(a, b Toolchain) int { return strings.Compare(string(a.Stack), string(b.Stack)) })
	for _, toolchain := range base.Toolchains {
		base.managers = append(base.managers, m.managersOf(toolchain)...)
	}
	if !base.has(stack.Python) {
		base.python = m.scriptingPython()
	}
	return base.settle()
}

// addOthers takes the other JDKs that asked names.
func (b *Base) addOthers(found []Toolchain, asked stack.Runtime, chosen Toolchain) {
	for _, other := range asked.Others {
		if named := releasesOf(found, other); len(named) == 0 {
			b.Warnings = append(b.Warnings,
				"the build names the toolchain "+string(asked.Stack)+" "+other+", which this machine lacks")
		} else if !slices.Contains(named, chosen) {
			b.otherJDKs = append(b.otherJDKs, newest(named))
		}
	}
}

func (b *Base) settle() (*Base, error) {
	if systemProgram("sh") == "" {
		return nil, errors.New("this machine has no sh in a standard folder")
	}
	b.Identity = b.identity()
	return b, nil
}

// scriptingPython prefers the distribution's, which the official images have.
func (m machine) scriptingPython() *Toolchain {
	if python, ok := identify(stack.Python, systemProgram("python3")); ok {
		return &python
	}
	if found := m.installed(stack.Python); len(found) > 0 {
		return &found[0]
	}
	return nil
}

var stacks = []stack.Name{stack.Go, stack.Java, stack.Node, stack.Python, stack.Rust}

// Versions lists what a base can choose from, as "node 20.1.0 22.3.0".
func Versions(env hostenv.Env) []string {
	var all []string
	for _, kind := range stacks {
		words := []string{string(kind)}
		for _, t := range slices.SortedFunc(slices.Values(machine{env}.installed(kind)), byMerit) {
			words = append(words, t.Version)
		}
		if len(words) > 1 {
			all = append(all, strings.Join(slices.Compact(words), " "))
		}
	}
	return all
}

// Installed lists each stack's default toolchain on this machine.
func Installed(env hostenv.Env) []Toolchain {
	var all []Toolchain
	for _, kind := range stacks {
		if found := (machine{env}).installed(kind); len(found) > 0 {
			all = append(all, found[0])
		}
	}
	return all
}

func (b *Base) has(kind stack.Name) bool {
	return slices.ContainsFunc(b.Toolchains, func(t Toolchain) bool { return t.Stack == kind })
}

// identity leaves the shared libraries out: finding them means parsing every
// program.
func (b *Base) identity() string {
	files := []string{caBundle()}
	names := everyday
	if !b.bare {
		names = slices.Concat(everyday, ordinary, buildTools)
		files = append(append(files, aptSources...), "/usr/include") // its date moves when a library's headers come or go
	}
	for _, name := range names {
		files = append(files, systemProgram(name))
	}
	if b.python != nil {
		files = append(files, b.python.program)
	}
	for _, toolchain := range slices.Concat(b.Toolchains, b.otherJDKs) {
		files = append(files, toolchain.program)
	}
	for _, manager := range b.managers {
		files = append(files, manager.program, filepath.Join(manager.root, "package.json"))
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
		if toolchain.Stack == stack.Java {
			env = append(env, "JAVA_HOME="+toolchain.home())
		}
		if toolchain.Stack == stack.Node && exists(toolchain.in("include/node")) {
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
	if b.bare {
		return fs.err
	}
	addOrdinary(fs)
	addCompiler(fs)
	for _, toolchain := range b.Toolchains {
		toolchain.add(fs)
	}
	for _, jdk := range b.otherJDKs {
		major, _, _ := strings.Cut(jdk.Version, ".")
		addJava(fs, jdk, stack.OtherJDK(major))
	}
	for _, manager := range b.managers {
		manager.add(fs)
	}
	python := b.python
	if python != nil {
		addPython(fs, *python)
	} else if i := slices.IndexFunc(b.Toolchains, func(t Toolchain) bool { return t.Stack == stack.Python }); i >= 0 {
		python = &b.Toolchains[i]
	}
	if python != nil {
		fs.link("/usr/bin/python3", python.program) // as scripts name it
	}
	addApt(fs)
	return fs.err
}
