package sandbox

import (
	"context"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/sandbox/sandbox/dockerexec"
)

// A Filer reads and writes files with the guest's own rights, first starting
// the sandbox if it is stopped. A relative path starts at the repository.
type Filer interface {
	// ReadFile writes a regular file to w, following links within the sandbox.
	// For a missing file the error wraps fs.ErrNotExist. A failed write to w
	// ends the read, and leaves the sandbox running.
	ReadFile(ctx context.Context, id, path string, w io.Writer) error
	// WriteFile replaces a file, making its parent folders. After a failure the
	// old content is intact. For a path that is a folder the error wraps ErrIsDir.
	WriteFile(ctx context.Context, req WriteRequest) error
	// CopyIn copies a folder's contents into dir, which it makes if need be. What dir
	// holds already stays, unless the folder has the same name. If that is a file in one
	// and a folder in the other, nothing is copied. A .git that both have is skipped, and so is
	// a file that was edited in the sandbox; if the folder's has changed too, nothing is copied.
	// The copies are newer than any file that was there, and keep their order in time.
	CopyIn(ctx context.Context, id, dir string, from *os.Root) (warnings []string, err error)
}

// WriteRequest is one file to write.
type WriteRequest struct {
	ID   string
	Path string
	Data io.Reader   // of any length; may block for ever
	Mode fs.FileMode // zero keeps an old file's permissions, and is 0644 for a new one
	// HostHasIt says that Data is a file of the host, and so no edit that CopyIn must spare.
	HostHasIt bool
}

// A JobRunner runs commands that outlive their caller. Any process can find
// them again. A job that it does not know is the error NoJob.
type JobRunner interface {
	// StartJob starts a command at most once, with an empty input, first starting
	// the sandbox if it is stopped. It does not wait for it. Of req it takes ID, Argv,
	// Env, Workdir and Timeout, for which zero is none.
	StartJob(ctx context.Context, req ExecRequest) (Job, error)
	// Jobs lists a sandbox's jobs, oldest first.
	Jobs(ctx context.Context, id string) ([]Job, error)
	// Logs writes what is kept of a job's output, which is bounded.
	Logs(ctx context.Context, req LogsRequest) error
	// CancelJob ends a job's processes and no others, and returns it once they
	// are gone. A job that has ended is returned as it is.
	CancelJob(ctx context.Context, id, job string) (Job, error)
}

// LogsRequest names the output of a job.
type LogsRequest struct {
	ID, Job string
	Follow  bool      // go on until the job ends; a cancel then ends only the reading
	Output  io.Writer // both streams, in the order that they were written
}

// The states of a job.
const (
	JobRunning   = "running"
	JobExited    = "exited"
	JobCancelled = "cancelled" // by CancelJob, or because the sandbox stopped
	JobTimedOut  = "timed-out"
)

// Job is a command that runs in the background, and outlives its caller. The guest
// may have written any of it.
type Job struct {
	ID   string   `json:"job"` // short, of letters and digits, and never used again in its sandbox
	Argv []string `json:"command"`
	// State is "running", "exited", "cancelled" or "timed-out". Stopping a box
	// cancels its jobs.
	State string `json:"state"`
	// ExitCode is as in a Result, and nil while the job runs.
	ExitCode *int      `json:"exitCode"`
	Started  time.Time `json:"started"`
	// DiskExceeded means that the disk limit ended it.
	DiskExceeded bool `json:"diskExceeded,omitempty"`
}

// NewJob returns a running job.
func NewJob(id string, argv []string, started time.Time) Job {
	return Job{ID: id, Argv: append([]string{}, argv...), State: JobRunning, Started: started.UTC()}
}

// In returns j in another state. The code counts only for JobExited.
func (j Job) In(state string, code int) Job {
	j.State, j.ExitCode = state, &code
	switch state {
	case JobRunning:
		j.ExitCode = nil
	case JobCancelled:
		code = dockerexec.Abort.ExitCode()
	case JobTimedOut:
		code = dockerexec.Timeout.ExitCode()
	}
	return j
}

// A Dialer connects to a port on a sandbox's loopback, IPv4 or IPv6. The
// connection outlives ctx, and is safe for one reader beside one writer.
type Dialer interface {
	Dial(ctx context.Context, id string, port int) (Conn, error)
}

// Conn is a connection into a sandbox.
type Conn interface {
	io.ReadWriteCloser
	// CloseWrite sends the end of the stream, and leaves reading open.
	CloseWrite() error
}

// A Forker makes an independent sandbox with the files, dependencies and
// Settings of another. It cleans up as Create does.
type Forker interface {
	Fork(ctx context.Context, req ForkRequest) (Created, error)
}

// ForkRequest describes a copy of the sandbox ID.
type ForkRequest struct {
	ID       string
	Name     string
	TTL      time.Duration // zero takes the original's expiry, if it has one
	Progress Progress
}

// A Resetter returns a sandbox to how it was made, with no process left.
type Resetter interface {
	Reset(ctx context.Context, id string) (Discarded, error)
}

// Discarded is what a reset has put back or removed.
type Discarded struct {
	ID string `json:"id"`
	// Count is of files, and of folders that were added or removed whole.
	Count int `json:"count"`
	// Paths has the first 100: within the repository, or after "~/" within HOME. The guest chose their names.
	Paths []string `json:"discarded"`
}

// An Exporter makes an ordinary image of a sandbox.
type Exporter interface {
	Export(ctx context.Context, id, name string) (Exported, error)
}

// Exported is such an image.
type Exported struct {
	Image    string   `json:"image"`
	Warnings []string `json:"warnings,omitempty"` // what it lacks, and what it holds that is not the repository's
}

// An Expirer enforces a request's TTL: the sandbox stops by itself, runs no more
// commands, and is listed as Expired. Its files are kept for a while. Only an Expirer is given a TTL.
type Expirer interface {
	// RemoveExpired destroys the sandboxes whose while is over. It runs beside each
	// create, so it must cost little when there are none.
	RemoveExpired(ctx context.Context) Teardown
	// Renew starts a sandbox afresh, to stop after ttl. Zero is for one that has
	// expired, which gets the term that it had.
	Renew(ctx context.Context, id string, ttl time.Duration) (expires time.Time, err error)
}

// A Sizer measures the disk that sandboxes use, without what they share.
type Sizer interface {
	// DiskUse returns bytes by id. It leaves out what it cannot measure.
	DiskUse(ctx context.Context, ids []string) (map[string]int64, error)
}
