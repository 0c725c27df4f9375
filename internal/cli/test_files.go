package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
)

// testFiles are the files of --junit, --markdown and --log.
type testFiles struct{ junit, markdown, log testFile }

// A testFile's File is nil unless its flag was given.
type testFile struct {
	name string
	*os.File
}

// open comes first, so that a bad path costs no run, and no earlier report outlives a crash.
func (f *testFiles) open() error {
	flags, files := []string{"junit", "markdown", "log"}, []*testFile{&f.junit, &f.markdown, &f.log}
	for i, file := range files {
		for j, other := range files[:i] {
			if file.name != "" && file.name == other.name {
				return sandbox.Usagef("--%s and --%s name the same file", flags[j], flags[i])
			}
		}
	}
	for i, file := range files {
		if file.name == "" {
			continue
		}
		var err error
		if file.File, err = os.OpenFile(file.name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666); err != nil {
			return sandbox.Usagef("cannot write --%s '%s': %v", flags[i], file.name, errors.Unwrap(err))
		}
	}
	return nil
}

// logging adds the phases of a create, and their output, to the log.
func (f *testFiles) logging(p box.Progress) box.Progress {
	if f.log.File == nil {
		return p
	}
	also := func(prefix string, shown func(string)) func(string) {
		return func(line string) {
			if fmt.Fprintln(f.log, prefix+text.Mask(line)); shown != nil {
				shown(line)
			}
		}
	}
	p.Phase, p.Line = also("ca-sandbox: ", p.Phase), also("", p.Line)
	return p
}

// finish writes the reports, in which failure is the reason for a run that has no result.
func (f *testFiles) finish(result box.TestResult, failure error) (err error) {
	if failure != nil {
		result.Error = text.Mask(failure.Error())
	}
	if f.markdown.File != nil {
		err = errors.Join(result.WriteMarkdown(f.markdown), f.markdown.Close())
	}
	if f.log.File != nil {
		if result.Error != "" {
			fmt.Fprintln(f.log, "ca-sandbox:", result.Error)
		}
		err = errors.Join(err, f.log.Close())
	}
	if f.junit.File != nil {
		if result.Error != "" {
			result.Hints = append([]string{result.Error}, result.Hints...)
		}
		err = errors.Join(err, result.WriteJUnit(f.junit), f.junit.Close())
	}
	return err
}

// refuseLinks keeps a repository from choosing where an output goes, by a link in its own folder.
func refuseLinks(sources []string, outputs ...string) error {
	for _, output := range outputs {
		name, err := filepath.Abs(output)
		for ; output != "" && err == nil && name != filepath.Dir(name); name = filepath.Dir(name) {
			holds := func(source string) bool { return isWithin(filepath.Dir(name), source) }
			if _, notLink := os.Readlink(name); notLink == nil && slices.ContainsFunc(sources, holds) {
				return sandbox.Usagef("'%s' leads through a link in the repository; name a path outside it", output)
			}
		}
	}
	return nil
}

func isWithin(dir, top string) bool {
	dir, dirErr := filepath.EvalSymlinks(dir)
	topInfo, topErr := os.Stat(top)
	for above := ""; dirErr == nil && topErr == nil && dir != above; above, dir = dir, filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, topInfo) {
			return true
		}
	}
	return false
}
