package stack

import (
	"context"
	"slices"
)

// An Overlay is a Tree that reads each file once, so that a guest cannot change
// what has been shown to a user, and in which files can be replaced.
type Overlay struct {
	index Index
	tree  Tree
	files map[string]File
}

// NewOverlay reads no file.
func NewOverlay(tree Tree) *Overlay {
	return &Overlay{Index{entries: slices.Clone(tree.Entries())}, tree, map[string]File{}}
}

// Entries implements Tree.
func (o *Overlay) Entries() []Entry { return o.index.entries }

// Read implements Tree.
func (o *Overlay) Read(ctx context.Context, paths []string) ([]File, error) {
	isRead := func(file string) bool { return o.files[file].Path != "" }
	fresh, err := o.tree.Read(ctx, slices.DeleteFunc(slices.Clone(paths), isRead))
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
	i := o.index.search(f.Path)
	if !o.index.Has(f.Path) {
		o.index.entries = slices.Insert(o.index.entries, i, Entry{})
	}
	o.index.entries[i] = Entry{Path: f.Path, Size: int64(len(f.Data))}
}
