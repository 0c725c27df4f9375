package stack

import (
	"context"
	"slices"
	"strings"
)

// An Overlay is a Tree that reads each file once, so that a guest cannot change
// what has been shown to a user, and in which files can be replaced.
type Overlay struct {
	tree    Tree
	entries []Entry
	files   map[string]File
}

// NewOverlay reads no file.
func NewOverlay(tree Tree) *Overlay {
	return &Overlay{tree: tree, entries: slices.Clone(tree.Entries()), files: map[string]File{}}
}

// Entries implements Tree.
func (o *Overlay) Entries() []Entry { return o.entries }

// Read implements Tree.
func (o *Overlay) Read(ctx context.Context, paths []string) ([]File, error) {
	fresh, err := o.tree.Read(ctx, slices.DeleteFunc(slices.Clone(paths), func(file string) bool { return o.files[file].Path != "" }))
	if err != nil {
		return nil, err
	}
	for _, f := range fresh {
		o.files[f.Path] = f
	}
	files := make([]File, len(paths))
	for i, file := range paths {
		files[i] = o.files[file]
	}
	return files, nil
}

// Put replaces or adds a file.
func (o *Overlay) Put(f File) {
	o.files[f.Path] = f
	entry := Entry{Path: f.Path, Size: int64(len(f.Data))}
	if i, found := slices.BinarySearchFunc(o.entries, f.Path, func(e Entry, file string) int { return strings.Compare(e.Path, file) }); found {
		o.entries[i] = entry
	} else {
		o.entries = slices.Insert(o.entries, i, entry)
	}
}
