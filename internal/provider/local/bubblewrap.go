package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// systemPaths is all that a confined command sees of the system. It is a list
// of what to show because a read-only mount does not close a socket, and /run,
// /var and the rest of /etc hold sockets and secrets.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/ld-musl-*",
	"/etc/os-release", "/etc/localtime", "/etc/protocols", "/etc/services", "/etc/mime.types",
	"/etc/terminfo", "/etc/fonts", "/etc/java-*-openjdk", "/etc/python3*",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf", "/etc/crypto-policies",
	"/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates/extracted", "/var/lib/ca-certificates",
}

// networkPaths are shown to a clone and an install as well.
var networkPaths = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"}

// etcFiles stand in for the host's, which name its users and its neighbours.
var etcFiles = map[string]string{
	"passwd": "sbx:x:1000:1000::" + sandbox.HomeDir + ":/bin/sh\n",
	"group":  "sbx:x:1000:\n",
	"hosts":  "127.0.0.1 localhost sandbox\n::1 localhost\n",
}

var isolation = []string{
	"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
	"--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev",
}

// Bubblewrap returns nil if commands can be confined here, or else why not.
func Bubblewrap(ctx context.Context, env hostenv.Env) error {
	bwrap, err := findBubblewrap(env)
	if err != nil {
		return err
	}
	runner := env.Runner(bwrap)
	result := runner.Run(ctx, dockerexec.Command{
		Args: slices.Concat(isolation, readOnly(systemPaths), []string{"/bin/sh", "-c", ":"}), Timeout: 30 * time.Second,
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case result.Err() != nil:
		return sandbox.WithHint(fmt.Errorf("bubblewrap does not work here: %s", text.Clean(result.Err().Error())),
			"allow unprivileged user namespaces for bwrap")
	}
	return nil
}

func findBubblewrap(env hostenv.Env) (string, error) {
	if runtime.GOOS != "linux" {
		return "", sandbox.WithHint(errors.New("bubblewrap runs only on Linux"), "use Docker for isolation")
	}
	bwrap, err := env.LookPath("bwrap")
	if err != nil {
		return "", sandbox.WithHint(errors.New("bubblewrap is not installed"), "install the bubblewrap package")
	}
	return bwrap, nil
}

// confine returns bwrap's arguments up to the command.
func (f folder) confine(c command, tools toolchains) ([]string, error) {
	args := slices.Concat(isolation, readOnly(systemPaths), f.hide())
	for _, dir := range []string{tmpDir, sandbox.HomeDir, f.base} {
		args = append(args, "--bind", f.host(dir), dir)
	}
	if f.is(installed) && c.online {
		args = append(args, "--bind", f.host(sandbox.DepsDir), sandbox.DepsDir)
	} else if f.is(installed) {
		args = append(args, "--ro-bind", f.host(sandbox.DepsDir), sandbox.DepsDir)
	}
	if f.base == WorkspaceDir {
		args = append(args, "--ro-bind", f.host(ContextDir), ContextDir)
	}
	for name, content := range etcFiles {
		if old, _ := os.ReadFile(f.path(name)); string(old) != content {
			if err := state.WriteFile(f.path(name), []byte(content)); err != nil {
				return nil, err
			}
		}
		args = append(args, "--ro-bind", f.path(name), "/etc/"+name)
	}
	if c.terminal { // the runner gives a session to every other command
		args = append(args, "--new-session")
	}
	if c.online {
		args = slices.Concat(args, []string{"--share-net"}, readOnly(networkPaths))
	}
	return slices.Concat(args, tools.mounts, []string{"--remount-ro", "/", "--chdir", "/", "--"}), nil
}

// readOnly shows whatever matches the patterns, each at its own path.
func readOnly(patterns []string) (args []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern) // our patterns are well formed
		for _, name := range matches {
			args = append(args, "--ro-bind-try", name, name)
		}
	}
	return args
}

// hide covers what is private and yet lies within the system's paths: local
// settings and sockets, and on some machines the user's home and our folders.
func (f folder) hide() (args []string) {
	home, _ := f.env.Home()
	for _, dir := range []string{"/usr/local/etc", "/usr/local/var", "/usr/local/run", filepath.Dir(f.path()), home} {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && inSystem(filepath.Dir(dir)) {
			args = append(args, "--tmpfs", dir)
		}
	}
	return args
}

func inSystem(name string) bool {
	return slices.ContainsFunc(systemPaths, func(dir string) bool { return within(name, dir) })
}

// inGuest reports whether name is one of the paths that a sandbox's folder holds.
func inGuest(name string) bool {
	own := []string{sandbox.RepoDir, sandbox.HomeDir, sandbox.DepsDir, tmpDir, WorkspaceDir, ContextDir}
	return slices.ContainsFunc(own, func(dir string) bool { return within(name, dir) })
}

func within(name, dir string) bool {
	return name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}
