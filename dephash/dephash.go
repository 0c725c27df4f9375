// Package dephash computes the key under which an image with a repository's
// dependencies is cached.
package dephash

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// File is one input of the key.
type File struct {
	Path string // slash-separated, relative to the repository
	Data []byte
}

// Sum returns the key, 12 hex digits, for files in any order and a text that
// describes the toolchain. A repeated path is an error, as is one with a NUL,
// which could pass for two entries.
func Sum(files []File, toolchain string) (string, error) {
	digest, err := Digest(files, toolchain)
	return digest[:min(len(digest), SumLength)], err
}

// SumLength is how many digits of a Digest are its Sum.
const SumLength = 12

// Digest returns all 64 hex digits. Inputs can be crafted to share a Sum, so a
// cache of untrusted ones must compare this.
func Digest(files []File, toolchain string) (string, error) {
	lines := make([]string, 0, len(files))
	seen := make(map[string]bool, len(files))
	for _, f := range files {
		if seen[f.Path] {
			return "", fmt.Errorf("dephash: repeated path %q", f.Path)
		}
		if strings.Contains(f.Path, "\x00") {
			return "", fmt.Errorf("dephash: NUL in path %q", f.Path)
		}
		seen[f.Path] = true
		lines = append(lines, fmt.Sprintf("%s\x00%x", f.Path, sha256.Sum256(f.Data)))
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n") + "\nnixpacks=" + toolchain))
	return hex.EncodeToString(sum[:]), nil
}

// maxRepo keeps a tag within docker's 128 characters.
const maxRepo = 115

var (
	foreign = regexp.MustCompile(`[^a-z0-9_.-]+`)
	dashes  = regexp.MustCompile(`-+`)
)

// Tag returns the image reference ca-sbx:<repo>-<sum>, with repo reduced to
// what a tag may hold.
func Tag(repo, sum string) string {
	repo = dashes.ReplaceAllString(foreign.ReplaceAllString(strings.ToLower(repo), "-"), "-")
	repo = strings.Trim(repo, "-._")
	repo = strings.TrimRight(repo[:min(len(repo), maxRepo)], "-._")
	if repo == "" {
		repo = "repo"
	}
	return "ca-sbx:" + repo + "-" + sum
}
