//go:build unix

package image

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// docker29 lists an untagged image only with --all.
const docker29 = `#!/bin/sh
case "$*" in
images*--all*) echo sha256:untagged ;;
images*dangling=true*) ;;
images*) echo sha256:tagged ;;
"image inspect sha256:untagged") echo '[{"Id":"sha256:untagged"}]' ;;
"image inspect sha256:tagged sha256:untagged")
	echo '[{"Id":"sha256:tagged","RepoTags":["ca-sbx:a"]},{"Id":"sha256:untagged"}]' ;;
ps* | volume*) ;;
*) exit 2 ;;
esac
`

func TestPruneFindsImagesThatTheClientHides(t *testing.T) {
	docker := dockerexec.New()
	docker.Path = filepath.Join(t.TempDir(), "docker")
	if err := os.WriteFile(docker.Path, []byte(docker29), 0o755); err != nil {
		t.Fatal(err)
	}
	store := &Store{engine: &container.Engine{Docker: docker}}
	for images, want := range map[bool][]string{false: {"sha256:untagged"}, true: {"ca-sbx:a", "sha256:untagged"}} {
		got := store.Prune(t.Context(), sandbox.PruneRequest{Images: images, DryRun: true})
		if len(got.Failures) > 0 || !slices.Equal(got.RemovedImages, want) {
			t.Errorf("with Images %v: got %+v, want %q", images, got, want)
		}
	}
}
