package dockerexec

import "syscall"

// dieWithParent keeps a child from outliving a SIGKILL of ours.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
