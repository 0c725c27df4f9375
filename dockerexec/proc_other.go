//go:build unix && !linux

package dockerexec

import "syscall"

func dieWithParent(*syscall.SysProcAttr) {}
