package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// What a sandbox's folder holds. The guest sees only parts of rootDir.
const (
	rootDir     = "root"     // the guest's files, at the paths that it knows them by
	commandsDir = "commands" // a record for each command that may have processes
	jobsDir     = "jobs"
	metaFile    = "meta.json"
)

// A place is a sandbox's folder, or a job's within it. A confined guest sees neither.
type place string

func (d place) path(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

// A flag is an empty file in a place. It is there or not, and cannot be
// damaged, so all that decides how a command runs is a flag.
type flag string

const (
	unconfined flag = "unconfined"
	ready      flag = "ready"     // create finished, and destroy has not begun
	installed  flag = "installed" // it has /deps
	stopped    flag = "stopped"
	kept       flag = "kept"
)

const metaVersion = 1

// meta describes a sandbox to its user. Losing it loses a listing's columns.
type meta struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Source  string    `json:"source"`
	Commit  string    `json:"commit"`
	Created time.Time `json:"created"`
}

// A folder is one sandbox. Its name is the id, then the namespace's suffix.
type folder struct {
	place
	id  string
	env hostenv.Env

	base  string // the guest's writable tree: the repository or the workspace
	isNew bool   // we are making it or using it once, and nobody else knows of it
}

func namespaceSuffix(namespace string) string {
	if namespace == "" {
		return ""
	}
	return fmt.Sprintf(".%.8x", sha256.Sum256([]byte(namespace)))
}

// folders lists the sandboxes of the provider's namespace, or all if it has none.
func (p *Provider) folders() ([]folder, error) {
	entries, err := os.ReadDir(p.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the local sandboxes: %w", err)
	}
	var found []folder
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), ".")
		provider, _ := sandbox.ProviderOf(id)
		if provider == sandbox.Local && entry.IsDir() && strings.HasSuffix(entry.Name(), p.suffix) {
			found = append(found, p.folder(id, entry.Name()))
		}
	}
	return found, nil
}

func (p *Provider) folder(id, name string) folder {
	return folder{place: place(filepath.Join(p.dir, name)), id: id, env: p.env, base: sandbox.RepoDir}
}

func (p *Provider) find(id string) (folder, error) {
	all, err := p.folders()
	for _, f := range all {
		if f.id == id {
			return f, nil
		}
	}
	return folder{}, cmp.Or(err, sandbox.NotFound(id))
}

// newFolder makes a folder with the guest's directories, of which the first is its
// base. On failure the caller removes it.
func (p *Provider) newFolder(confined bool, m meta, dirs ...string) (folder, error) {
	id := sandbox.NewID(sandbox.Local)
	f := p.folder(id, id+p.suffix)
	f.base, f.isNew = dirs[0], true
	// Only the user may enter: a guest can make setuid files.
	if err := os.MkdirAll(f.path(commandsDir), 0o700); err != nil {
		return f, sandbox.WithHint(err, "set CA_SANDBOX_STATE_DIR to a folder that you can write")
	}
	for _, dir := range append(dirs, sandbox.HomeDir, tmpDir) {
		if err := os.MkdirAll(f.host(dir), 0o755); err != nil {
			return f, err
		}
	}
	return f, errors.Join(f.writeMeta(m), f.set(unconfined, !confined))
}

// host is where one of our own guest paths is on this machine.
func (f folder) host(guestPath string) string { return f.path(rootDir, guestPath) }

func (d place) is(name flag) bool {
	_, err := os.Lstat(d.path(string(name)))
	return err == nil
}

func (d place) set(name flag, on bool) error {
	if on {
		return os.WriteFile(d.path(string(name)), nil, 0o600)
	}
	return removeFile(d.path(string(name)))
}

func removeFile(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d place) exists() bool { return d.is("") }

func (f folder) readMeta() meta { return readJSON[meta](f.path(metaFile)) }

func (f folder) writeMeta(m meta) error {
	m.Version = metaVersion
	return writeJSON(f.path(metaFile), m)
}

// readJSON returns the zero value for a file that is missing or damaged.
func readJSON[T meta | record | jobNote](name string) T {
	var value, zero T
	if data, _ := os.ReadFile(name); json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

func writeJSON[T meta | record | jobNote](name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return state.WriteFile(name, data)
}

// lock keeps a command from starting while the sandbox is stopped or removed.
// It is never held for as long as a command runs.
func (f folder) lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, fmt.Errorf("another process holds sandbox '%s'", f.id))
	defer cancel()
	if unlock, err = state.Lock(ctx, f.env, f.id); err != nil {
		return nil, err
	}
	if !f.exists() { // removed while we waited
		unlock()
		return nil, sandbox.NotFound(f.id)
	}
	return unlock, nil
}

func (f folder) locked(ctx context.Context, do func() error) error {
	unlock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// removeTree removes a path of parent, read-only directories included.
func removeTree(parent, name string) error {
	root, err := os.OpenRoot(parent)
	if err != nil {
		return err
	}
	defer root.Close()
	if root.RemoveAll(name) == nil {
		return nil
	}
	openUp(root, name)
	return root.RemoveAll(name)
}

// openUp makes every directory at or below name writable. It does its best:
// the removal that follows reports what is still in the way.
func openUp(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	children, _ := fs.ReadDir(dir.FS(), ".")
	for _, child := range children {
		openUp(dir, child.Name())
	}
}
