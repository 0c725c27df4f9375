//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/sandbox/sandbox/internal/guest/snapshot"
	"github.com/sandbox/sandbox/internal/guest/wire"
)

func runSnapshot(argument string) {
	var work wire.Snapshot
	err := json.Unmarshal([]byte(argument), &work)
	if err == nil && work.Save != nil {
		err = snapshot.Save(wire.SnapshotFile, work.Save)
	}
	if err == nil && work.Restore != nil {
		var discarded wire.Discarded
		if discarded, err = snapshot.Restore(wire.SnapshotFile, work.Restore); err == nil {
			err = json.NewEncoder(os.Stdout).Encode(discarded)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
