package image

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
)

const uid = 1000

var rootFolders = []string{"/etc", "/work", "/home"}

// mountPoints belong to the user, because a new volume takes the owner of the
// folder that it is first mounted on.
var mountPoints = []string{sandbox.RepoDir, sandbox.DepsDir, sandbox.HomeDir, "/work/out", "/workspace", "/context"}

// writeUser adds the user and its folders to an image whose account files are
// passwd and group.
func writeUser(w *tar.Writer, passwd, group string) error {
	for _, dir := range rootFolders {
		if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: 0o755}); err != nil {
			return err
		}
	}
	for _, dir := range mountPoints {
		if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: 0o755, Uid: uid, Gid: uid}); err != nil {
			return err
		}
	}
	passwd = withAccount(passwd, "root:x:0:0:root:/root:/bin/sh", fmt.Sprintf("sbx:x:%d:%d:sandbox:%s:/bin/sh", uid, uid, sandbox.HomeDir))
	if err := writeFile(w, tar.Header{Name: "etc/passwd", Mode: 0o644}, []byte(passwd)); err != nil {
		return err
	}
	return writeFile(w, tar.Header{Name: "etc/group", Mode: 0o644}, []byte(withAccount(group, "root:x:0:", fmt.Sprintf("sbx:x:%d:", uid))))
}

// writeProfile makes a login shell keep the PATH that it was started with, which
// Debian's and Alpine's /etc/profile replace. It is put back before the rest of
// profile.d runs, so what an image adds there still counts.
func writeProfile(w *tar.Writer, profile string) error {
	const (
		save    = "ca_sandbox_path=$PATH\n"
		restore = "if [ -n \"${ca_sandbox_path-}\" ]; then export PATH=\"$ca_sandbox_path\"; fi\nunset ca_sandbox_path\n"
	)
	if profile == "" {
		return nil
	}
	if err := writeFile(w, tar.Header{Name: "etc/profile", Mode: 0o644}, []byte(save+profile+"\n"+restore)); err != nil {
		return err
	}
	return writeFile(w, tar.Header{Name: "etc/profile.d/00-ca-sandbox-path.sh", Mode: 0o644}, []byte(restore))
}

// withAccount adds ours to an account file, in place of any line with its name
// or number. An empty file starts with root.
func withAccount(file, root, ours string) string {
	if file == "" {
		file = root
	}
	var b strings.Builder
	for line := range strings.Lines(file) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[0] != "sbx" && fields[2] != fmt.Sprint(uid) {
			b.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return b.String() + ours + "\n"
}

func writeFile(w *tar.Writer, header tar.Header, data []byte) error {
	header.Typeflag, header.Size = tar.TypeReg, int64(len(data))
	if err := w.WriteHeader(&header); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

// asTar turns a writer of entries into a writer of a whole archive.
func asTar(entries func(*tar.Writer) error) func(io.Writer) error {
	return func(out io.Writer) error {
		buffered := bufio.NewWriterSize(out, 256<<10)
		w := tar.NewWriter(buffered)
		if err := entries(w); err != nil {
			return err
		}
		return errors.Join(w.Close(), buffered.Flush())
	}
}
