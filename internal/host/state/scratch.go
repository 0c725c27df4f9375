package state

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/sandbox/sandbox/internal/host/hostenv"
)

// scratchClaims has a claim for each scratch folder. The claim has the folder's
// name, and holds the path of its parent.
const scratchClaims = "scratch"

// Scratch makes a private folder in parent, for plain files of ours. If this
// process is killed before it calls remove, SweepScratch finds the folder,
// provided that env has a state directory.
func Scratch(env hostenv.Env, parent string) (dir string, remove func(), err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return "", nil, err
	}
	name := "ca-sbx-" + rand.Text()
	dir = filepath.Join(parent, name)
	remove = func() { _ = os.RemoveAll(dir) }
	if claim, _ := AwaitClaim(context.Background(), env, scratchClaims, name); claim != nil {
		remove = func() { claim.discard(dir) }
		_, err = claim.file.WriteString(parent)
	}
	if err = errors.Join(err, os.Mkdir(dir, 0o700)); err != nil {
		remove()
		return "", nil, err
	}
	return dir, remove, nil
}

// SweepScratch removes the scratch folders of processes that were killed.
func SweepScratch(env hostenv.Env) {
	claims, err := Path(env, scratchClaims)
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(claims) // often there is no such folder
	for _, entry := range entries {
		claim, _ := TryClaim(filepath.Join(claims, entry.Name()))
		if claim == nil {
			continue
		}
		if parent, _ := io.ReadAll(claim.file); filepath.IsAbs(string(parent)) {
			claim.discard(filepath.Join(string(parent), entry.Name()))
		} else {
			claim.Release() // its holder had made no folder yet
		}
	}
}

// discard removes dir and then the claim. If dir stays, as it can while an
// orphaned child writes to it, the claim's file stays for the next sweep.
func (c *Claim) discard(dir string) {
	if os.RemoveAll(dir) != nil {
		_ = c.file.Close()
		return
	}
	c.Release()
}
