//go:build linux

package main

import (
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const (
	// slack is what a box that is past its limit may still write, for a diff or a commit.
	slack = 8 << 20
	// The pause between looks is what a disk this fast would take to fill the room that is left.
	bytesPerMillisecond   = 2 << 20
	leastPause, mostPause = 50 * time.Millisecond, time.Second
	// recount bounds how long others' deletions can hide what the box writes.
	recount = 5 * time.Minute
)

// A meter keeps a box within its disk limit. It watches the free space of the whole
// filesystem, which costs one system call, and counts the box's own files only when
// enough has gone for the limit to be in question.
type meter struct {
	limit int64
	dirs  []string

	lastFree int64
	grown    int64  // what the filesystem has lost since the last count
	idleAt   string // the newestPID then, if no process was running

	used    int64          // at the last count
	counted time.Time      // zero before the first
	allowed int64          // the limit, or more while the box is past it
	written map[mark]int64 // by each command, at the last count
	unseen  int64          // what may be in folders that could not be read

	strikes    int // since the box was last within its limit
	lastStrike time.Time
}

func newMeter(limit int64, dirs []string) *meter {
	m := &meter{limit: limit, dirs: dirs, allowed: slack}
	m.lastFree = m.free()
	return m
}

// pause is how long the next look can wait.
func (m *meter) pause() time.Duration {
	return min(max(time.Duration((m.limit-m.used)/bytesPerMillisecond)*time.Millisecond, leastPause), mostPause)
}

func (m *meter) look() {
	free := m.free()
	m.grown, m.lastFree = m.grown+max(0, m.lastFree-free), free
	if m.grown == 0 || m.grown <= m.allowed-m.used && (m.counted.IsZero() || time.Since(m.counted) < recount) {
		return
	}
	// If the box has had no process since the last count, it was someone else.
	idleAt := newestPID()
	if len(others()) > 0 {
		idleAt = ""
	}
	if idleAt == "" || idleAt != m.idleAt {
		m.check(m.grown)
	}
	m.grown, m.idleAt = 0, idleAt
}

func (m *meter) free() int64 {
	var fs syscall.Statfs_t
	_ = syscall.Statfs(m.dirs[0], &fs) // it is a mount point
	return int64(fs.Bfree) * fs.Bsize
}

// newestPID is the last word of loadavg, or empty where the kernel does not keep it.
func newestPID() string {
	data, _ := os.ReadFile("/proc/loadavg")
	if words := strings.Fields(string(data)); len(words) == 5 && words[4] != "0" {
		return words[4]
	}
	return ""
}

// check counts the files, after the filesystem has lost grown bytes to someone.
func (m *meter) check(grown int64) {
	began := time.Now()
	used := m.count(grown)
	if m.counted.IsZero() { // it may have been past its limit when it was started
		m.used = max(0, used-grown)
		m.allowed = max(m.limit, m.used+slack)
	}
	written := make(map[mark]int64)
	for _, p := range others() {
		if command := markOn(p.PID); command != 0 {
			written[command] += numberIn(procPath(p.PID, "io"), "\nwrite_bytes:")
		}
	}
	switch {
	case used > m.allowed:
		m.strike(written, used-m.used)
		used = m.count(0)
		m.allowed = max(m.limit, used+slack)
	case used <= m.limit:
		m.allowed, m.strikes = m.limit, 0
	default:
		m.allowed = min(m.allowed, used+slack)
	}
	if used <= m.used { // a busy neighbour must not keep us counting
		time.Sleep(min(4*time.Since(began), mostPause))
	}
	m.used, m.counted, m.written = used, time.Now(), written
}

func (m *meter) count(grown int64) int64 {
	used, whole := diskUse(withServices(m.dirs))
	if m.unseen += grown; whole {
		m.unseen = 0
	}
	// The snapshot may be as large as the box. Until it is sealed, the repository's build can open it.
	var snapshot syscall.Stat_t
	if syscall.Stat(wire.SnapshotFile, &snapshot) == nil {
		used += max(0, snapshot.Blocks*blockSize-m.limit)
	}
	return used + m.unseen
}

// strike kills the commands that wrote a good part of growth. There may be none, if
// the writer has ended. If the box grows all the same, it kills every command, and
// in the end every process.
func (m *meter) strike(written map[mark]int64, growth int64) {
	const patience, lastChance = 4, 8
	again := time.Since(m.lastStrike) < 3*time.Second
	m.strikes, m.lastStrike = m.strikes+1, time.Now()
	all := slices.Collect(maps.Keys(written))
	victims := slices.DeleteFunc(slices.Clone(all), func(c mark) bool { return written[c]-m.written[c] < growth/4 })
	if m.strikes > patience || again && len(victims) == 0 {
		victims = all
	}
	for _, victim := range victims {
		diskNote.leave(victim)
	}
	killMarked(victims...)
	if m.strikes > lastChance || m.strikes > 2 && again && len(all) == 0 {
		if os.Getuid() != wire.GuestUID { // all that another user can do is to stop the box
			os.Exit(0)
		}
		_ = syscall.Kill(-1, syscall.SIGKILL)
	}
}
