// Package settings reads what people say once instead of by flags: a repository's
// sandbox.toml, and the user's own file. It ranks their words, and acts on none.
package settings

import (
	"maps"
	"slices"
	"strings"
)

// RepoFile is the name of a repository's settings, at its top.
const RepoFile = "sandbox.toml"

// A Value is a string, or a number or a truth value as it was written: 3.10 is not 3.1.
type Value string

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Value) UnmarshalText(text []byte) error {
	*v = Value(text)
	return nil
}

// Project is what can be said of one folder. A nil list is unsaid, and an empty one says "none".
type Project struct {
	Command  string           `toml:"command"`
	Setup    string           `toml:"setup"`
	Env      map[string]Value `toml:"env"`
	Runtimes map[string]Value `toml:"runtimes"`
	Apt      []string         `toml:"apt"`
	Services []string         `toml:"services"`
}

// Repository is all that a repository may say of itself. None of it widens what a box can reach or use.
type Repository struct {
	Project
	Folders map[string]Project `toml:"folders"`
}

// A Layer is the word of one file, or of a flag.
type Layer struct {
	Repository
	From string
	// Own is set for the user's word, and not the repository's.
	Own bool
	// NoRepoFile says that the repository's own file is not to be read.
	NoRepoFile bool
}

// OfFlag is the layer of one of the user's flags.
func OfFlag(name string, says Project) Layer {
	return Layer{Repository: Repository{Project: says}, From: name, Own: true}
}

// Done is a Setup that has run elsewhere. It only keeps those of lower layers from running.
const Done = "\x00"

// Projects returns the top folder's settings under ".", with the others.
func (l Layer) Projects() map[string]Project {
	all := map[string]Project{".": l.Project}
	maps.Copy(all, l.Folders)
	return all
}

// Layers are in order of rank, the highest first.
type Layers []Layer

// A Statement is one thing that a layer says.
type Statement struct {
	Dir, Name, Value, From string
	Own                    bool
}

// statements lists what says finds in each folder of each layer, in order of rank and then outermost first.
func (ls Layers) statements(says func(Project) []Statement) (all []Statement) {
	for _, l := range ls {
		projects := l.Projects()
		for _, dir := range append([]string{"."}, slices.Sorted(maps.Keys(l.Folders))...) {
			for _, s := range says(projects[dir]) {
				s.Dir, s.From, s.Own = dir, l.From, l.Own
				all = append(all, s)
			}
		}
	}
	return all
}

// Covers reports whether a statement is about dir, or a folder above it.
func (s Statement) Covers(dir string) bool {
	return s.Dir == "." || strings.HasPrefix(dir+"/", s.Dir+"/")
}

// scripts leaves out those that a higher layer has replaced, by one for their folder or one above it.
func (ls Layers) scripts(of func(Project) string) (kept []Statement) {
	for _, s := range ls.statements(func(p Project) []Statement { return []Statement{{Value: of(p)}} }) {
		outranks := func(higher Statement) bool { return higher.From != s.From && higher.Covers(s.Dir) }
		if s.Value != "" && !slices.ContainsFunc(kept, outranks) {
			kept = append(kept, s)
		}
	}
	return kept
}

// Commands are the test commands, each for its folder.
func (ls Layers) Commands() []Statement {
	return ls.scripts(func(p Project) string { return p.Command })
}

// Setups are the set-up commands, each for its folder.
func (ls Layers) Setups() []Statement {
	isDone := func(s Statement) bool { return s.Value == Done }
	return slices.DeleteFunc(ls.scripts(func(p Project) string { return p.Setup }), isDone)
}

func pairs(table map[string]Value) (all []Statement) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		all = append(all, Statement{Name: name, Value: string(table[name])})
	}
	return all
}

// Variables are those of every folder.
func (ls Layers) Variables() []Statement {
	return ls.statements(func(p Project) []Statement { return pairs(p.Env) })
}

// Env returns the variables that hold in dir, as NAME=value. The last of a name counts.
func (ls Layers) Env(dir string) (env []string) {
	for i := range slices.Backward(ls) {
		for _, s := range ls[i : i+1].Variables() {
			if s.Covers(dir) {
				env = append(env, s.Name+"="+s.Value)
			}
		}
	}
	return env
}

// Runtimes has the version of each stack that is named. A box has one, whichever folder asks for it.
func (ls Layers) Runtimes() (kept []Statement) {
	for _, s := range ls.statements(func(p Project) []Statement { return pairs(p.Runtimes) }) {
		if !slices.ContainsFunc(kept, func(higher Statement) bool { return higher.Name == s.Name }) {
			kept = append(kept, s)
		}
	}
	return kept
}

// list returns the items of the highest layer that has the list in any folder.
func (ls Layers) list(of func(Project) []string) (items []Statement, stated bool) {
	for i := 0; i < len(ls) && !stated; i++ {
		items = ls[i : i+1].statements(func(p Project) (named []Statement) {
			stated = stated || of(p) != nil
			for _, item := range of(p) {
				named = append(named, Statement{Value: item})
			}
			return named
		})
	}
	return items, stated
}

// Apt returns the system packages, and whether any layer says what they are.
func (ls Layers) Apt() ([]Statement, bool) { return ls.list(func(p Project) []string { return p.Apt }) }

// Services returns the services, and whether any layer says what they are.
func (ls Layers) Services() ([]Statement, bool) {
	return ls.list(func(p Project) []string { return p.Services })
}

// Names reports whether any layer has settings for this very folder.
func (ls Layers) Names(dir string) bool {
	return slices.ContainsFunc(ls, func(l Layer) bool {
		_, named := l.Folders[dir]
		return named
	})
}
