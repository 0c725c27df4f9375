// Package hostenv is the user's environment as a value. A program reads the
// process's once, and everything below it is handed that copy.
package hostenv

import (
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
)

// Env is a list of NAME=value, as os.Environ returns. The last of a name
// counts. Nil is an empty environment.
type Env []string

// Lookup returns a variable, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable, or nothing.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// With returns a copy in which name is set to value.
func (e Env) With(name, value string) Env { return append(slices.Clip(e), name+"="+value) }

// Home is os.UserHomeDir in this environment.
func (e Env) Home() (string, error) {
	name := "HOME"
	if runtime.GOOS == "windows" {
		name = "USERPROFILE"
	}
	if home := e.Get(name); home != "" {
		return home, nil
	}
	return "", errors.New("$" + name + " is not defined")
}

// ConfigDir is os.UserConfigDir in this environment. Without a home folder it
// is a relative path.
func (e Env) ConfigDir() string {
	home, _ := e.Home()
	switch dir := e.Get("XDG_CONFIG_HOME"); {
	case runtime.GOOS == "windows":
		return e.Get("AppData")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support")
	case dir != "":
		return dir
	}
	return filepath.Join(home, ".config")
}

// LookPath is exec.LookPath in this environment. It skips relative entries of
// PATH, which could lead into the repository that we were started in.
func (e Env) LookPath(program string) (string, error) {
	if filepath.Base(program) != program {
		return exec.LookPath(program)
	}
	for _, dir := range filepath.SplitList(e.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: program, Err: exec.ErrNotFound}
}

// Runner runs a program that is found in this environment, and inherits it.
func (e Env) Runner(program string) dockerexec.Runner {
	return dockerexec.Runner{Path: program, Env: append([]string{}, e...), LookPath: e.LookPath}
}
