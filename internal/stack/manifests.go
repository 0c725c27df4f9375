package stack

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"github.com/sandbox/sandbox/internal/stack/declared"
	"github.com/sandbox/sandbox/internal/text"
)

// Track counts files among the plan's Manifests, whatever their names.
func (r *Repo) Track(files ...string) {
	for _, file := range files {
		r.tracked[file] = true
	}
}

// manifests returns clean copies of the tracked files, and of the manifests and lockfiles that have been read.
func (r *Repo) manifests() []File {
	files, readers := []File{}, readersOf(r.planners, nil)
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		f := r.files[name]
		for hops := 0; f.Link && hops < maxLinkHops; hops++ {
			target, _ := Within(path.Dir(f.Path), string(f.Data))
			f = r.files[target]
		}
		if f.Path != "" && (r.tracked[name] || readers.Of(name) != nil) {
			files = append(files, File{Path: name, Data: text.Decode(f.Data)})
		}
	}
	return files
}

func readersOf(planners []Planner, manifests []File) declared.Readers {
	readers := declared.Readers{}
	for _, planner := range planners {
		if planner.Declared != nil {
			maps.Copy(readers, planner.Declared(manifests))
		}
	}
	return readers
}

// Changed names the files whose dependencies differ between two plans' Manifests.
func Changed(planners []Planner, before, after []File) (changed []string) {
	versions := map[string][2][]byte{}
	for side, files := range [][]File{before, after} {
		for _, f := range files {
			pair := versions[f.Path]
			pair[side] = text.Decode(f.Data)
			versions[f.Path] = pair
		}
	}
	maps.DeleteFunc(versions, func(_ string, pair [2][]byte) bool { return bytes.Equal(pair[0], pair[1]) })
	if len(versions) == 0 {
		return nil
	}
	readers := readersOf(planners, slices.Concat(before, after))
	for _, file := range slices.Sorted(maps.Keys(versions)) {
		if readers.Differ(file, string(versions[file][0]), string(versions[file][1])) {
			changed = append(changed, file)
		}
	}
	return changed
}

// TextsOf returns the text of each of the files with that name.
func TextsOf(files []File, name string) (texts []string) {
	for _, f := range files {
		if path.Base(f.Path) == name {
			texts = append(texts, string(text.Decode(f.Data)))
		}
	}
	return texts
}
