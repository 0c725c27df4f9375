package egress

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/network"
)

// Log is what a sandbox's proxy has allowed and denied.
type Log = proxy.Log

const (
	maxLog        = 4 << 20 // well above what the proxy keeps
	readAttempts  = 3
	deniedTimeout = 10 * time.Second
)

// ReadLog reads a sandbox's log, whether or not its sidecar runs. For a sandbox
// with none, the error is one that container.IsMissing knows.
func ReadLog(ctx context.Context, engine *container.Engine, id string) (Log, error) {
	return readLog(ctx, engine, sidecarName(engine, id))
}

func readLog(ctx context.Context, engine *container.Engine, sidecar string) (log Log, err error) {
	data, err := readState(ctx, engine, sidecar, proxy.LogPath)
	if err == nil {
		log, _, err = proxy.ReadLog(bytes.NewReader(data))
	}
	return log, err
}

func readState(ctx context.Context, engine *container.Engine, sidecar, file string) (data []byte, err error) {
	// The copy fails if the proxy replaces the file as the engine opens it.
	for range readAttempts {
		data, err = engine.ReadFile(ctx, sidecar, file, maxLog)
		if err == nil || ctx.Err() != nil || container.IsMissing(err) {
			break
		}
	}
	return data, err
}

// DeniedSince returns each HOST:PORT that was denied after mark, a
// container.Execution's EgressMark. It outlives ctx, since a command that timed
// out may have been waiting for a host that it was denied.
func DeniedSince(ctx context.Context, engine *container.Engine, id, mark string) ([]string, error) {
	since, err := strconv.ParseUint(mark, 10, 64)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deniedTimeout)
	defer cancel()
	log, err := ReadLog(ctx, engine, id)
	var denied []string
	for _, e := range log.Entries {
		if e.Verdict == proxy.Denied && e.Seq > since {
			denied = append(denied, network.Endpoint{Host: e.Host, Port: e.Port}.String())
		}
	}
	slices.Sort(denied)
	return denied, err
}
