package nixpacks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const (
	// A larger file is copied as an empty one: it is no manifest.
	maxScratchFile = 16 << 20
	batchBytes     = 32 << 20
	batchFiles     = 2000
)

// withheld are the files that make nixpacks open a path of their choosing, or
// that only say how to deploy.
var withheld = append([]string{"nx.json", "turbo.json", "procfile"}, configFiles...)

// plainPath admits names that mean the same on every file system.
var plainPath = lazy.Regexp(`^[\w@+=,. ()\[\]/-]{1,900}$`)

// writeScratch copies the regular files of tree into the new folder dir.
func writeScratch(ctx context.Context, tree stack.Tree, dir string) error {
	// Finding nothing, nixpacks would plan a lone subfolder instead, and not say so.
	for _, decoy := range []string{".sandbox-a", ".sandbox-b"} {
		if err := os.MkdirAll(filepath.Join(dir, decoy), 0o700); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var wanted []stack.Entry
	for _, entry := range tree.Entries() {
		switch {
		case entry.Link || !copyable(entry.Path):
		case entry.Size <= maxScratchFile:
			wanted = append(wanted, entry)
		default:
			if err := writeFile(root, stack.File{Path: entry.Path}); err != nil {
				return err
			}
		}
	}
	return readAll(ctx, tree, wanted, func(file stack.File) error { return writeFile(root, file) })
}

func copyable(name string) bool {
	return plainPath().MatchString(name) && filepath.IsLocal(name) && !slices.Contains(withheld, strings.ToLower(name)) &&
		!strings.Contains("/"+strings.ToLower(name)+"/", "/.git/") && // its walker follows a gitfile
		!strings.Contains(name+"/", "./") && !strings.Contains(name+"/", " /") // Windows drops a last dot or space
}

// readAll hands over the regular files among entries, a bounded batch at a time.
func readAll(ctx context.Context, tree stack.Tree, entries []stack.Entry, use func(stack.File) error) error {
	for len(entries) > 0 {
		var paths []string
		for size := int64(0); len(entries) > 0 && len(paths) < batchFiles && size < batchBytes; entries = entries[1:] {
			paths, size = append(paths, entries[0].Path), size+entries[0].Size
		}
		files, err := tree.Read(ctx, paths)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := ctx.Err(); err != nil {
				return err
			}
			if file.Link {
				continue
			}
			if err := use(file); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeFile(root *os.Root, file stack.File) error {
	err := root.MkdirAll(path.Dir(file.Path), 0o700)
	if err == nil {
		err = root.WriteFile(file.Path, safeContent(file), 0o600)
	}
	// Where case is ignored, a file and a folder may meet under one name.
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) || errors.Is(err, os.ErrExist) {
		return nil
	}
	return err
}

// packageKeys are those of package.json that bear on the toolchain or the install.
var packageKeys = strings.Fields("name type scripts engines packageManager workspaces " +
	"dependencies devDependencies optionalDependencies peerDependencies")

var rustVersion = lazy.Regexp(`(?m)^rust-version *= *"[\d.]+"`)

// safeContent stands in for the manifests whose paths nixpacks follows out of the
// repository: package.json's main, tsconfig's extends and Cargo's workspace members.
func safeContent(file stack.File) []byte {
	switch name := strings.ToLower(path.Base(file.Path)); {
	case name == "package.json":
		var manifest map[string]json.RawMessage
		if json.Unmarshal(text.Decode(file.Data), &manifest) != nil || manifest == nil {
			return []byte("{}\n") // nixpacks would read a list as the values of its fields
		}
		maps.DeleteFunc(manifest, func(key string, _ json.RawMessage) bool { return !slices.Contains(packageKeys, key) })
		data, _ := json.Marshal(manifest) // what was decoded encodes
		return data
	case name == "tsconfig.json":
		return []byte("{}\n")
	case name == "cargo.toml":
		least := rustVersion().Find(text.Decode(file.Data))
		manifest := fmt.Appendf(nil, "[package]\nname = \"app\"\nversion = \"0.0.0\"\n%s\n", least)
		if bytes.Contains(file.Data, []byte("openssl")) {
			manifest = append(manifest, "[dependencies]\nopenssl = \"*\"\n"...)
		}
		return manifest
	case !strings.Contains(file.Path, "/") && path.Ext(name) != ".lockb":
		return text.Decode(file.Data) // nixpacks cannot read a BOM or UTF-16
	}
	return file.Data
}
