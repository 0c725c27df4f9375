package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const maxEditBytes = 16 << 20

type atPath struct {
	inBox
	Path string `json:"path"`
}

// errEnough ends a read that has all that it wants.
var errEnough = errors.New("enough")

// A window keeps up to limit bytes of a stream, from a byte and then a line on.
type window struct {
	skipBytes, skipLines int64
	limit                int
	full                 func() // if set, it is called in place of an error

	offset, line int64 // what was skipped
	kept         []byte
	more         bool
}

func (w *window) Write(p []byte) (int, error) {
	rest := p
	for len(rest) > 0 && (w.offset < w.skipBytes || w.skipLines > 0) {
		n := int(min(int64(len(rest)), w.skipBytes-w.offset))
		if n <= 0 {
			if n = bytes.IndexByte(rest, '\n') + 1; n > 0 {
				w.skipLines--
			} else {
				n = len(rest)
			}
		}
		w.offset, w.line, rest = w.offset+int64(n), w.line+int64(bytes.Count(rest[:n], []byte("\n"))), rest[n:]
	}
	n := min(len(rest), w.limit-len(w.kept))
	if w.kept = append(w.kept, rest[:n]...); n < len(rest) {
		if w.more = true; w.full == nil {
			return 0, errEnough
		}
		w.full()
	}
	return len(p), nil
}

func (w *window) read(ctx context.Context, b *ownBox, path string) error {
	if err := b.ReadFile(ctx, path, w); err != nil && (ctx.Err() != nil || !w.more) {
		return err
	}
	return nil
}

type readInput struct {
	atPath
	Line   int64 `json:"line,omitempty" jsonschema:"the line to start at, from 1"`
	Lines  int   `json:"lines,omitempty" jsonschema:"read at most this many lines"`
	Offset int64 `json:"offset,omitempty" jsonschema:"the byte to start at, in place of line"`
	sized
}

type fileText struct {
	Path       string `json:"path"`
	Content    string `json:"content"`
	Line       int64  `json:"line"`               // the number of content's first line
	Truncated  bool   `json:"truncated"`          // the file goes on
	NextLine   int64  `json:"nextLine,omitempty"` // unless content ends within a line
	NextOffset int64  `json:"nextOffset,omitempty"`
}

func (s *server) readFile(ctx context.Context, in readInput) (fileText, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return fileText{}, err
	}
	if in.Line < 0 || in.Lines < 0 || in.Offset < 0 || in.Line > 1 && in.Offset > 0 {
		return fileText{}, errors.New("give line or offset, not both, and no negative number")
	}
	in.MaxBytes = cmp.Or(in.MaxBytes, readBytes)
	w := window{skipBytes: in.Offset, skipLines: in.Line - 1, limit: in.budget()}
	if err := w.read(ctx, b, in.Path); err != nil {
		return fileText{}, err
	}
	if bytes.IndexByte(w.kept, 0) >= 0 {
		return fileText{}, fmt.Errorf("%q is not UTF-8 text; sandbox_exec can show it with od, base64 or iconv", in.Path)
	}
	return fit(in.budget(), func(room int) fileText {
		page := firstPart(w.kept, room, in.Lines)
		file := fileText{Path: shorten(in.Path, 200), Content: string(page), Line: w.line + 1}
		if file.Truncated = w.more || len(page) < len(w.kept); file.Truncated {
			if file.NextOffset = w.offset + int64(len(page)); bytes.HasSuffix(page, []byte("\n")) {
				file.NextLine = file.Line + int64(bytes.Count(page, []byte("\n")))
			}
		}
		return file
	}), nil
}

// firstPart cuts data to room and to a number of lines, if that is not zero. It
// cuts after a line if it can, and else between characters.
func firstPart(data []byte, room, lines int) []byte {
	end := 0
	for line := range bytes.Lines(data) {
		if end+len(line) > room {
			break
		}
		end += len(line)
		if lines--; lines == 0 {
			break
		}
	}
	if end == 0 && len(data) > room {
		for end = room; end > max(0, room-utf8.UTFMax) && !utf8.RuneStart(data[end]); {
			end--
		}
	}
	return data[:end]
}

type writeInput struct {
	atPath
	Content string `json:"content"`
}

type written struct {
	Path         string `json:"path"`
	Bytes        int    `json:"bytes"` // the file's new size
	Replacements int    `json:"replacements,omitempty"`
}

func (s *server) writeFile(ctx context.Context, in writeInput) (written, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return written{}, err
	}
	b.editing.Lock()
	defer b.editing.Unlock()
	err = b.WriteFile(ctx, in.Path, strings.NewReader(in.Content))
	return written{Path: shorten(in.Path, 200), Bytes: len(in.Content)}, err
}

type editInput struct {
	atPath
	OldText    string `json:"oldText" jsonschema:"the exact text to replace, with enough around it to be unique"`
	NewText    string `json:"newText"`
	ReplaceAll bool   `json:"replaceAll,omitempty"`
}

func (s *server) editFile(ctx context.Context, in editInput) (written, error) {
	b, err := s.find(in.inBox)
	if err != nil {
		return written{}, err
	}
	b.editing.Lock()
	defer b.editing.Unlock()
	w := window{limit: maxEditBytes}
	if err := w.read(ctx, b, in.Path); err != nil {
		return written{}, err
	}
	if w.more {
		return written{}, fmt.Errorf("%q is over the limit of %d MiB; sandbox_exec can change it with sed",
			in.Path, maxEditBytes>>20)
	}
	edited, count, err := in.apply(string(w.kept))
	if err != nil {
		return written{}, fmt.Errorf("%q is unchanged: %w", in.Path, err)
	}
	return written{shorten(in.Path, 200), len(edited), count}, b.WriteFile(ctx, in.Path, strings.NewReader(edited))
}

// apply takes LF in the edit for CRLF, in a file whose lines all end so.
func (in editInput) apply(content string) (edited string, count int, err error) {
	if lines := strings.Count(content, "\n"); lines > 0 && lines == strings.Count(content, "\r\n") {
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		in.OldText, in.NewText = crlf.Replace(in.OldText), crlf.Replace(in.NewText)
	}
	switch count = strings.Count(content, in.OldText); {
	case in.OldText == "":
		return "", 0, errors.New("oldText is empty; sandbox_write_file replaces a whole file")
	case count == 0:
		return "", 0, errors.New("oldText is not in it; read the file, and copy the text with its white space")
	case count > 1 && !in.ReplaceAll:
		return "", 0, fmt.Errorf(
			"oldText occurs %d times; add the lines around the one that you mean, or set replaceAll", count)
	case int64(count)*int64(len(in.NewText)) > 4*maxEditBytes:
		return "", 0, fmt.Errorf("the edit would add more than %d MiB", 4*maxEditBytes>>20)
	}
	return strings.ReplaceAll(content, in.OldText, in.NewText), count, nil
}
