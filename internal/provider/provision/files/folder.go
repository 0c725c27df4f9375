package files

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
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
	"github.com/sandbox/sandbox/internal/provider/provision/changes"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/capture"
	"github.com/sandbox/sandbox/internal/text/lazy"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const unpackScript = `mkdir -p "$1" && cd "$1" && TAR_OPTIONS= exec tar -xpf -`

//go:embed look.sh
var lookScript string

// toolsOwn matches the paths that hold no one's work, and that a diff leaves out too.
var toolsOwn = lazy.Regexp(`(^|/)(node_modules|__pycache__|\.venv)/`)

// A delivery is a folder on its way into a sandbox.
type delivery struct {
	from    *os.Root
	entries []*tar.Header // but for what lies within a .git
	times   []time.Time   // each that an entry has, in order
	there   sighting
	skipped map[string]bool
}

// CopyIn implements sandbox.Filer.
func (o Over) CopyIn(ctx context.Context, id, dir string, from *os.Root) (warnings []string, err error) {
	d := delivery{from: from, skipped: map[string]bool{}}
	if err := archive.WriteEdited(ctx, io.Discard, from, ".", d.note); err != nil {
		return nil, err
	}
	slices.SortFunc(d.times, time.Time.Compare)
	d.times = slices.CompactFunc(d.times, time.Time.Equal)

	doing, to := "copying into "+dir, o.operand(id, dir)
	seen := &capture.Buffer{Limit: 256 << 20}
	look := sandbox.ExecRequest{ID: id, Argv: shell.Script(`exec sh -s "$1"`, to), Stdin: d.look(), Stdout: seen}
	if err := o.run(ctx, doing, look); err != nil {
		return nil, err
	}
	answer, _ := seen.Text()
	if d.there, err = readSighting(answer); err != nil {
		return nil, fmt.Errorf("%s: %w", doing, err)
	}
	sums, warnings, err := d.spareEdits(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", doing, err)
	}
	if err := o.record(ctx, id, sums); err != nil {
		return nil, err
	}
	return warnings, archive.Pipe(
		func(w io.Writer) error { return archive.WriteEdited(ctx, w, from, ".", d.edit) },
		func(r io.Reader) error {
			return o.run(ctx, doing, sandbox.ExecRequest{ID: id, Argv: shell.Script(unpackScript, to), Stdin: r})
		})
}

// note lists an entry, and has only folders opened.
func (d *delivery) note(header *tar.Header) bool {
	d.times = append(d.times, header.ModTime)
	if name := path.Clean(header.Name); name != "." && !strings.Contains("/"+name, "/.git/") {
		d.entries = append(d.entries, &tar.Header{Name: name, Typeflag: header.Typeflag, ModTime: header.ModTime})
	}
	return header.Typeflag == tar.TypeDir
}

// look is look.sh with its calls.
func (d *delivery) look() io.Reader {
	script := bytes.NewBufferString("ready=" + changes.ReadyMark + " ledger=" + ledger + "\n" + lookScript)
	for i, entry := range d.entries {
		call := "file"
		if path.Base(entry.Name) == ".git" {
			call = "repository"
		} else if entry.Typeflag == tar.TypeDir {
			call = "folder"
		}
		fmt.Fprintln(script, call, shell.Quote(entry.Name), i)
	}
	script.WriteString("finish\n")
	return script
}

// spareEdits skips each .git and each edited file that the sandbox has, and returns the sums of the other
// files. It fails if the host's version of an edited file is new to the sandbox, since one would be lost.
func (d *delivery) spareEdits(ctx context.Context) (sums, warnings []string, err error) {
	var edited, conflicts []string
	for i, entry := range d.entries {
		var ours string
		if d.there.repositories[i] {
			d.skipped[entry.Name] = true
			warnings = append(warnings, fmt.Sprintf("skipped %q: the box keeps its own history", entry.Name))
		} else if toolsOwn().MatchString(entry.Name) {
			continue
		} else if entry.Typeflag == tar.TypeReg {
			if ours, err = archive.Sum(ctx, d.from, entry.Name); err != nil {
				return nil, nil, err
			}
		}
		switch theirs, isWritten := d.there.written[i]; {
		case !isWritten || theirs == ours || d.there.given[theirs]:
			if ours != "" && !d.there.given[ours] {
				sums = append(sums, ours)
			}
		case d.there.given[ours] || entry.ModTime.Unix() <= d.there.ready:
			d.skipped[entry.Name] = true
			edited = append(edited, strconv.Quote(entry.Name))
		default:
			conflicts = append(conflicts, strconv.Quote(entry.Name))
		}
	}
	const byName = "put a file by its own name to replace it"
	if len(conflicts) > 0 {
		err := fmt.Errorf("%s changed both here and in the box; nothing was copied", text.Some(conflicts))
		return nil, nil, sandbox.WithHint(err, "`sandbox cp` fetches the box's version; "+byName)
	}
	if len(edited) > 0 {
		warnings = append(warnings, fmt.Sprintf("skipped %s: the box keeps its edits; %s", text.Some(edited), byName))
	}
	return sums, warnings, nil
}

// edit dates an entry after all that the sandbox has built, so that make and cargo see the change.
// The entries keep their order, so that what was generated from another file does not look out of date.
func (d *delivery) edit(header *tar.Header) bool {
	rank, _ := slices.BinarySearchFunc(d.times, header.ModTime, time.Time.Compare)
	header.ModTime = d.there.now.Add(time.Duration(rank) * time.Microsecond)
	return !d.skipped[path.Clean(header.Name)]
}

// A sighting is what look.sh saw. Entries go by their numbers.
type sighting struct {
	now          time.Time
	ready        int64 // in Unix time; zero if the sandbox has no mark
	repositories map[int]bool
	written      map[int]string  // the sum of each file that is newer than the mark
	given        map[string]bool // the ledger
}

func readSighting(answer string) (sighting, error) {
	s := sighting{repositories: map[int]bool{}, written: map[int]string{}, given: map[string]bool{}}
	var awaitingSum []int
	for line := range strings.Lines(answer) {
		kind, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		whole, fraction, _ := strings.Cut(value, ".")
		switch number, _ := strconv.Atoi(whole); {
		case kind == "now" && number > 0:
			nanoseconds, err := strconv.ParseInt(fraction, 10, 64)
			if err != nil { // its date knows only seconds
				nanoseconds = int64(time.Second)
			}
			s.now = time.Unix(int64(number), nanoseconds)
		case kind == "ready":
			s.ready = int64(number)
		case kind == "repository":
			s.repositories[number] = true
		case kind == "written":
			awaitingSum = append(awaitingSum, number)
		case kind == "sum" && len(awaitingSum) > 0:
			s.written[awaitingSum[0]], awaitingSum = value, awaitingSum[1:]
		case kind == "given":
			s.given[value] = true
		}
	}
	switch {
	case s.now.IsZero():
		return s, errors.New("the sandbox did not tell its time")
	case len(awaitingSum) > 0:
		return s, errors.New("a file that would be replaced cannot be read in the sandbox; nothing was copied")
	}
	return s, nil
}
