package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// Hello is all that the agent prints before it serves a Mux.
const Hello = "ca-sandbox agent\n"

// JobsDir is the folder under HOME that holds a box's jobs.
const JobsDir = ".ca-sandbox/jobs"

// CancelledFile is what the host leaves in a job's folder before it kills the job.
const CancelledFile = "cancelled"

// DiskNote starts the name of a file, and a command's mark ends it. It says that
// the disk limit has killed that command.
const DiskNote = "/dev/shm/.ca-sandbox-disk-"

// GuestUID is the user of every command.
const GuestUID = 1000

// InitDir is a volume that belongs to root, and holds the first process's program.
// In KillDir, a file named for the hex digits of a command's token asks it to kill
// that command. That takes no new process, so it works at the process limit.
const (
	InitDir = "/run/sandbox-init"
	KillDir = InitDir + "/kill"
)

// InitMode and an Init in JSON are the arguments of a box's first process.
const InitMode = "init"

// Init is what the first process enforces.
type Init struct {
	Disk int64 // the most bytes in Dirs, which are on one filesystem
	Dirs []string
	// Expires, if set, is when it ends, and Life the longest that it lives whatever the clock says.
	Expires time.Time     `json:",omitzero"`
	Life    time.Duration `json:",omitzero"`
	// Tethered makes it end with its stdin.
	Tethered   bool     `json:",omitzero"`
	Background []string `json:",omitzero"` // a program to start first
}

// Op is what a stream is for.
type Op string

// Each stream starts with a Request. What follows it depends on the Op.
const (
	OpRun      Op = "run"       // stdin one way; Stdout and Stderr records, then an Exit, the other
	OpDial     Op = "dial"      // a Reply, then the connection's bytes both ways
	OpStartJob Op = "start-job" // a Reply with the job
	OpJobs     Op = "jobs"      // a Reply with every job
	OpLogs     Op = "logs"      // a Reply, then the log
)

// Request opens a stream.
type Request struct {
	Op   Op
	Argv []string // for a job it is only shown, and Script is run
	Env  []string // added to the agent's own
	Port int

	Job     string
	Script  []byte // for /bin/sh; may hold secrets
	Timeout time.Duration
	Follow  bool
}

// Reply answers a Request.
type Reply struct {
	Error string
	NoJob bool
	Full  bool // the box has no room for the job, which has not started
	Jobs  []Job
}

// Job is the record of a background command.
type Job struct {
	ID       string
	Argv     []string
	Started  time.Time
	Running  bool
	TimedOut bool
	ExitCode *int // nil if it runs, or was ended from outside

	DiskExceeded bool
}

// Tag is the kind of a record.
type Tag byte

// The kinds of record.
const (
	Message Tag = iota + 1 // JSON
	Stdout
	Stderr
	Exit // one byte
)

const maxRecord = 16 << 20

// WriteRecord writes a tag, a length and data, in one piece.
func WriteRecord(w io.Writer, tag Tag, data []byte) error {
	record := binary.BigEndian.AppendUint32(append(make([]byte, 0, 5+len(data)), byte(tag)), uint32(len(data)))
	_, err := w.Write(append(record, data...))
	return err
}

// ReadRecord reads one record, and nothing past it.
func ReadRecord(r io.Reader) (Tag, []byte, error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxRecord {
		return 0, nil, fmt.Errorf("a record of %d bytes", size)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return Tag(head[0]), data, err
}

// Send writes a message.
func Send[M Request | Reply](w io.Writer, message M) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return WriteRecord(w, Message, data)
}

// Receive reads a message.
func Receive[M Request | Reply](r io.Reader) (message M, err error) {
	_, data, err := ReadRecord(r)
	if err == nil {
		err = json.Unmarshal(data, &message)
	}
	return message, err
}
