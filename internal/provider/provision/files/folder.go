package files

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/capture"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	unpackScript = `mkdir -p "$1" && cd "$1" && TAR_OPTIONS= exec tar -xpf -`

	// lookFunctions begin a script that has a call for each entry of a folder. It prints the
	// sandbox's time, and the number of each .git that the sandbox has too.
	lookFunctions = `date +%s.%N
top=$1
refuse() { printf '%s is %s in the sandbox, and %s here; nothing was copied\n' "$1" "$2" "$3" >&2; exit 1; }
folder() {
	[ ! -L "$top/$1" ] || refuse "$1" 'a link' 'a folder'
	[ -d "$top/$1" ] || [ ! -e "$top/$1" ] || refuse "$1" 'a file' 'a folder'
}
file() { [ -L "$top/$1" ] || [ ! -d "$top/$1" ] || refuse "$1" 'a folder' 'a file'; }
repository() { [ ! -e "$top/$1" ] || echo "$2"; }
`
)

// A delivery is a folder on its way into a sandbox.
type delivery struct {
	look         strings.Builder
	times        []time.Time // each that a file has, in order
	repositories []string    // the paths of its .git entries
	now          time.Time   // the sandbox's
	skipped      []string
}

// CopyIn implements sandbox.Filer.
func (o Over) CopyIn(ctx context.Context, id, dir string, from *os.Root) (skipped []string, err error) {
	var d delivery
	if err := archive.Walk(ctx, from, d.note); err != nil {
		return nil, err
	}
	slices.SortFunc(d.times, time.Time.Compare)
	d.times = slices.CompactFunc(d.times, time.Time.Equal)

	doing, to := "copying into "+dir, o.operand(id, dir)
	seen := &capture.Buffer{Limit: 1 << 20}
	script := strings.NewReader(lookFunctions + d.look.String())
	look := sandbox.ExecRequest{ID: id, Argv: shell.Script(`exec sh -s "$1"`, to), Stdin: script, Stdout: seen}
	if err := o.run(ctx, doing, look); err != nil {
		return nil, err
	}
	answer, _ := seen.Text()
	if err := d.read(answer); err != nil {
		return nil, fmt.Errorf("%s: %w", doing, err)
	}
	return d.skipped, archive.Pipe(
		func(w io.Writer) error { return archive.WriteEdited(ctx, w, from, ".", d.edit) },
		func(r io.Reader) error {
			return o.run(ctx, doing, sandbox.ExecRequest{ID: id, Argv: shell.Script(unpackScript, to), Stdin: r})
		})
}

func (d *delivery) note(header *tar.Header) {
	name := path.Clean(header.Name)
	d.times = append(d.times, header.ModTime)
	switch word := shell.Quote(name); {
	case name == ".", strings.Contains("/"+name, "/.git/"):
	case path.Base(name) == ".git":
		fmt.Fprintln(&d.look, "repository", word, len(d.repositories))
		d.repositories = append(d.repositories, name)
	case header.Typeflag == tar.TypeDir:
		fmt.Fprintln(&d.look, "folder", word)
	default:
		fmt.Fprintln(&d.look, "file", word)
	}
}

func (d *delivery) read(answer string) error {
	clock, rest, _ := strings.Cut(answer, "\n")
	whole, fraction, _ := strings.Cut(clock, ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return errors.New("the sandbox did not tell its time")
	}
	nanoseconds, err := strconv.ParseInt(fraction, 10, 64)
	if err != nil { // its date knows only seconds
		nanoseconds = int64(time.Second)
	}
	d.now = time.Unix(seconds, nanoseconds)
	for field := range strings.FieldsSeq(rest) {
		if i, err := strconv.Atoi(field); err == nil && i >= 0 && i < len(d.repositories) {
			d.skipped = append(d.skipped, d.repositories[i])
		}
	}
	return nil
}

// edit dates an entry after all that the sandbox has built, so that make and cargo see the change.
// The entries keep their order, so that what was generated from another file does not look out of date.
func (d *delivery) edit(header *tar.Header) bool {
	rank, _ := slices.BinarySearchFunc(d.times, header.ModTime, time.Time.Compare)
	header.ModTime = d.now.Add(time.Duration(rank) * time.Microsecond)
	return !slices.Contains(d.skipped, path.Clean(header.Name))
}
