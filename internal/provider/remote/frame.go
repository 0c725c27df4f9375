package remote

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
)

// readChunk is the most of each stream that one reply carries.
const readChunk = 1 << 20

// The states of a run, as box.sh names them. Any other means that its shell
// died without recording a status.
const (
	stateAbsent  = "absent" // the launch has not arrived
	stateRunning = "running"
	stateExited  = "exited"
	stateFull    = "full"  // exited, and some output could not be spooled
	stateEnded   = "ended" // killed by a cancel
)

var errBadFrame = errors.New("the sandbox's reply is cut short or damaged")

// A frame is a run's state and the next piece of each of its streams.
type frame struct {
	state            string
	code             int
	outSize, errSize int64 // all that is spooled so far
	out, err         []byte
}

func (r *run) read(ctx context.Context, op string) (frame, error) {
	limit := int64(readChunk)
	if r.MaxBytes != dockerexec.Unlimited {
		limit = min(limit, r.MaxBytes)
	}
	reply, err := r.box.op(ctx, r.name, fmt.Sprintf("%s %d %d %d", op, r.out, r.err, limit))
	if err != nil {
		return frame{}, err
	}
	return parseFrame(reply, r.out, r.err)
}

// parseFrame reads the reply to a read at the given offsets. The sandbox is
// untrusted, so a frame that promises output must bring some.
func parseFrame(reply string, outOffset, errOffset int64) (f frame, err error) {
	head, body, _ := strings.Cut(reply, "\n")
	if _, err := fmt.Sscan(head, &f.state, &f.code, &f.outSize, &f.errSize); err != nil || f.code < 0 || f.code > 255 {
		return frame{}, errBadFrame
	}
	parts := strings.SplitN(body, ".", 3)
	if len(parts) != 3 {
		return frame{}, errBadFrame
	}
	if f.out, err = parsePiece(parts[0], outOffset, f.outSize); err != nil {
		return frame{}, err
	}
	f.err, err = parsePiece(parts[1], errOffset, f.errSize)
	return f, err
}

// parsePiece drops what was spooled after the size was taken.
func parsePiece(encoded string, offset, size int64) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || size < 0 || size > 1<<60 || (size > offset && len(data) == 0) {
		return nil, errBadFrame
	}
	return data[:min(int64(len(data)), max(size-offset, 0))], nil
}

func (r *run) deliver(f frame) error {
	r.out += int64(len(f.out))
	r.err += int64(len(f.err))
	if len(f.out) > 0 {
		if _, err := r.Stdout.Write(f.out); err != nil {
			return err
		}
	}
	if len(f.err) == 0 {
		return nil
	}
	_, err := r.Stderr.Write(f.err)
	return err
}
