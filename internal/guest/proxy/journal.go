package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/sandbox/sandbox/network"
)

// The verdicts on a connection. Failed is a host that a rule allows but that was not reached.
const (
	Allowed = "allowed"
	Denied  = "denied"
	Failed  = "failed"
)

const (
	// For each verdict the log keeps its first entries for good, and its most
	// recent ones. So a flood erases neither what went before it nor any entry
	// of another verdict, and what follows it is still seen.
	keepFirst  = 200
	keepRecent = 100

	maxReason = 200
	maxAskers = 3
)

// An Entry counts the connections to one endpoint that had one verdict.
type Entry struct {
	Host    string    `json:"host"`
	Port    uint16    `json:"port"`
	Verdict string    `json:"verdict"`
	Reason  string    `json:"reason,omitempty"` // of the last one, unless allowed
	Count   uint64    `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Seq     uint64    `json:"seq"` // the last one's place among all connections, from 1
	// Packages are those whose install scripts asked, by their own account.
	Packages []string `json:"packages,omitempty"`
}

// A Log is what the proxy has seen, in order of first appearance.
type Log struct {
	Entries []Entry `json:"entries"`
	Dropped uint64  `json:"dropped"` // connections whose entries gave way to newer ones
}

// ReadLog decodes the file at LogPath. Its first line is the number of
// connections so far, where a shell's `read` finds it; the JSON follows.
func ReadLog(r io.Reader) (log Log, total uint64, err error) {
	decoder := json.NewDecoder(r)
	if err := errors.Join(decoder.Decode(&total), decoder.Decode(&log)); err != nil {
		return Log{}, 0, fmt.Errorf("the egress log is damaged: %w", err)
	}
	return log, total, nil
}

// A journal keeps a Log in a file that is whole at every moment, since the
// proxy is stopped by SIGKILL.
type journal struct {
	path string

	mu    sync.Mutex
	log   Log
	total uint64
}

// openJournal goes on from the file at path, or afresh if it cannot be read.
func openJournal(path string) (*journal, error) {
	j := &journal{path: path}
	if file, err := os.Open(path); err == nil {
		j.log, j.total, _ = ReadLog(file)
		_ = file.Close()
	}
	if j.log.Entries == nil {
		j.log.Entries = []Entry{}
	}
	return j, j.save()
}

// record logs a connection to target; outcome is nil if it was made.
func (j *journal) record(target network.Endpoint, outcome error, askers ...string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	entry := j.add(target, outcome)
	for _, name := range askers {
		if name != "" && len(entry.Packages) < maxAskers && !slices.Contains(entry.Packages, name) {
			entry.Packages = append(entry.Packages, name)
		}
	}
	return j.save()
}

func (j *journal) add(target network.Endpoint, outcome error) *Entry {
	verdict, reason := Allowed, ""
	if outcome != nil {
		verdict, reason = Failed, fmt.Sprintf("%.*s", maxReason, outcome)
	}
	if errors.As(outcome, new(*refusal)) {
		verdict = Denied
	}
	now := time.Now().UTC().Truncate(time.Second)
	i := slices.IndexFunc(j.log.Entries, func(e Entry) bool {
		return e.Host == target.Host && e.Port == target.Port && e.Verdict == verdict
	})
	if i < 0 {
		j.makeRoom(verdict)
		i = len(j.log.Entries)
		j.log.Entries = append(j.log.Entries, Entry{Host: target.Host, Port: target.Port, Verdict: verdict, First: now})
	}
	j.total++
	entry := &j.log.Entries[i]
	entry.Reason, entry.Last, entry.Seq = reason, now, j.total
	entry.Count++
	return entry
}

func (j *journal) makeRoom(verdict string) {
	entries := j.log.Entries
	var alike []int
	for i := range entries {
		if entries[i].Verdict == verdict {
			alike = append(alike, i)
		}
	}
	if len(alike) < keepFirst+keepRecent {
		return
	}
	stalest := slices.MinFunc(alike[keepFirst:], func(a, b int) int { return cmp.Compare(entries[a].Seq, entries[b].Seq) })
	j.log.Dropped += entries[stalest].Count
	j.log.Entries = slices.Delete(entries, stalest, stalest+1)
}

func (j *journal) save() error {
	body, _ := json.Marshal(j.log) // plain data
	return replace(j.path, fmt.Appendf(nil, "%d\n%s\n", j.total, body))
}
