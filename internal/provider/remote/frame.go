package remote

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
)

const (
	readChunk = 1 << 20 // the most of each stream that one reply carries
	maxSpool  = 1 << 60 // two sizes add up without an overflow
)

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

// A frame is a run's state and the next piece of each of its streams, stdout first.
type frame struct {
	state  string
	code   int
	sizes  [2]int64 // all that is spooled so far
	pieces [2][]byte
}

func (r *run) read(ctx context.Context, op string) (frame, error) {
	limit := int64(readChunk)
	if r.MaxBytes != dockerexec.Unlimited {
		limit = min(limit, r.MaxBytes)
	}
	reply, err := r.box.Ask(ctx, fmt.Sprintf("%s %d %d %d", op, r.delivered[0], r.delivered[1], limit))
	if err != nil {
		return frame{}, err
	}
	return parseFrame(reply, r.delivered)
}

// parseFrame reads the reply to a read at the given offsets. The sandbox is
// untrusted, so a frame that promises output must bring some.
func parseFrame(reply string, offsets [2]int64) (f frame, err error) {
	head, body, _ := strings.Cut(reply, "\n")
	parts := strings.SplitN(body, ".", 3)
	_, err = fmt.Sscan(head, &f.state, &f.code, &f.sizes[0], &f.sizes[1])
	if err != nil || f.code < 0 || f.code > 255 || len(parts) != 3 {
		return frame{}, errBadFrame
	}
	for i, size := range f.sizes {
		data, err := base64.StdEncoding.DecodeString(parts[i])
		owed := max(size-offsets[i], 0)
		if err != nil || size < 0 || size > maxSpool || (owed > 0 && len(data) == 0) {
			return frame{}, errBadFrame
		}
		f.pieces[i] = data[:min(int64(len(data)), owed)] // more may have been spooled since the size was taken
	}
	return f, nil
}

func (r *run) deliver(f frame) (err error) {
	for i, w := range []io.Writer{r.Stdout, r.Stderr} {
		if r.delivered[i] += int64(len(f.pieces[i])); err == nil && len(f.pieces[i]) > 0 {
			_, err = w.Write(f.pieces[i])
		}
	}
	return err
}
