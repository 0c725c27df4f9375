//go:build linux

package snapshot

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

// churn makes random changes. Many of them fail, which is as good as any other choice.
func churn(random *rand.Rand, dir string) {
	pick := func() string {
		file := dir
		for range 1 + random.IntN(3) {
			if info, err := os.Lstat(file); err != nil || !info.IsDir() {
				break
			}
			file = filepath.Join(file, []string{"a", "b", "caf\xe9\n", strings.Repeat("long", 40)}[random.IntN(4)])
		}
		return file
	}
	for range 40 {
		switch file := pick(); random.IntN(9) {
		case 0, 1, 2:
			_ = os.Mkdir(file, 0o750)
		case 3, 4:
			_ = os.Remove(file)
			content := strings.Repeat("\x00", random.IntN(2)*3*chunk) + fmt.Sprint(random.IntN(3))
			_ = os.WriteFile(file, []byte(content), 0o600|fs.FileMode(random.IntN(0o200)))
		case 5:
			_ = os.Symlink("../elsewhere", file)
		case 6:
			_ = os.Rename(pick(), file)
		case 7:
			_ = os.RemoveAll(file)
		case 8:
			_ = syscall.Mkfifo(file, 0o640)
		}
	}
}

func describe(t *testing.T, dir string) (lines []string) {
	err := filepath.Walk(dir, func(file string, info fs.FileInfo, err error) error {
		var content []byte
		if err == nil && info.Mode().IsRegular() {
			content, err = os.ReadFile(file)
		}
		target, _ := os.Readlink(file)
		lines = append(lines, fmt.Sprint(file[len(dir):], info.Mode(), info.ModTime(), target, len(content),
			strings.Trim(string(content), "\x00")))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func save(t *testing.T, dir string) (file string) {
	file = filepath.Join(t.TempDir(), "snapshot")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Save(file, []wire.Root{{Name: wire.RepoRoot, Dir: dir}}); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestARestoreUndoesAnyChanges(t *testing.T) {
	for seed := range uint64(100) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		churn(random, dir)
		before, file := describe(t, dir), save(t, dir)
		churn(random, dir)
		for _, again := range []bool{false, true} {
			discarded, err := Restore(file, []wire.Root{{Name: wire.RepoRoot, Dir: dir}})
			if after := describe(t, dir); err != nil || !slices.Equal(before, after) || again && discarded.Count > 0 {
				t.Fatalf("seed %d: %v, %v\n%q\n%q", seed, err, discarded, before, after)
			}
		}
	}
}

func TestACutSnapshotChangesNothing(t *testing.T) {
	dir := t.TempDir()
	churn(rand.New(rand.NewPCG(1, 0)), dir)
	file := save(t, dir)
	churn(rand.New(rand.NewPCG(2, 0)), dir)
	before := describe(t, dir)
	info, _ := os.Stat(file)
	for size := info.Size() - 3*512; size >= 0; size -= 512 {
		_ = os.Truncate(file, size)
		if _, err := Restore(file, []wire.Root{{Name: wire.RepoRoot, Dir: dir}}); err == nil {
			t.Fatalf("%d of %d bytes were taken for a snapshot", size, info.Size())
		}
	}
	if !slices.Equal(before, describe(t, dir)) {
		t.Error("the files have changed")
	}
}
