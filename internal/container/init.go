package container

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/guest/wire"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

const (
	initName = "init"

	defaultDisk = 32 << 30
)

func initMount() mounts.Mount {
	return mounts.Mount{Type: mounts.TypeVolume, Target: wire.InitDir, NoCopy: true}
}

func (s Spec) initCommand() []string {
	settings := wire.Init{
		Disk: cmp.Or(max(0, s.Limits.Disk), defaultDisk), Dirs: []string{sandbox.RepoDir, sandbox.HomeDir},
		Background: s.Background, Tethered: s.Stdin,
	}
	if !s.Expires.IsZero() {
		settings.Expires, settings.Life = s.Expires, time.Until(s.Expires)+time.Second
	}
	argument, _ := json.Marshal(settings) // plain data
	return []string{wire.InitDir + "/" + initName, wire.InitMode, string(argument)}
}

func (e *Engine) installInit(ctx context.Context, ref string, program []byte) error {
	if err := e.CopyIn(ctx, ref, wire.InitDir, initFile(initName, program)); err != nil {
		return fmt.Errorf("giving the box its first process: %w", err)
	}
	return nil
}

// initFile is a tar of one file for wire.InitDir, with the folder for kills.
func initFile(name string, data []byte) io.Reader {
	var packed bytes.Buffer // which never fails
	w := tar.NewWriter(&packed)
	_ = w.WriteHeader(&tar.Header{Name: path.Base(wire.KillDir) + "/", Mode: 0o777, Typeflag: tar.TypeDir})
	_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o555, Size: int64(len(data))})
	_, _ = w.Write(data)
	_ = w.Close()
	return &packed
}

// killChore is chore for a script that kills the processes of token, its first
// argument. If they leave it no room to run, the box's first process makes some.
func (e *Engine) killChore(ctx context.Context, ref, script, token string, args ...string) (string, error) {
	const notSure, tries, pause = 3, 5, 400 * time.Millisecond
	ctx, args = context.WithoutCancel(ctx), append([]string{token}, args...)
	out, err := e.chore(ctx, ref, script, args...)
	var call *dockerexec.Error
	if err == nil || IsStopped(err) || IsMissing(err) || errors.As(err, &call) && call.Code == notSure {
		return out, err
	}
	request := path.Join(path.Base(wire.KillDir), token[strings.LastIndexByte(token, '-')+1:])
	asking, stop := context.WithTimeout(ctx, 2*choreTimeout)
	defer stop()
	if e.CopyIn(asking, ref, wire.InitDir, initFile(request, nil)) != nil {
		return out, err
	}
	for try := 0; err != nil && try < tries && asking.Err() == nil; try++ {
		time.Sleep(pause)
		out, err = e.chore(ctx, ref, script, args...)
	}
	return out, err
}

// Tether holds the stdin of a running container that was made with Init and Stdin,
// until it stops. If ctx ends first, or this process dies, the engine closes that
// stdin, and the container stops.
func (e *Engine) Tether(ctx context.Context, ref string) {
	const forEver = 365 * 24 * time.Hour
	silence, open := io.Pipe()
	defer open.Close()
	args := []string{"attach", "--sig-proxy=false", ref}
	e.Docker.Run(ctx, dockerexec.Command{Args: args, Stdin: silence, Timeout: forEver})
}
