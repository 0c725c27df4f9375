package text

import (
	"fmt"
	"slices"
	"strings"
)

// AppendNew appends the items that a short list lacks.
func AppendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Some names the first few of a list.
func Some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Ends returns a text's lines that are not empty. If there are more than most, it leaves out
// those before the last: a traceback ends with its cause.
func Ends(s string, most int) []string {
	lines := strings.FieldsFunc(s, func(r rune) bool { return r == '\n' })
	if len(lines) > most {
		lines = append(lines[:most-2], "...", lines[len(lines)-1])
	}
	return lines
}
