// Package shell writes text into POSIX shell scripts so that it stays text.
package shell

import (
	"strings"

	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	bare       = lazy.Regexp(`^[A-Za-z0-9_./:@%+,-]+$`)
	identifier = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Quote returns s as one word. A shell cannot hold a NUL, so those are dropped.
func Quote(s string) string {
	if bare().MatchString(s) {
		return s
	}
	return "'" + strings.NewReplacer("'", `'\''`, "\x00", "").Replace(s) + "'"
}

// Join returns words as a command line.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Export returns one line for each NAME=value of env, which exports it.
func Export(env ...string) string {
	var b strings.Builder
	for _, pair := range env {
		b.WriteString("export " + Quote(pair) + "\n")
	}
	return b.String()
}

// IsName reports whether a shell variable can have this name.
func IsName(name string) bool { return identifier().MatchString(name) }

// Argv returns the command that runs a script of ours with args. It is compact,
// since it shows in process listings.
func Argv(script string, args ...string) []string {
	return append([]string{"/bin/sh", "-c", Compact(script), "ca-sandbox"}, args...)
}

// Script is Argv for a script that should run the system's programs: a
// sandbox's PATH leads with folders that a guest can write.
func Script(script string, args ...string) []string {
	return Argv("PATH=/usr/bin:/bin:$PATH\n"+script, args...)
}

// Compact returns a script of ours without its comment lines and indentation.
func Compact(script string) string {
	var lines []string
	for line := range strings.Lines(script) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}
