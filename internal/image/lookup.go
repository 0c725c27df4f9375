package image

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/internal/host/state"
)

// A guess is the tag that a recipe has if its base is what it was last time. A
// tag depends on the base, so without one a cache hit would take two calls.
type guess struct {
	tag   string
	image *imageInfo
}

// before puts the guess among the images to inspect, and take gets it back out.
func (g *guess) before(refs []string) []string {
	if g == nil {
		return refs
	}
	return append([]string{g.tag}, refs...)
}

func (g *guess) take(found []imageInfo) []imageInfo {
	if g == nil || len(found) == 0 || !slices.Contains(found[0].RepoTags, g.tag) {
		return found
	}
	g.image = &found[0]
	return found[1:]
}

// lookUp settles the base and the key of a recipe, and returns the image that
// has the key's tag, if one does.
func (s *Store) lookUp(ctx context.Context, req Request, r recipe) (b *base, k key, image *imageInfo, err error) {
	name := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, s.engine.Namespace, r.want.sources, r.want.toolchain)))
	file, _ := state.Path(s.engine.Env, "bases", name)
	last, _ := os.ReadFile(file) // anything else there is only a wrong guess
	if len(last) > 0 {
		if k, err = r.key(req, string(last), s.engine.Namespace); err != nil {
			return nil, key{}, nil, err
		}
		r.want.guess = &guess{tag: k.tag}
	}
	if b, err = s.resolve(ctx, r.want, req.Progress); err != nil {
		return nil, key{}, nil, err
	}
	if b.identity != string(last) {
		if k, err = r.key(req, b.identity, s.engine.Namespace); err != nil {
			return nil, key{}, nil, err
		}
		if dir, err := state.Dir(s.engine.Env, "bases"); err == nil {
			_ = state.WriteFile(filepath.Join(dir, name), []byte(b.identity)) // it only saves a call
		}
	} else if image = r.want.guess.image; image != nil {
		return b, k, image, nil
	}
	image, _, err = s.inspect(ctx, k.tag)
	return b, k, image, err
}
