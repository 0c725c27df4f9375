package box

import (
	"path/filepath"

	"github.com/sandbox/sandbox/internal/image"
	"github.com/sandbox/sandbox/internal/image/shelf"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/source"
)

func (c *Client) shelves(o CreateOptions, src source.Source) (all image.Shelves, err error) {
	open := func(flag, place string) (shelf.Shelf, error) {
		opened, err := shelf.Open(c.engine, flag, place)
		if folder, isFolder := opened.(shelf.Folder); isFolder && src.IsFolder() && liesWithin(string(folder), src.String()) {
			return nil, sandbox.WithHint(sandbox.Usagef("%s is within the repository", flag),
				"name a folder outside it, so that it cannot supply its own cache")
		}
		return opened, err
	}
	for _, place := range o.CacheFrom {
		from, err := open("--cache-from", place)
		if err != nil {
			return all, err
		}
		all.From = append(all.From, from)
	}
	if o.CacheTo != "" {
		all.To, err = open("--cache-to", o.CacheTo)
	}
	return all, err
}

// liesWithin follows the links of each of a path's parents, since the path
// itself need not exist, or may be the repository's link.
func liesWithin(path, dir string) bool {
	dir, _ = filepath.EvalSymlinks(dir)
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		resolved, err := filepath.EvalSymlinks(path)
		if below, relErr := filepath.Rel(dir, resolved); err == nil && relErr == nil && filepath.IsLocal(below) {
			return true
		}
	}
	return false
}
