//go:build !linux && !darwin

package local

import (
	"errors"
	"syscall"
)

// New refuses these systems, so nothing here is reached.

const freeze = syscall.SIGKILL

func processes() ([]process, error) { return nil, errors.ErrUnsupported }
func lookUp(int) (process, bool)    { return process{}, false }
func environment(int) []byte        { return nil }
func bootID() string                { return "" }
