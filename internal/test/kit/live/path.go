package live

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// Script puts a shell script first on PATH and returns its path.
func (e *Env) Script(name, body string) string {
	e.T.Helper()
	path := filepath.Join(e.BinDir, name)
	// A child forked during the write would hold the file open, and running
	// it would then fail as "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	// A shell may still be reading an earlier script of this name.
	Check(e.T, os.WriteFile(path+".new", []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	Check(e.T, os.Rename(path+".new", path))
	return path
}

// Hide takes a program off PATH and leaves its neighbours there. Script can
// still put another in its place.
func (e *Env) Hide(program string) {
	e.T.Helper()
	var dirs []string
	for _, dir := range filepath.SplitList(e.Getenv("PATH")) {
		if _, err := exec.LookPath(filepath.Join(dir, program)); err != nil {
			dirs = append(dirs, dir)
		} else if dir == e.BinDir {
			Check(e.T, os.Remove(filepath.Join(dir, program)))
			dirs = append(dirs, dir)
		} else if runtime.GOOS != "windows" { // where links need a privilege
			dirs = append(dirs, e.linkAllBut(dir, program))
		}
	}
	e.Setenv("PATH", strings.Join(dirs, string(os.PathListSeparator)))
}

func (e *Env) linkAllBut(dir, program string) string {
	e.T.Helper()
	entries, err := os.ReadDir(dir)
	Check(e.T, err)
	links := e.TempDir()
	for _, entry := range entries {
		if entry.Name() != program {
			Check(e.T, os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(links, entry.Name())))
		}
	}
	return links
}

// Need skips the test unless the host has each program.
func (e *Env) Need(programs ...string) {
	e.T.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(e.T, program+" is not installed")
		}
	}
}

// CITool is the path of what .ci/run installs outside PATH.
func CITool(name string) string { return filepath.Join(os.Getenv("HOME"), ".cache/sandbox-ci", name) }
