package stack

import (
	"path"
	"slices"
	"strings"
)

// Put gives the installer a file with that content.
func (r *Repo) Put(file, content string) { r.addInput(File{Path: file, Data: []byte(content)}) }

func (r *Repo) addInput(f File) {
	r.charge(&r.inputBytes, f.Path, int64(len(f.Data)-len(r.inputs[f.Path].Data)))
	if r.err == nil {
		r.inputs[f.Path] = f
	}
}

// IsInput reports whether the installer has been given a file.
func (r *Repo) IsInput(file string) bool {
	_, given := r.inputs[file]
	return given
}

// AddText gives the installer clean copies of those of the files that exist.
func (r *Repo) AddText(files ...string) {
	r.Load(files...)
	for _, file := range files {
		if r.Has(file) {
			r.addInput(File{Path: file, Data: r.Lockfile(file)})
		}
	}
}

// AddExact is AddText for files whose every byte counts: archives, patches, source.
func (r *Repo) AddExact(files ...string) {
	r.Track(files...)
	r.AddSettings(files...)
}

// AddSettings is AddExact for files in which an edit need not change a dependency.
func (r *Repo) AddSettings(files ...string) {
	r.Load(files...)
	for _, file := range files {
		if f, ok := r.content(file, MaxInputBytes); ok {
			r.addInput(f)
		}
	}
}

// Stub gives the installer a stand-in for a source file that a tool only looks
// for, unless the path is taken or leads through a file.
func (r *Repo) Stub(file, content string) {
	folders := Ancestors(path.Dir(file))
	if r.IsInput(file) || r.stubDirs[file] || len(r.Under(file)) > 0 || strings.HasPrefix(file, OwnDir) ||
		slices.ContainsFunc(folders, func(dir string) bool { return r.IsInput(dir) || r.Has(dir) }) {
		return
	}
	for _, dir := range folders {
		r.stubDirs[dir] = true
	}
	r.Put(file, content)
}

// IsOurScript reports whether an input is the same for every repository.
func (f File) IsOurScript() bool {
	return strings.HasPrefix(f.Path, OwnDir+"/") && path.Ext(f.Path) != ".txt"
}
