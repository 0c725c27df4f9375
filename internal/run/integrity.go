package run

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/archive"
	"github.com/sandbox/sandbox/internal/sandbox"
)

const makeSumsHint = "if you trust the files, run this in the context folder: " +
	"find . -type f ! -name SHA256SUMS -exec sha256sum {} + >SHA256SUMS"

// loadSums reads the named file, or else the context's own. It returns nil
// when there is neither.
func loadSums(file string, contextDir *os.Root) (*sums, error) {
	var opened *os.File
	var err error
	switch {
	case file != "":
		opened, err = os.Open(file)
	case contextDir == nil:
		return nil, nil
	default:
		file = filepath.Join(contextDir.Name(), sumsName)
		if info, err := contextDir.Lstat(sumsName); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err == nil && !info.Mode().IsRegular() {
			return nil, sandbox.WithHint(fmt.Errorf("%q is not a regular file", file), makeSumsHint)
		}
		opened, err = contextDir.Open(sumsName)
	}
	if err != nil {
		return nil, sandbox.WithHint(fmt.Errorf("cannot read the checksums: %w", err), "--sums names a SHA256SUMS file")
	}
	defer opened.Close()
	var s *sums
	data, err := io.ReadAll(io.LimitReader(opened, maxSumsBytes+1))
	if err == nil {
		s, err = parseSums(data)
	}
	if err != nil {
		return nil, sandbox.WithHint(fmt.Errorf("cannot use %q: %w", file, err), makeSumsHint)
	}
	s.own = filepath.Base(file)
	return s, nil
}

// writeChecked writes dir to w as a tar, and fails unless those very bytes
// match s. A file that changes on disk meanwhile therefore changes nothing.
func (s *sums) writeChecked(ctx context.Context, w io.Writer, dir *os.Root) error {
	return archive.Pipe(
		func(pipe io.Writer) error { return archive.Write(ctx, pipe, dir, ".") },
		func(pipe io.Reader) error { return s.check(io.TeeReader(pipe, w)) },
	)
}

func (s *sums) check(files io.Reader) error {
	unseen := maps.Clone(s.files)
	// Spaces at the end of a line are part of the name, unless no file has that name.
	padded := map[string]string{}
	for listed := range s.files {
		padded[strings.TrimRight(listed, " \t")] = listed
	}
	var problems []string
	err := archive.Each(files, func(header *tar.Header, content io.Reader) error {
		if header.Typeflag == tar.TypeDir {
			return nil
		}
		hash := sha256.New()
		_, err := io.Copy(hash, content)
		name := path.Clean(header.Name)
		listed := name
		if _, exact := s.files[name]; !exact {
			listed = padded[name]
		}
		want, isListed := unseen[listed]
		delete(unseen, listed)
		switch got := digest(hash.Sum(nil)); {
		case header.Typeflag != tar.TypeReg:
			problems = append(problems, fmt.Sprintf("%.200q is a link or a special file, which has no checksum", name))
		case isListed && got == want, name == s.own && got == s.self:
		case isListed:
			problems = append(problems, fmt.Sprintf("%.200q has changed", name))
		default:
			problems = append(problems, fmt.Sprintf("%.200q is not listed", name))
		}
		return err
	})
	return cmp.Or(err, mismatch(problems, unseen))
}

func mismatch(problems []string, missing map[string]digest) error {
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		problems = append(problems, fmt.Sprintf("%.200q is missing", name))
	}
	if len(problems) == 0 {
		return nil
	}
	if more := len(problems) - sandbox.MaxListed; more > 0 {
		problems = append(problems[:sandbox.MaxListed], fmt.Sprintf("... and %d more", more))
	}
	err := errors.New("the context does not match its checksums:\n  " + strings.Join(problems, "\n  "))
	return sandbox.WithHint(err, makeSumsHint)
}
