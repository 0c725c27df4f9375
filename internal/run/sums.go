package run

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

const (
	sumsName     = "SHA256SUMS"
	maxSumsBytes = 64 << 20
)

type digest = [sha256.Size]byte

// sums is a parsed SHA256SUMS file.
type sums struct {
	files map[string]digest // by clean, relative, slash-separated path
	// The file cannot list itself, so it is known by its name and its digest.
	own  string
	self digest
}

var (
	plainLine  = lazy.Regexp(`^(\\?)([0-9a-fA-F]{64})[ \t][ *]?(.+)$`)
	taggedLine = lazy.Regexp(`^(\\?)SHA2?-?256 ?\((.+)\) ?= ([0-9a-fA-F]{64})[ \t]*$`)
	escaped    = lazy.Regexp(`^(?:[^\\]|\\[\\nr])*$`)
	unescaper  = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")
)

// parseSums reads what sha256sum, shasum and openssl write, tagged or not.
func parseSums(data []byte) (*sums, error) {
	if len(data) > maxSumsBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxSumsBytes>>20)
	}
	s := &sums{files: map[string]digest{}, self: sha256.Sum256(data)}
	number := 0
	for line := range strings.SplitSeq(string(text.Decode(data)), "\n") {
		number++
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		name, sum, err := parseSumLine(line)
		if earlier, listed := s.files[name]; err == nil && listed && earlier != sum {
			err = fmt.Errorf("%.200q already has another checksum", name)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		s.files[name] = sum
	}
	return s, nil
}

func parseSumLine(line string) (name string, sum digest, err error) {
	var escape, digits string
	if m := plainLine().FindStringSubmatch(line); m != nil {
		escape, digits, name = m[1], m[2], m[3]
	} else if m := taggedLine().FindStringSubmatch(line); m != nil {
		escape, name, digits = m[1], m[2], m[3]
	} else {
		return "", sum, errors.New("want 64 hex digits, two spaces and a file name")
	}
	if escape != "" {
		if !escaped().MatchString(name) {
			return "", sum, fmt.Errorf("%.200q has an unknown escape", name)
		}
		name = unescaper.Replace(name)
	}
	// A name need not be UTF-8, which ValidPath would insist on.
	if name = path.Clean(name); name == "." || !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
		return "", sum, fmt.Errorf("%.200q is not a path inside the context", name)
	}
	_, err = hex.Decode(sum[:], []byte(digits))
	return name, sum, err
}
