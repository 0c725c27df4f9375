package hostbase

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"
)

// rootFS streams files of this machine into a tar. What is missing is passed
// over, the first entry at a path wins, and the first error stops all work.
type rootFS struct {
	w      *tar.Writer
	err    error
	taken  map[string]bool
	copies map[stamp][]copied
	libs   libraries
}

type stamp struct{ size, modified int64 }

type copied struct {
	info fs.FileInfo
	dst  string
}

// merged are the folders that are links into /usr, whatever this machine does.
var merged = []string{"/bin", "/sbin", "/lib", "/lib64"}

func newRootFS(w *tar.Writer) *rootFS {
	r := &rootFS{w: w, taken: map[string]bool{"/": true}, copies: map[stamp][]copied{}, libs: findLibraries()}
	for _, dir := range merged {
		r.dir("/usr" + dir)
		r.link(dir, "usr"+dir)
	}
	// As on any system, no user can list it. A toolchain may be kept below it.
	r.begin("/root", tar.Header{Typeflag: tar.TypeDir, Mode: 0o711})
	return r
}

func canonical(dst string) string {
	dst = path.Clean(dst)
	if slices.ContainsFunc(merged, func(dir string) bool { return strings.HasPrefix(dst, dir+"/") }) {
		return "/usr" + dst
	}
	return dst
}

// begin writes a header after its parents, and reports whether it did.
func (r *rootFS) begin(dst string, header tar.Header) bool {
	dst = canonical(dst)
	if r.taken[dst] {
		return false
	}
	r.taken[dst] = true
	r.dir(path.Dir(dst))
	if r.err == nil {
		header.Name = dst[1:]
		header.ModTime = header.ModTime.Truncate(time.Second) // as Python's cached bytecode records it
		r.err = r.w.WriteHeader(&header)
	}
	return r.err == nil
}

func (r *rootFS) dir(dst string) { r.begin(dst, tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}) }

func (r *rootFS) link(dst, target string) {
	r.begin(dst, tar.Header{Typeflag: tar.TypeSymlink, Linkname: target, Mode: 0o777})
}

func (r *rootFS) text(dst string, mode int64, content string) {
	if r.begin(dst, tar.Header{Typeflag: tar.TypeReg, Mode: mode, Size: int64(len(content))}) {
		_, r.err = io.WriteString(r.w, content)
	}
}

// file copies what src leads to, with the libraries that it needs. A file that
// is already there under another name becomes a hard link.
func (r *rootFS) file(src, dst string) {
	info, err := os.Stat(src)
	if dst = canonical(dst); err != nil || !info.Mode().IsRegular() || r.taken[dst] || r.err != nil {
		return
	}
	header := tar.Header{Typeflag: tar.TypeReg, Mode: 0o644, ModTime: info.ModTime()}
	if info.Mode()&0o111 != 0 {
		header.Mode = 0o755
	}
	f, err := os.Open(src)
	if err != nil {
		r.fail(err)
		return
	}
	defer f.Close()
	key := stamp{info.Size(), info.ModTime().UnixNano()}
	if i := slices.IndexFunc(r.copies[key], func(c copied) bool { return os.SameFile(c.info, info) }); i >= 0 {
		header.Typeflag, header.Linkname = tar.TypeLink, r.copies[key][i].dst[1:]
		r.begin(dst, header)
	} else if header.Size = info.Size(); r.begin(dst, header) {
		r.copies[key] = append(r.copies[key], copied{info, dst})
		_, r.err = io.CopyN(r.w, f, header.Size)
	}
	if header.Mode == 0o755 || strings.Contains(path.Base(dst), ".so") {
		r.addNeeded(f, src, dst) // for a hard link too: it may look for them beside itself
	}
}

// fail passes over what is missing, and what we are not meant to read.
func (r *rootFS) fail(err error) {
	if r.err == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		r.err = err
	}
}

// keep copies a file to the path that it has here.
func (r *rootFS) keep(files ...string) {
	for _, file := range files {
		r.file(file, file)
	}
}

// keepTrees copies folders to the paths that they have here.
func (r *rootFS) keepTrees(skip filter, dirs ...string) {
	for _, dir := range dirs {
		r.tree(dir, dir, skip)
	}
}

// A filter reports whether to leave out a path, given relative to its tree.
type filter func(rel string) bool

// named matches the last element of a path against patterns.
func named(patterns ...string) filter {
	return func(rel string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, path.Base(rel))
			return matched
		})
	}
}

// private names the settings that people keep inside an installation, and that
// may hold a credential.
var private = named("npmrc", ".npmrc", ".yarnrc*", "pip.conf", "distutils.cfg", "sitecustomize.*", "uv.toml",
	"direct_url.json", ".netrc", ".env", ".git", "credentials.toml")

// tree copies a folder. A link that leaves it is replaced by its target if that
// is part of the system, and dropped otherwise.
func (r *rootFS) tree(src, dst string, skip filter) {
	if root := realPath(src); root != "" {
		r.walk(root, dst, ".", skip, 0)
	}
}

func (r *rootFS) walk(root, dst, dir string, skip filter, depth int) {
	const maxDepth = 40 // ends a loop of links
	entries, err := os.ReadDir(path.Join(root, dir))
	if err != nil || depth > maxDepth || r.err != nil {
		r.fail(err)
		return
	}
	r.dir(path.Join(dst, dir))
	for _, entry := range entries {
		rel := path.Join(dir, entry.Name())
		switch {
		case private(rel) || skip != nil && skip(rel):
		case entry.IsDir():
			r.walk(root, dst, rel, skip, depth+1)
		case entry.Type()&fs.ModeSymlink == 0:
			r.file(path.Join(root, rel), path.Join(dst, rel))
		default:
			r.walkLink(root, dst, rel, skip, depth)
		}
	}
}

func (r *rootFS) walkLink(root, dst, rel string, skip filter, depth int) {
	target := realPath(path.Join(root, rel))
	info, err := os.Stat(target)
	switch inside, ok := strings.CutPrefix(target, root+"/"); {
	case err != nil:
	case ok:
		r.link(path.Join(dst, rel), path.Join(dst, inside))
	case !isSystem(target) || private(target) || strings.HasPrefix(root+"/", target+"/"):
	case info.IsDir():
		r.walk(root, dst, rel, skip, depth+1)
	default:
		r.file(target, path.Join(dst, rel))
	}
}

// isSystem reports whether a real path is where distributions keep programs and
// their data.
func isSystem(file string) bool {
	return strings.HasPrefix(canonical(file), "/usr/") && !strings.Contains(file, "/etc/") &&
		!strings.HasPrefix(file, "/usr/home/")
}
