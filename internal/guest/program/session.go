//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/sandbox/sandbox/internal/guest/wire"
)

const dialTimeout = 10 * time.Second

// serveSession serves the host on our standard streams. If the host goes away, it
// stays to keep the deadlines of the commands that it has started.
func serveSession(held bool) {
	shutOutTheGuest()
	if _, limit := processCount(); held && limit >= 64 {
		settle(2, 6)
	} else {
		settle(1, 3)
	}
	fmt.Print(wire.Hello)
	wire.Serve(standardStream(0), standardStream(1), func(s wire.Stream, req wire.Request) {
		var answer wire.Reply
		var err error
		switch req.Op {
		case wire.OpRun:
			answer.Ending = run(s, req)
		case wire.OpDial:
			dial(s, req.Port)
			return
		case wire.OpLogs:
			err = sendLog(s, req)
		case wire.OpStartJob:
			answer, err = startJob(req)
		case wire.OpJobs:
			inTurn(func() { answer.Jobs = listJobs() })
		case wire.OpKill:
			inTurn(func() { err, answer.Others = killAsHostAsks(req), workRuns() })
		case wire.OpLook:
			inTurn(func() { answer = look(req) })
		}
		reply(s, answer, err)
	})
}

func reply(w io.Writer, answer wire.Reply, err error) {
	if err != nil {
		answer.Error, answer.NoJob, answer.Full = err.Error(), errors.Is(err, errNoJob), errors.Is(err, syscall.EAGAIN)
	}
	_ = wire.Send(w, answer) // fails only if the host has left
}

// output writes Stdout records.
type output struct{ wire.Stream }

func (o output) Write(data []byte) (int, error) {
	return len(data), wire.WriteRecord(o.Stream, wire.Stdout, data)
}

func dial(s wire.Stream, port int) {
	conn, err := net.DialTimeout("tcp", "127.0.0.1:"+strconv.Itoa(port), dialTimeout)
	if err != nil {
		if v6, v6Err := net.DialTimeout("tcp", "[::1]:"+strconv.Itoa(port), dialTimeout); v6Err == nil {
			conn, err = v6, nil
		}
	}
	if reply(s, wire.Reply{}, err); err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		if pour(conn, s) == nil {
			_ = conn.(*net.TCPConn).CloseWrite()
		}
		close(sent)
		<-s.Gone // also when we return
		_ = conn.Close()
	}()
	if pour(output{s}, conn) == nil {
		reply(s, wire.Reply{}, nil)
		<-sent
	}
}

func pour(to io.Writer, from io.Reader) error {
	// The wrappers keep io from choosing a copy of its own, with a smaller buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, wire.MaxFrame/2))
	return err
}
