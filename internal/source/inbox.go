package source

import (
	"bufio"
	"context"
	"io"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/stack"
)

// A ScriptRunner runs shell text, which must succeed, in the repository of a box.
type ScriptRunner func(ctx context.Context, script string, stdout io.Writer) error

// inBox is the files of a box as they are now, read by its own programs.
type inBox struct {
	listing
	run ScriptRunner
}

// OpenBox lists a box's files, and leaves out what OpenVolume does.
func OpenBox(ctx context.Context, run ScriptRunner) (stack.Tree, error) {
	b := &inBox{run: run}
	return b, b.ask(ctx, listVolume, func(r *bufio.Reader) (err error) {
		b.listing, err = readListing(r)
		return err
	})
}

func (b *inBox) ask(ctx context.Context, script string, answer func(*bufio.Reader) error) error {
	return archive.Pipe(func(w io.Writer) error { return b.run(ctx, script, w) },
		func(r io.Reader) error { return answer(bufio.NewReaderSize(r, 64<<10)) })
}

func (b *inBox) Entries() []stack.Entry { return b.entries }

func (b *inBox) Read(ctx context.Context, paths []string) (files []stack.File, err error) {
	const maxNameBytes = 16 << 10 // of one script, which travels as an argument
	entries, err := findEntries(b.entries, paths)
	for len(entries) > 0 && err == nil {
		n := 0
		for size := 0; n < len(entries) && size < maxNameBytes; n++ {
			size += len(entries[n].Path) + len(" './'")
		}
		err = b.ask(ctx, readCommands(entries[:n]), func(r *bufio.Reader) error {
			read, err := b.readFiles(r, entries[:n])
			files = append(files, read...)
			return err
		})
		entries = entries[n:]
	}
	return files, err
}
