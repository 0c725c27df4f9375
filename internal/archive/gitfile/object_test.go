package gitfile_test

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/archive/gitfile"
	"github.com/sandbox/sandbox/internal/test/kit/gittest"
)

// objectsOf passes each file through spoil.
func objectsOf(dir gittest.Dir, spoil func([]byte)) (o gitfile.Objects) {
	folder := filepath.Join(dir.Path, ".git", "objects")
	o.Open = func(name string) (*io.SectionReader, error) {
		data, err := os.ReadFile(filepath.Join(folder, name))
		if err == nil {
			spoil(data)
		}
		return section(data), err
	}
	indexes, _ := filepath.Glob(filepath.Join(folder, "pack", "*.idx"))
	for _, index := range indexes {
		o.Packs = append(o.Packs, "pack/"+strings.TrimSuffix(filepath.Base(index), ".idx"))
	}
	return o
}

func TestACommitReadsAsGitReadsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, format := range []string{"sha1", "sha256"} {
		dir := gittest.New(t)
		// Long messages that are alike are stored as deltas.
		dir.Sh("git init -q --object-format=" + format +
			`; for n in 1 2 3 4 5 6; do git commit -q --allow-empty -m "$(seq 300 $((300 + n * 90)))"; done`)
		commits := strings.Fields(dir.Sh("git rev-list HEAD"))
		for i, store := range []string{":", "git repack -qadf", "git -c repack.useDeltaBaseOffset=false repack -qadf"} {
			if dir.Sh(store); i > 0 && !strings.Contains(dir.Sh("git verify-pack -v .git/objects/pack/*.idx"), "chain length") {
				t.Fatalf("%s made no delta", store)
			}
			for _, name := range commits {
				got, err := objectsOf(dir, func([]byte) {}).Commit(name)
				if want := dir.Sh("git cat-file commit "+name) + "\n"; string(got) != want {
					t.Fatalf("%s after %s: got %q, %v", name, store, got, err)
				}
				// Damage must end in an error or in some text, and never in a panic or a loop.
				for range 50 {
					_, _ = objectsOf(dir, func(data []byte) { data[random.IntN(len(data))] = byte(random.Int()) }).Commit(name)
				}
			}
			tree := dir.Sh("git rev-parse 'HEAD^{tree}'")
			for _, name := range []string{"", "zz", "00", tree, strings.Repeat("f", len(tree))} {
				if got, err := objectsOf(dir, func([]byte) {}).Commit(name); err == nil {
					t.Errorf("%q passed for a commit: %q", name, got)
				}
			}
		}
	}
}
