package box

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const maxOutFiles = 1000

// CheckOut says what is wrong with OutFiles and OutDir, for a caller that has a box to make first.
func (o TestOptions) CheckOut() error {
	if (o.OutDir == "") != (len(o.OutFiles) == 0) {
		return sandbox.Usagef("--out DIR and --out-file GLOB go together")
	}
	for _, pattern := range o.OutFiles {
		if _, err := path.Match(pattern, ""); err != nil || checkPath(pattern) != nil || !inRepository(path.Clean(pattern)) {
			return sandbox.Usagef("--out-file %.80q must be a path or a glob within the repository, such as '**/coverage.xml'",
				pattern)
		}
	}
	if info, err := os.Stat(o.OutDir); err == nil && !info.IsDir() {
		return sandbox.Usagef("--out %q is not a folder", o.OutDir)
	}
	return nil
}

func inRepository(name string) bool { return name != "." && fs.ValidPath(name) }

// bringOut copies what OutFiles match into OutDir, and gives a hint for each that matches nothing.
func (b *Box) bringOut(ctx context.Context, o TestOptions, result *TestResult) (err error) {
	for _, pattern := range o.OutFiles {
		names, failure := b.glob(ctx, strings.Split(path.Clean(pattern), "/"))
		if failure == nil && len(names) == 0 {
			result.Hints = append(result.Hints, "--out-file '"+pattern+"' matched nothing in the repository")
		}
		for _, name := range names {
			if failure == nil {
				failure = b.getBelow(ctx, name, o.OutDir)
			}
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("--out-file '%s': %w", pattern, failure))
		}
	}
	return err
}

// getBelow makes name's folders within dir, where no link leads out of it.
func (b *Box) getBelow(ctx context.Context, name, dir string) error {
	parent, err := filepath.Localize(path.Dir(name))
	if err != nil {
		return fmt.Errorf("%q cannot be a path on this machine", name)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	return b.Get(ctx, "./"+name, filepath.Join(dir, parent))
}

// glob matches here what the box lists, so the box cannot add a name that the user did not ask for.
func (b *Box) glob(ctx context.Context, pattern []string) (names []string, err error) {
	fixed := slices.IndexFunc(pattern, func(part string) bool { return strings.ContainsAny(part, `*?[\`) })
	if fixed < 0 {
		fixed = len(pattern)
	}
	args := []string{"./" + path.Join(pattern[:fixed]...)}
	if !slices.Contains(pattern, "**") {
		args = append(args, "-maxdepth", fmt.Sprint(len(pattern)-fixed))
	}
	err = archive.Pipe(func(w io.Writer) error {
		return b.runScript(ctx, "listing the files", w, `find "$@" -print0 2>/dev/null || :`, args...)
	}, func(r io.Reader) error {
		listed := bufio.NewScanner(r)
		listed.Split(func(data []byte, _ bool) (int, []byte, error) {
			if name, _, whole := bytes.Cut(data, []byte{0}); whole {
				return len(name) + 1, name, nil
			}
			return 0, nil, nil
		})
		for listed.Scan() {
			name := path.Clean(listed.Text())
			within := len(names) > 0 && strings.HasPrefix(name, names[len(names)-1]+"/")
			if within || len(name) > maxPath || !inRepository(name) || !matches(pattern, strings.Split(name, "/")) {
				continue
			}
			if names = append(names, name); len(names) > maxOutFiles {
				return fmt.Errorf("it matches more than %d names; name their folder instead", maxOutFiles)
			}
		}
		return listed.Err()
	})
	return names, err
}

// matches is a shell's rule: "**" is any number of folders, and no wildcard matches a leading dot.
func matches(pattern, name []string) bool {
	// reached[i] says that the pattern so far matches name[:i].
	reached := make([]bool, len(name)+1)
	reached[0] = true
	for _, part := range pattern {
		next := make([]bool, len(reached))
		next[0] = reached[0] && part == "**"
		for i, element := range name {
			allowed := element[0] != '.' || part[0] == '.'
			if part == "**" {
				next[i+1] = reached[i+1] || next[i] && allowed
			} else if reached[i] && allowed {
				next[i+1], _ = path.Match(part, element) // CheckOut has seen to the pattern
			}
		}
		reached = next
	}
	return reached[len(name)]
}
