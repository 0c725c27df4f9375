package stack

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
)

// Limits on what planning reads. Together they keep it within 256 MiB.
const (
	maxPrefetchBytes = 1 << 20
	// MaxManifestBytes is for a file that we look into.
	MaxManifestBytes = 4 << 20
	// MaxParsedBytes is for one whose parser holds a hundred times as much.
	MaxParsedBytes = 1 << 20
	// MaxHintBytes is for one that is only a hint, and is passed over if it is larger.
	MaxHintBytes = 256 << 10
	// MaxInputBytes is for any other: a lockfile, a local package.
	MaxInputBytes = 64 << 20
	maxTotalBytes = 96 << 20
	maxLinkHops   = 8
)

// Load reads, in one call, those of the files that exist and are not read yet.
func (r *Repo) Load(files ...string) {
	var wanted []string
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		e, exists := r.Entry(file)
		if _, done := r.files[file]; done || !exists {
			continue
		}
		r.checkSize(file, e.Size, MaxInputBytes)
		r.charge(&r.readBytes, file, e.Size)
		wanted = append(wanted, file)
	}
	if r.Err() != nil || len(wanted) == 0 {
		return
	}
	var read []File
	read, r.err = r.tree.Read(r.ctx, wanted)
	for _, f := range read {
		r.files[f.Path] = f
	}
}

// LoadHints reads and returns the first n of the files that are small enough for a hint.
func (r *Repo) LoadHints(n int, files []string) []string {
	files = r.Small(MaxHintBytes, files...)
	files = files[:min(len(files), n)]
	r.Load(files...)
	return files
}

// Follow visits a manifest, and once each of those that a visit returns and that exist. It reads them in batches.
func (r *Repo) Follow(first string, visit func(file string) (reached []string)) {
	seen := map[string]bool{}
	for round := []string{first}; len(round) > 0 && r.Err() == nil; {
		r.Load(round...)
		var next []string
		for _, file := range round {
			if !seen[file] && r.Has(file) {
				seen[file], next = true, append(next, visit(file)...)
			}
		}
		round = next
	}
}

func (r *Repo) checkSize(file string, size, limit int64) {
	if size > limit {
		r.Fail(file, "larger than the limit of %d MiB", limit>>20)
	}
}

// charge counts each use of a file, since many links can lead to one.
func (r *Repo) charge(total *int64, file string, size int64) {
	if *total += size; *total > maxTotalBytes {
		r.Fail(file, "the manifests and local packages pass the limit of %d MiB in all", maxTotalBytes>>20)
	}
}

// content returns a file, or the file in the tree that a link leads to.
func (r *Repo) content(file string, limit int64) (File, bool) {
	target := file
	for range maxLinkHops {
		e, exists := r.Entry(target)
		r.checkSize(file, e.Size, limit)
		r.Load(target)
		f := r.files[target]
		if r.err != nil || !exists && target == file {
			return File{}, false
		}
		if exists && !f.Link {
			f.Path = file
			return f, true
		}
		var inside bool
		if target, inside = Within(path.Dir(target), string(f.Data)); !exists || !inside {
			break
		}
	}
	r.Fail(file, "a link that does not lead to a file in the repository")
	return File{}, false
}

// Text returns a manifest as clean UTF-8, or "" if there is none.
func (r *Repo) Text(file string) string { return r.TextUpTo(MaxManifestBytes, file) }

// HintText is Text for a file that must not fail the plan. It is "" for a large one, or a link.
func (r *Repo) HintText(file string) string { return r.Text(cmp.Or(r.Small(MaxHintBytes, file)...)) }

// TextUpTo is Text with a limit of its own.
func (r *Repo) TextUpTo(limit int64, file string) string {
	f, _ := r.content(file, limit)
	r.charge(&r.textBytes, file, int64(len(f.Data)))
	return string(text.Decode(f.Data))
}

// Lockfile is Text for a file that may be large. The caller must not change the bytes.
func (r *Repo) Lockfile(file string) []byte {
	f, ok := r.content(file, MaxInputBytes)
	clean := text.Decode(f.Data)
	if ok && len(clean) != len(f.Data) {
		r.charge(&r.readBytes, file, int64(len(clean))) // it is a copy
	}
	return clean
}

// Parse returns a manifest's document, or nil if there is none.
func (r *Repo) Parse(file string, format markup.Format) *markup.Node {
	doc, done := r.documents[file]
	if done || !r.Has(file) {
		return doc
	}
	doc, err := format(r.Text(file), &r.budget)
	if err != nil {
		r.Fail(file, "%v", err)
	}
	r.documents[file] = doc
	return doc
}

// ParseHint is Parse for a file that may be no project's. It returns nil for one that is large or malformed.
func (r *Repo) ParseHint(file string, format markup.Format) *markup.Node {
	doc, done := r.documents[file]
	if !done && len(r.Small(MaxHintBytes, file)) > 0 {
		var err error
		if doc, err = format(r.Text(file), &r.budget); err != nil {
			return nil
		}
		r.documents[file] = doc
	}
	return doc
}

// Local resolves a path that manifest gives relative to dir. One that leads out of the tree fails the plan.
func (r *Repo) Local(manifest, dir, name string) string {
	if target, inside := Within(dir, name); inside {
		return target
	}
	r.Fail(manifest, "the path %.200q leads out of the repository", name)
	return ""
}

// SignificantLines drops comments and blank lines, and trims the rest.
func SignificantLines(text string) []string {
	const maxLines = 100_000
	var lines []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line != "" && len(lines) < maxLines {
			lines = append(lines, line)
		}
	}
	return lines
}
