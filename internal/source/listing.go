package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/shell"
)

// Names are printed as they are, so a record ends with what no path can hold.
// Both commands work with GNU's tools and with busybox's.
const (
	recordEnd = "//\n"
	statAll   = ` -exec stat -c '%f %s %n//' {} +`
	listClone = `find . -name .git -prune -o \( -type f -o -type l \)` + statAll + " || exit\necho //"
	// listVolume passes over what a guest installed, built or made unreadable, and
	// over the files that an install added, which are sticky and dated 1971.
	listVolume = `find . \( -name .git -o -type d \( -name node_modules -o -name .venv -o -name target \) \) -prune -o ` +
		`\( -type f -perm -400 ! \( -perm -1000 -mtime +18000 \) -o -type l \)` + statAll +
		" 2>/dev/null || closed=yes\necho //"
	// volumeNotes follows listVolume, and prints a line for each thing amiss.
	volumeNotes = `[ -z "$closed" ] ||
	echo 'some folders cannot be read, so no dependencies were looked for in them; chmod opens them'
[ -f .git/HEAD ] || [ ! -e .git/HEAD ] ||
	echo '.git/HEAD is not a file, so git and diff will not work until it is mended'`
)

var errGarbled = errors.New("the container's answer is garbled")

// A shellTree is a stack.Tree of files that only a container's own programs read.
type shellTree struct {
	listing
	ask asker
}

// An asker runs a script in the repository, and has answer read its output.
type asker func(ctx context.Context, script string, answer func(*bufio.Reader) error) error

// A ScriptRunner runs shell text, which must succeed, in the repository of a box.
type ScriptRunner func(ctx context.Context, script string, stdout io.Writer) error

// OpenBox lists a box's files as they are now, and leaves out what OpenVolume does.
func OpenBox(ctx context.Context, run ScriptRunner) (stack.Tree, error) {
	t := &shellTree{ask: func(ctx context.Context, script string, answer func(*bufio.Reader) error) error {
		return archive.Pipe(func(w io.Writer) error { return run(ctx, script, w) },
			func(r io.Reader) error { return answer(bufio.NewReaderSize(r, 64<<10)) })
	}}
	return t, t.list(ctx, listVolume)
}

func (t *shellTree) list(ctx context.Context, command string) error {
	return t.ask(ctx, command, func(r *bufio.Reader) (err error) {
		t.listing, err = readListing(r)
		return err
	})
}

// Entries implements stack.Tree.
func (t *shellTree) Entries() []stack.Entry { return t.entries }

// Read implements stack.Tree.
func (t *shellTree) Read(ctx context.Context, paths []string) (files []stack.File, err error) {
	const maxScriptBytes = 16 << 10 // in a box it travels as an argument
	entries, err := findEntries(t.entries, paths)
	for len(entries) > 0 && err == nil {
		n := 0
		for size := 0; n < len(entries) && size < maxScriptBytes; n++ {
			size += len(entries[n].Path) + len(" './'")
		}
		err = t.ask(ctx, readCommands(entries[:n]), func(r *bufio.Reader) error {
			read, err := t.readFiles(r, entries[:n])
			files = append(files, read...)
			return err
		})
		entries = entries[n:]
	}
	return files, err
}

// A listing is the files of a checkout.
type listing struct {
	entries    []stack.Entry
	executable []string // sorted
}

func readListing(r *bufio.Reader) (listing, error) {
	var l listing
	for total := 0; ; {
		record, err := readRecord(r)
		if err != nil || record == "" {
			slices.SortFunc(l.entries, byPath)
			slices.Sort(l.executable)
			return l, err
		}
		modeText, rest, _ := strings.Cut(record, " ")
		sizeText, path, _ := strings.Cut(rest, " ./")
		mode, modeErr := strconv.ParseUint(modeText, 16, 32)
		size, sizeErr := strconv.ParseUint(sizeText, 10, 62)
		if modeErr != nil || sizeErr != nil || !fs.ValidPath(strings.ToValidUTF8(path, "?")) {
			return l, errGarbled
		}
		if total += len(path); len(l.entries) == maxFiles || total > maxNameBytes {
			return l, errTooManyFiles
		}
		path = strings.Clone(path)
		link := mode&0o170000 == 0o120000
		l.entries = append(l.entries, stack.Entry{Path: path, Size: int64(size), Link: link})
		if !link && mode&0o100 != 0 {
			l.executable = append(l.executable, path)
		}
	}
}

// readRecord returns the text before the next recordEnd.
func readRecord(r *bufio.Reader) (string, error) {
	const maxRecordBytes = 64 << 10
	var record []byte
	for len(record) < maxRecordBytes {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			break
		} else if err != nil {
			return "", err
		}
		record = append(record, line...)
		if end := len(record) - len(recordEnd); end >= 0 && string(record[end:]) == recordEnd {
			return string(record[:end]), nil
		}
	}
	return "", errGarbled
}

// readCommands print the entries back to back. The listing has their sizes, so
// no archive format is needed, nor its rules for quoting names.
func readCommands(entries []stack.Entry) string {
	script := ":"
	for i, e := range entries {
		if e.Link {
			script += " || exit\nreadlink -n"
		} else if i == 0 || entries[i-1].Link {
			script += " || exit\ncat"
		}
		script += " " + shell.Quote("./"+e.Path)
	}
	return script + " || exit\necho //"
}

// readFiles reads what readCommands print.
func (l listing) readFiles(r *bufio.Reader, entries []stack.Entry) ([]stack.File, error) {
	files := make([]stack.File, len(entries))
	for i, e := range entries {
		_, executable := slices.BinarySearch(l.executable, e.Path)
		files[i] = stack.File{Path: e.Path, Data: make([]byte, e.Size), Link: e.Link, Executable: executable}
		if _, err := io.ReadFull(r, files[i].Data); err != nil {
			return nil, err
		}
	}
	if rest, err := readRecord(r); err != nil || rest != "" {
		return nil, errors.Join(errors.New("a file changed while it was being read"), err)
	}
	return files, nil
}
