package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/sandbox/sandbox/internal/sandbox"
)

const (
	logPrefix = "log."
	logPoll   = 100 * time.Millisecond
	// logLinger is how long after a job's exit its last output is waited for. A
	// process that it left in the background may hold its output open for good.
	logLinger = time.Second
)

// Logs implements sandbox.JobRunner.
func (p *Provider) Logs(ctx context.Context, req sandbox.LogsRequest) error {
	var j job
	err := p.locked(ctx, req.ID, func(f folder) (err error) {
		j, err = f.job(req.Job)
		return err
	})
	for at := (logReader{job: j}); err == nil; {
		var now sandbox.Job
		if now, err = j.describe(); err != nil {
			break
		}
		more := now.State == sandbox.JobRunning && req.Follow || now.State == sandbox.JobExited && j.isDraining()
		if err = at.copyTo(req.Output); err != nil || !more {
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
	return err == nil && !j.has(drainedFile) && time.Since(exit.ModTime()).Abs() < logLinger
}

// A logReader is a place in a job's logs. A log is whole once the next exists.
type logReader struct {
	job
	log    int
	offset int64
}

// copyTo writes what has come since the last call, as far as it is still kept.
func (r *logReader) copyTo(w io.Writer) error {
	logs, err := numbered(r.path(""), logPrefix)
	for i := 0; err == nil && i < len(logs); i++ {
		if logs[i] > r.log {
			r.log, r.offset = logs[i], 0
		}
		if logs[i] == r.log {
			err = r.copyLog(w)
		}
	}
	return err
}

func (r *logReader) copyLog(w io.Writer) error {
	const maxLogBytes = 2 << 20 // job.sh's bound
	file, err := os.Open(r.path(logPrefix + strconv.Itoa(r.log)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it has made way for a newer one
	} else if err != nil {
		return err
	}
	defer file.Close()
	n, err := io.Copy(w, io.NewSectionReader(file, r.offset, maxLogBytes-r.offset))
	r.offset += n
	return err
}
