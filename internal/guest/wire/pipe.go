package wire

import (
	"io"
	"net"
	"net/http"
	"sync"
)

// MaxFrame is the largest frame that either end takes.
const MaxFrame = 256 << 10

// A pipe is a connection over two streams. It has no deadlines.
type pipe struct {
	net.Conn // for the methods that mean nothing here
	in       io.Reader
	out      io.Writer
	close    func()
}

// Pipe makes a connection of two streams. Its Close calls hangUp, once.
func Pipe(in io.Reader, out io.Writer, hangUp func()) net.Conn {
	unused, _ := net.Pipe()
	return pipe{unused, in, out, sync.OnceFunc(hangUp)}
}

func (p pipe) Read(data []byte) (int, error)  { return p.in.Read(data) }
func (p pipe) Write(data []byte) (int, error) { return p.out.Write(data) }

func (p pipe) Close() error {
	p.close()
	return nil
}

// A Stream is the guest's end of one request. It takes one writer at a time.
type Stream struct {
	io.ReadCloser
	// Gone is closed when the host has left the stream.
	Gone <-chan struct{}

	w http.ResponseWriter
}

func (s Stream) Write(data []byte) (int, error) {
	n, err := s.w.Write(data)
	if err == nil {
		err = http.NewResponseController(s.w).Flush()
	}
	return n, err
}

// Serve is the guest's end of a session. It returns when the host has gone, and every
// call of serve has returned. A slow reader holds up only its own stream.
func Serve(in io.Reader, out io.Writer, serve func(Stream, Request)) {
	var serving sync.RWMutex
	server := http.Server{
		Protocols: new(http.Protocols),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 1 << 20, MaxReadFrameSize: MaxFrame,
			MaxReceiveBufferPerStream: 1 << 20, MaxReceiveBufferPerConnection: 1 << 30,
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serving.RLock()
			defer serving.RUnlock()
			if req, err := Receive[Request](r.Body); err == nil {
				serve(Stream{r.Body, r.Context().Done(), w}, req)
			}
		}),
	}
	server.Protocols.SetUnencryptedHTTP2(true)
	done := make(chan struct{})
	_ = server.Serve(Only(Pipe(in, out, func() { close(done) }), done))
	serving.Lock()
}

// Only is a listener with a single connection, which lasts until done.
func Only(conn net.Conn, done <-chan struct{}) net.Listener { return &only{conn: conn, done: done} }

type only struct {
	conn  net.Conn
	taken bool
	done  <-chan struct{}
}

func (l *only) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l.conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *only) Close() error   { return nil }
func (l *only) Addr() net.Addr { return l.conn.LocalAddr() }
