//go:build !linux

package fakeremote

import "os/exec"

// The fakes skip their test on any other system.

func ownGroup(*exec.Cmd) {}

func killGroup(int) {}

func killTogether([]int) bool { return false }
