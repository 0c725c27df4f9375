package image

import (
	"archive/tar"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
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
	for _, dir := range slices.Concat(rootFolders, mountPoints) {
		header := tar.Header{Typeflag: tar.TypeDir, Name: dir[1:], Mode: 0o755}
		if slices.Contains(mountPoints, dir) {
			header.Uid, header.Gid = uid, uid
		}
		if err := w.WriteHeader(&header); err != nil {
			return err
		}
	}
	user := fmt.Sprintf("sbx:x:%d:%d:sandbox:%s:/bin/sh", uid, uid, sandbox.HomeDir)
	return cmp.Or(writeText(w, "etc/passwd", withAccount(passwd, "root:x:0:0:root:/root:/bin/sh", user)),
		writeText(w, "etc/group", withAccount(group, "root:x:0:", fmt.Sprintf("sbx:x:%d:", uid))))
}

func writeText(w *tar.Writer, name, content string) error {
	return archive.AddFile(w, tar.Header{Name: name, Mode: 0o644}, []byte(content))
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
	return cmp.Or(writeText(w, "etc/profile", save+profile+"\n"+restore),
		writeText(w, "etc/profile.d/00-ca-sandbox-path.sh", restore))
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
