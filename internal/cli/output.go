package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// rawControls are the characters that JSON leaves as they are and a terminal may obey.
var rawControls = lazy.Regexp(`[\x{7f}-\x{9f}]`)

// printJSON writes one line of compact JSON, in one piece.
func printJSON[T any](result T) error {
	line, err := encodeJSON(result, isTerminal(os.Stdout))
	if err != nil {
		return err
	}
	return printBytes(line)
}

// printResult prints the JSON of a call that succeeded, and returns the error of one that did not.
func printResult[T any](result T, err error) error {
	if err != nil {
		return err
	}
	return printJSON(result)
}

func encodeJSON[T any](result T, forTerminal bool) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return nil, err
	}
	line := buffer.Bytes()
	if forTerminal {
		line = rawControls().ReplaceAllFunc(line, func(char []byte) []byte {
			r, _ := utf8.DecodeRune(char)
			return fmt.Appendf(nil, `\u%04x`, r)
		})
	}
	return line, nil
}

func printBytes(data []byte) error {
	settleGuest()
	if _, err := os.Stdout.Write(data); err != nil {
		return fmt.Errorf("printing the result: %w", err)
	}
	return nil
}

// printTable writes rows in aligned columns, each cell made safe to show.
func printTable(rows [][]string) error {
	var buffer bytes.Buffer
	table := tabwriter.NewWriter(&buffer, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = text.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // into memory
	return printBytes(buffer.Bytes())
}

// list is items as JSON must show them: [], never null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// An ink is an ANSI style.
type ink string

const (
	bold   ink = "1"
	dim    ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	cyan   ink = "36"
)

// on returns s in this style, if f is a terminal that wants one.
func (i ink) on(f *os.File, s string) string {
	if os.Getenv("NO_COLOR") != "" || !isSmartTerminal(f) {
		return s
	}
	return "\x1b[" + string(i) + "m" + s + "\x1b[0m"
}

func isSmartTerminal(f *os.File) bool { return isTerminal(f) && os.Getenv("TERM") != "dumb" }

// guestOut and guestErr are our streams, for the bytes of a guest. A terminal gets
// text and colours, and anything else every byte. Only a shell writes past them.
var guestOut, guestErr = forGuest(os.Stdout), forGuest(os.Stderr)

func forGuest(f *os.File) io.Writer {
	if isTerminal(f) {
		return &text.Terminal{To: f}
	}
	return f
}

// settleGuest comes between a guest's output and our own.
func settleGuest() {
	for _, stream := range []io.Writer{guestOut, guestErr} {
		if terminal, ok := stream.(*text.Terminal); ok {
			terminal.Settle()
		}
	}
}
