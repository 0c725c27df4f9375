package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxMessage bounds one line from the client.
	maxMessage = 16 << 20
	// lastWord is how long the last message has to be answered, since the SDK
	// writes nothing after the end of its input. It serves `echo … | sandbox mcp`.
	lastWord = 300 * time.Millisecond
)

// newTransport is stdio, except that a bad line gets an error. To the SDK it
// would be the end of the session, and so of the work in every box.
func newTransport(in io.Reader, out io.Writer) sdk.Transport {
	replies := &lockedWriter{w: out}
	good, w := io.Pipe()
	go func() { w.CloseWithError(sift(w, replies, bufio.NewReaderSize(in, 64<<10))) }()
	return &sdk.IOTransport{Reader: good, Writer: replies, MaxLineLength: -1}
}

// sift copies the lines that are messages to good, and answers the others.
func sift(good, replies io.Writer, in *bufio.Reader) error {
	for last := time.Now(); ; last = time.Now() {
		line, err := readLine(in)
		if err != nil {
			time.Sleep(lastWord - time.Since(last))
			return err
		}
		switch _, malformed := jsonrpc.DecodeMessage(line); {
		case len(bytes.TrimSpace(line)) == 0:
		case len(line) > maxMessage:
			err = refuse(replies, jsonrpc.CodeInvalidRequest,
				fmt.Sprintf("the message is over the limit of %d MiB", maxMessage>>20))
		case !json.Valid(line):
			err = refuse(replies, jsonrpc.CodeParseError, "the line is not JSON")
		case malformed != nil:
			err = refuse(replies, jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC message")
		default:
			_, err = good.Write(append(bytes.TrimSpace(line), '\n'))
		}
		if err != nil {
			return err
		}
	}
}

// readLine keeps little more than maxMessage of a line.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= maxMessage {
			line = append(line, part...)
		}
		switch {
		case err == nil, err == io.EOF && len(line) > 0:
			return bytes.TrimPrefix(line, []byte("\uFEFF")), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

func refuse(replies io.Writer, code int, message string) error {
	_, err := fmt.Fprintf(replies, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`+"\n", code, message)
	return err
}

// A lockedWriter keeps whole messages apart.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

func (*lockedWriter) Close() error { return nil }
