package container

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"

	"github.com/sandbox/sandbox/internal/guest"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

// SnapshotCommand has the guest program do work, in a container that mounts a box's wire.InitDir.
func SnapshotCommand(work wire.Snapshot) []string {
	argument, _ := json.Marshal(work) // plain data
	return []string{path.Join(wire.InitDir, guest.Name()), wire.SnapshotMode, string(argument)}
}

// emptySnapshot is the guest's to write, in a folder that is not.
func emptySnapshot() *tar.Header {
	return &tar.Header{Name: path.Base(wire.SnapshotFile), Mode: 0o644, Uid: wire.GuestUID, Gid: wire.GuestUID}
}

// SealSnapshot passes a box's snapshot to root. The engine has no call for that, but it gives the
// owner of a link that it unpacks to the file itself.
func (e *Engine) SealSnapshot(ctx context.Context, box string) error {
	var packed bytes.Buffer // which never fails
	w, name := tar.NewWriter(&packed), path.Base(wire.SnapshotFile)
	_ = w.WriteHeader(&tar.Header{Name: name + ".sealed", Typeflag: tar.TypeLink, Linkname: name, Mode: 0o644})
	_ = w.Close()
	if err := e.CopyIn(ctx, box, wire.InitDir, &packed); err != nil {
		return fmt.Errorf("sealing the box's first state: %w", err)
	}
	return nil
}
