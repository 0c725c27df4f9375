package egress

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/guest"
	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/network"
)

const (
	binDir      = proxy.Dir + "/bin"
	programName = "egress"
)

// A program is the proxy's program in a form that the engine can run.
type program struct {
	argv  []string          // runs it; the mode follows
	files map[string]string // names in binDir to paths on the host
	// executable, in place of files, is the compiled program.
	executable []byte
}

// Proxy is the program of the sidecar and the relay, as source.
func Proxy() guest.Program {
	files := guest.Sources(guest.ProxySource, "internal/guest")
	files["network/rule.go"] = network.RuleSource()
	files["main.go"] = `package main

import (
	"os"

	"github.com/sandbox/sandbox/internal/guest/proxy"
)

func main() { os.Exit(proxy.Main(os.Args[1:])) }
`
	return guest.Program{Name: "proxy", Main: ".", Files: files}
}

// fingerprint changes with the program's source, its form and our Go release.
func (p program) fingerprint(more ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", Proxy().Files, p.argv, runtime.Version(), more))
	return fmt.Sprintf("%x", sum[:6])
}

// writeRoot writes the sidecar's whole file system as a tar. The engine fills
// the volume from it, owners included, so only the state can ever be written.
func (p program) writeRoot(w io.Writer) error {
	root := tar.NewWriter(w)
	for _, dir := range []tar.Header{{Name: "/run"}, {Name: proxy.Dir}, {Name: binDir}, {Name: proxy.StateDir, Uid: 1000, Gid: 1000}} {
		dir.Typeflag, dir.Name, dir.Mode = tar.TypeDir, dir.Name[1:]+"/", 0o755
		if err := root.WriteHeader(&dir); err != nil {
			return err
		}
	}
	// From the second start on, the engine gives a tmpfs the mode of its mount point.
	if err := root.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}); err != nil {
		return err
	}
	script := "#!/bin/sh\nexec " + strings.Join(p.argv, " ") + " \"$@\"\n"
	if err := addFile(root, proxy.Launcher, int64(len(script)), strings.NewReader(script)); err != nil {
		return err
	}
	if p.executable != nil {
		if err := addFile(root, p.argv[0], int64(len(p.executable)), bytes.NewReader(p.executable)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		if err := addHostFile(root, binDir+"/"+name, p.files[name]); err != nil {
			return err
		}
	}
	return root.Close()
}

func addHostFile(w *tar.Writer, name, hostPath string) error {
	file, err := os.Open(hostPath)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return addFile(w, name, info.Size(), file)
}

func addFile(w *tar.Writer, name string, size int64, content io.Reader) error {
	if err := w.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name, "/"), Mode: 0o755, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}
