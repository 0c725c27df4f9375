package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/stack"
)

// maxLayer stops a sparse file from filling the engine's disk.
const maxLayer = 32 << 30

// WriteInputs writes the files that an installer may see, as its own.
func WriteInputs(w *tar.Writer, files []stack.File) error {
	add := inputWriter(w)
	for _, file := range files {
		if err := add(file); err != nil {
			return err
		}
	}
	return nil
}

// inputWriter returns what writes one file, with the folders that it needs.
func inputWriter(w *tar.Writer) func(stack.File) error {
	made := map[string]bool{".": true}
	var mkdir func(dir string) error
	mkdir = func(dir string) error {
		if made[dir] {
			return nil
		}
		made[dir] = true
		header := &tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755, Uid: uid, Gid: uid}
		return errors.Join(mkdir(path.Dir(dir)), w.WriteHeader(header))
	}
	return func(file stack.File) error {
		if file.Link || path.IsAbs(file.Path) || within(path.Clean(file.Path), "..") {
			return fmt.Errorf("the installer takes only regular files of the repository, not %q", file.Path)
		}
		header := tar.Header{Name: file.Path, Mode: 0o644, Uid: uid, Gid: uid, ModTime: time.Now().Truncate(time.Second)}
		if file.Executable {
			header.Mode = 0o755
		}
		return errors.Join(mkdir(path.Dir(file.Path)), archive.AddFile(w, header, file.Data))
	}
}

func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// A keptFolder is a folder of a container, and its place in a layer.
type keptFolder struct {
	from, to string
	owner    int
	optional bool
	except   string // a name in it
}

// A layer takes folders of containers, which untrusted code may have written. Only
// folders, files and links pass, without special bits or extended attributes,
// and with no secret left as the password of a URL.
type layer struct {
	w     *tar.Writer
	mask  *urlMask
	total int64
}

func newLayer(w *tar.Writer, secrets []string) *layer { return &layer{w: w, mask: newURLMask(secrets)} }

// add copies the tar of a folder to that folder's place.
func (l *layer) add(in io.Reader, folder keptFolder) error {
	root := path.Base(folder.from)
	move := func(name string) string { return path.Join(folder.to, strings.TrimPrefix(path.Clean(name), root)) }
	isKept := func(name string) bool {
		return within(name, root) && (folder.except == "" || !within(name, path.Join(root, folder.except)))
	}
	return archive.Each(in, func(entry *tar.Header, content io.Reader) error {
		name, isLink := path.Clean(entry.Name), entry.Typeflag == tar.TypeLink
		if !isKept(name) || isLink && !isKept(path.Clean(entry.Linkname)) ||
			name == root && (folder.to == root || folder.to == "." || entry.Typeflag != tar.TypeDir) {
			return nil
		}
		if entry.Name, entry.Uid = move(name), folder.owner; isLink {
			entry.Linkname = move(entry.Linkname)
		}
		return l.copy(entry, content)
	})
}

// copy adds an entry that has its place already. Its owner is the guest, or else root.
func (l *layer) copy(entry *tar.Header, content io.Reader) error {
	header := tar.Header{Typeflag: entry.Typeflag, Name: path.Clean(entry.Name), Linkname: entry.Linkname,
		Mode: entry.Mode&0o755 | 0o600, ModTime: entry.ModTime}
	if entry.Uid == uid {
		header.Uid, header.Gid = uid, uid
	}
	// In a layer, a name that starts with .wh. deletes its namesake.
	unsafe := func(name string) bool {
		return name == "." || path.IsAbs(name) || within(name, "..") || strings.Contains("/"+name, "/.wh.")
	}
	switch {
	case unsafe(header.Name):
		return nil
	case entry.Typeflag == tar.TypeDir:
		header.Mode |= 0o700
	case entry.Typeflag == tar.TypeReg:
		header.Size = entry.Size
	case entry.Typeflag == tar.TypeSymlink:
	case entry.Typeflag == tar.TypeLink && !unsafe(path.Clean(entry.Linkname)):
	default:
		return nil
	}
	if header.Size > maxLayer-l.total {
		return fmt.Errorf("the dependencies are larger than %d GiB", maxLayer>>30)
	}
	l.total += header.Size
	if err := l.w.WriteHeader(&header); err != nil {
		return err
	}
	return l.mask.copy(l.w, content)
}

// urlMask overwrites the credentials in URLs. A mirror's are in no URL that the installer
// sees, but a proxy's must be, and a build can record it. It keeps every length. A bare
// secret is left alone: it may be a common word.
type urlMask struct {
	replacer *strings.Replacer
	overlap  int
	buffer   []byte
}

func newURLMask(secrets []string) *urlMask {
	var pairs []string
	overlap := 0
	for _, secret := range secrets {
		blank := strings.Repeat("x", len(secret))
		pairs = append(pairs, ":"+secret+"@", ":"+blank+"@", "://"+secret+"@", "://"+blank+"@")
		overlap = max(overlap, len(secret)+3)
	}
	return &urlMask{strings.NewReplacer(pairs...), overlap, make([]byte, 64<<10+overlap)}
}

func (m *urlMask) copy(w io.Writer, r io.Reader) error {
	held := 0
	for {
		n, readErr := r.Read(m.buffer[held:])
		data := m.buffer[:held+n]
		if m.overlap > 0 {
			copy(data, m.replacer.Replace(string(data)))
		}
		if held = min(len(data), m.overlap); readErr != nil {
			held = 0
		}
		if _, err := w.Write(data[:len(data)-held]); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
		copy(m.buffer, data[len(data)-held:])
	}
}
