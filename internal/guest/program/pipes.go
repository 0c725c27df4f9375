//go:build linux

package main

import (
	"io"
	"os"
	"syscall"
	"unsafe"
)

// maxPipe is the most that an unprivileged process can make a pipe hold.
const maxPipe = 1 << 20

// A rawPipe is a pipe that never blocks. Its raw calls make the runtime look for no other thread.
type rawPipe struct{ *os.File }

// standardStream makes one of ours a rawPipe.
func standardStream(fd uintptr) rawPipe {
	_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, fd, syscall.F_SETPIPE_SZ, maxPipe) // it takes fewer turns
	_ = syscall.SetNonblock(int(fd), true)
	return rawPipe{os.NewFile(fd, "stream")}
}

func rawCall(trap, fd uintptr, data []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	return max(0, int(n)), errno
}

func (p rawPipe) Read(data []byte) (n int, err error) {
	raw, err := p.SyscallConn()
	if err == nil {
		err = raw.Read(func(fd uintptr) (done bool) {
			var errno syscall.Errno
			n, errno = rawCall(syscall.SYS_READ, fd, data)
			return errno != syscall.EAGAIN
		})
	}
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (p rawPipe) Write(data []byte) (written int, err error) {
	raw, err := p.SyscallConn()
	if err == nil {
		err = raw.Write(func(fd uintptr) (done bool) {
			n, errno := rawCall(syscall.SYS_WRITE, fd, data[written:])
			written += n
			return written == len(data) || errno != 0 && errno != syscall.EAGAIN
		})
	}
	if written < len(data) && err == nil {
		err = io.ErrClosedPipe
	}
	return written, err
}

// pump passes on what comes out of a pipe, and reports whether that has ended. At the
// pipe's deadline it takes what is in it by then, without waiting for a background process.
func (p rawPipe) pump(send func([]byte)) (ended bool) {
	buffer := make([]byte, 64<<10)
	n, err := p.Read(buffer)
	for ; err == nil; n, err = p.Read(buffer) {
		send(buffer[:n])
	}
	raw, _ := p.SyscallConn() // it is open
	_ = raw.Control(func(fd uintptr) {
		var errno syscall.Errno
		for left := maxPipe; left > 0; left -= n {
			if n, errno = rawCall(syscall.SYS_READ, fd, buffer); n == 0 {
				ended = errno == 0
				return
			}
			send(buffer[:n])
		}
	})
	if ended {
		children.expectExit()
	}
	return ended
}
