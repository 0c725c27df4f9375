// Package names knows what a sandbox may be called, and keeps a note of each
// name in use on this machine. The notes only spare a call: a provider's
// labels decide what a name stands for.
package names

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/provider"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const folder = "names"

var pattern = lazy.Regexp(`^[a-zA-Z0-9][a-zA-Z0-9_.-]{0,62}$`)

// Plain reports whether ref has the form of a name or an id.
func Plain(ref string) bool { return pattern().MatchString(ref) }

// Check refuses a bad name, saying what one must be.
func Check(name string) error {
	if _, isID := provider.Of(name); isID || !Plain(name) {
		return errors.New("up to 63 letters, digits, '_', '.' or '-', starting with a letter or a digit, and unlike an id")
	}
	return nil
}

// Note records that a valid name was given to the sandbox id.
func Note(env hostenv.Env, name, id string) { state.Note(env, nil, folder, name, id) }

// Known reports, with no call, whether ref is an id or a name with a note.
func Known(env hostenv.Env, ref string) bool {
	if _, isID := provider.Of(ref); isID || !Plain(ref) {
		return isID
	}
	_, written := state.ReadNote(env, folder, ref)
	return !written.IsZero()
}

// Forget drops the notes of the sandboxes that are gone.
func Forget(env hostenv.Env, gone func(id string) bool) {
	root, err := state.Path(env, folder)
	if err != nil {
		return
	}
	notes, _ := fs.Glob(os.DirFS(root), "*/*") // a name has one for each namespace that uses it
	for _, note := range notes {
		if name, id := path.Split(note); gone(id) {
			_ = os.Remove(filepath.Join(root, note))
			_ = os.Remove(filepath.Join(root, name)) // if that was the last
		}
	}
}
