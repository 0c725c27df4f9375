package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	logPoll = 100 * time.Millisecond
	// logLinger is how long after a job's exit its last output is waited for. A
	// process that it left in the background may hold its output open for good.
	logLinger = time.Second
)

// Logs implements sandbox.JobRunner.
func (p *Provider) Logs(ctx context.Context, req sandbox.LogsRequest) error {
	var j job
	err := p.withJob(ctx, req.ID, req.Job, func(found job) error { j = found; return nil })
	for sent := map[string]int64{}; err == nil; {
		var now sandbox.Job
		if now, err = j.describe(); err != nil {
			break
		}
		more := now.State == sandbox.JobRunning && req.Follow || now.State == sandbox.JobExited && j.isDraining()
		if err = j.copyLogs(req.Output, sent); err != nil || !more {
			break
		}
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-time.After(logPoll):
		}
	}
	return err
}

func (j job) isDraining() bool {
	exit, err := os.Lstat(j.path(exitFile))
	return err == nil && !j.is(drained) && time.Since(exit.ModTime()).Abs() < logLinger
}

// copyLogs writes what is kept of the logs, beyond the bytes of each that have been
// sent. A log is whole once the next exists.
func (j job) copyLogs(w io.Writer, sent map[string]int64) error {
	const maxLogBytes = 2 << 20 // job.sh's bound
	logs, err := fs.Glob(os.DirFS(j.path()), "log.*")
	slices.SortStableFunc(logs, func(a, b string) int { return len(a) - len(b) }) // by number
	for _, log := range logs {
		file, err := os.Open(j.path(log))
		if errors.Is(err, fs.ErrNotExist) {
			continue // it has made way for a newer one
		} else if err != nil {
			return err
		}
		n, err := io.Copy(w, io.NewSectionReader(file, sent[log], maxLogBytes-sent[log]))
		sent[log] += n
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return err
}
