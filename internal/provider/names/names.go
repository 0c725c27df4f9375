// Package names knows what a sandbox may be called, and keeps a note of each
// name in use on this machine. The notes only spare a call: a provider's
// labels decide what a name stands for.
package names

import (
	"errors"
	"os"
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
func Note(env hostenv.Env, name, id string) {
	if dir, err := state.Dir(env, folder, name); err == nil {
		_ = os.WriteFile(filepath.Join(dir, id), nil, 0o600)
	}
}

// Known reports, with no call, whether ref is an id or a name with a note.
func Known(env hostenv.Env, ref string) bool {
	if _, isID := provider.Of(ref); isID || !Plain(ref) {
		return isID
	}
	dir, err := state.Path(env, folder, ref)
	if err == nil {
		_, err = os.Stat(dir)
	}
	return err == nil
}

// Forget drops the notes of the sandboxes that are gone.
func Forget(env hostenv.Env, gone func(id string) bool) {
	root, err := state.Path(env, folder)
	if err != nil {
		return
	}
	all, _ := os.ReadDir(root)
	for _, name := range all {
		dir := filepath.Join(root, name.Name())
		ids, _ := os.ReadDir(dir) // one for each namespace that has the name
		for _, id := range ids {
			if gone(id.Name()) {
				_ = os.Remove(filepath.Join(dir, id.Name()))
				_ = os.Remove(dir) // if that was the last
			}
		}
	}
}
