package source

import (
	"hash/maphash"
	"strings"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
)

// A tracked path is in the index of some repository in the folder. Its low bits
// are flags, and the rest a digest of its mode and its object's name.
type tracked uint64

const (
	trackedFile tracked = 1 << iota // or link; neither this nor the next is a folder of tracked paths
	trackedSubmodule
	trackedExecutable
	indexHasMode // the index has the true executable bit, and the disk does not

	trackedFlags = indexHasMode<<1 - 1
)

func (t tracked) is(flag tracked) bool { return t&flag != 0 }

// A trackedSet keeps digests in place of paths, so that a million of them take
// 32 MiB. No repository can aim at a collision, since the seed is random.
type trackedSet struct {
	seed  maphash.Seed
	paths map[uint64]tracked
}

func newTrackedSet() trackedSet { return trackedSet{maphash.MakeSeed(), map[uint64]tracked{}} }

func (s trackedSet) get(path string) (t tracked, known bool) {
	t, known = s.paths[maphash.String(s.seed, path)]
	return t, known
}

func (s trackedSet) digest(mode uint32, object string) tracked {
	return tracked(maphash.Comparable(s.seed, gitfile.IndexEntry{Mode: mode, Hash: object})) &^ trackedFlags
}

// holds reports whether the index has path with exactly this mode and object.
func (s trackedSet) holds(path string, mode uint32, object string) bool {
	t, _ := s.get(path)
	return t&^trackedFlags == s.digest(mode, object)
}

// add records e, and the folders above it.
func (s trackedSet) add(e gitfile.IndexEntry, flags tracked) error {
	switch e.Mode {
	case gitfile.ModeSubmodule:
		flags |= trackedSubmodule
	case gitfile.ModeExecutable:
		flags |= trackedFile | trackedExecutable
	default:
		flags |= trackedFile
	}
	if strings.Count(e.Path, "/") > maxDepth {
		return errTooDeep
	}
	s.paths[maphash.String(s.seed, e.Path)] = s.digest(e.Mode, e.Hash) | flags
	for end := strings.LastIndex(e.Path, "/"); end > 0; end = strings.LastIndex(e.Path[:end], "/") {
		if _, known := s.get(e.Path[:end]); known {
			break
		}
		s.paths[maphash.String(s.seed, e.Path[:end])] = 0
	}
	if len(s.paths) > maxFiles {
		return errTooManyFiles
	}
	return nil
}
