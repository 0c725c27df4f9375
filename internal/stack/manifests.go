package stack

import (
	"maps"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/text"
)

// Track counts files among the plan's Manifests, whatever their names.
func (r *Repo) Track(files ...string) {
	for _, file := range files {
		r.tracked[file] = true
	}
}

// Manifests returns clean copies of the tracked files, and of those that have been read and that isManifest accepts.
func (r *Repo) Manifests(isManifest func(file string) bool) []File {
	files := []File{}
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		if f := r.files[name]; r.tracked[name] || isManifest(name) {
			if target, exists := r.files[r.linkTarget(f)]; exists {
				files = append(files, File{Path: name, Data: text.Decode(target.Data)})
			}
		}
	}
	return files
}

// linkTarget follows a link as far as planning did.
func (r *Repo) linkTarget(f File) string {
	for hops := 0; f.Link && hops < maxLinkHops; hops++ {
		target, _ := Within(path.Dir(f.Path), string(f.Data))
		f = r.files[target]
	}
	return f.Path
}
