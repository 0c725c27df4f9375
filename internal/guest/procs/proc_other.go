//go:build !linux && !darwin

package procs

import "errors"

// The local provider refuses these systems, so nothing here is reached.

func List() ([]Process, error)   { return nil, errors.ErrUnsupported }
func LookUp(int) (Process, bool) { return Process{}, false }
func Environment(int) []byte     { return nil }
func BootID() string             { return "" }
func freeze(int) error           { return errors.ErrUnsupported }
func kill(int) error             { return errors.ErrUnsupported }
