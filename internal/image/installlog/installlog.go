// Package installlog keeps the output of an install, to say why it failed and to
// leave the user all of it.
package installlog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/text/capture"
)

const (
	maxEnd    = 4 << 20 // bytes, of a log's start and of its end
	maxRecent = 2000    // lines that are searched for a cause
	maxFiles  = 20
)

// A Log takes lines that text.Log has masked and cleaned, one call at a time.
type Log struct {
	head   strings.Builder
	tail   capture.Buffer
	recent []string
}

// New returns an empty Log.
func New() *Log { return &Log{tail: capture.Buffer{Limit: maxEnd, Tail: true}} }

// Add takes the next line.
func (l *Log) Add(line string) {
	if l.head.Len() < maxEnd {
		l.head.WriteString(line + "\n")
	} else {
		fmt.Fprintln(&l.tail, line)
	}
	l.recent = append(l.recent[max(0, len(l.recent)-maxRecent+1):], line)
}

// Begin marks a new try. The install got past what came before, so that is no cause of its failure.
func (l *Log) Begin() { l.recent = nil }

func folder(env hostenv.Env) []string {
	return []string{"install-logs", cmp.Or(env.Get("CA_SANDBOX_NAMESPACE"), "_")}
}

// Save writes the log to the state folder, and returns a line that says where.
func (l *Log) Save(env hostenv.Env, id string) string {
	end, cut := l.tail.Text()
	if cut {
		end = "[the middle of this log is left out]\n" + end
	}
	dir, err := state.Dir(env, folder(env)...)
	file := filepath.Join(dir, time.Now().UTC().Format("20060102-150405.000-")+id+".log")
	if err == nil {
		err = state.WriteFile(file, []byte(l.head.String()+end))
	}
	if err != nil {
		return "the whole log could not be kept: " + err.Error()
	}
	files, _ := os.ReadDir(dir) // oldest first
	for _, old := range files[:max(0, len(files)-maxFiles)] {
		_ = os.Remove(filepath.Join(dir, old.Name())) // or the next failure will
	}
	return "the whole log is in " + file
}

// Clear removes the namespace's logs that are older than age.
func Clear(env hostenv.Env, age time.Duration) {
	dir, _ := state.Path(env, folder(env)...)
	files, _ := os.ReadDir(dir) // there may be none
	for _, file := range files {
		if info, err := file.Info(); err == nil && (age == 0 || time.Since(info.ModTime()) > age) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
