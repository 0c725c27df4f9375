package cli

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// forwardResult is the JSON of one port, printed once it is listening.
type forwardResult struct {
	ID    string `json:"id"`
	Local int    `json:"local"`
	Port  int    `json:"port"`
}

func forwardCommand() *command {
	var ports []forwardResult
	return &command{
		name: "forward", synopsis: "<id> [LOCAL:]PORT...",
		summary: "Reach a sandbox's ports from this machine",
		about: "Listens on this machine's loopback until interrupted, and joins each connection to\n" +
			"the box's loopback. The box gains no way out. A LOCAL of 0 takes a free port.\n" +
			"Prints a line of JSON for each port once it listens.",
		examples:  []string{"sandbox forward work 5173", "sandbox forward work 8080:80 0:9229"},
		longLived: true,
		more: func(arg string) error {
			near, far, both := strings.Cut(arg, ":")
			if !both {
				far = near
			}
			local, localErr := strconv.ParseUint(near, 10, 16)
			port, err := strconv.ParseUint(far, 10, 16)
			if localErr != nil || err != nil || port == 0 {
				return sandbox.Usagef("invalid port '%s' (PORT or LOCAL:PORT, each up to 65535)", arg)
			}
			ports = append(ports, forwardResult{Local: int(local), Port: int(port)})
			return nil
		},
		onBox: func(ctx context.Context, s *session, b *box.Box) error {
			if len(ports) == 0 {
				return sandbox.Usagef("requires a port, as PORT or LOCAL:PORT")
			}
			return s.forward(ctx, b, ports)
		},
	}
}

// forward serves every port until one of them fails.
func (s *session) forward(ctx context.Context, b *box.Box, ports []forwardResult) error {
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	for _, p := range ports {
		listeners, err := listenOnLoopback(ctx, p.Local)
		if err != nil {
			return sandbox.WithHint(err, fmt.Sprintf("name another local port, as in 0:%d for any that is free", p.Port))
		}
		p.ID, p.Local = b.ID, portOf(listeners[0])
		listeners[0] = &announcing{Listener: listeners[0], announce: func() {
			if err := printJSON(p); err != nil {
				end(err)
			}
			s.progress.tell(fmt.Sprintf("Forwarding localhost:%d to port %d; Ctrl-C ends it", p.Local, p.Port))
		}}
		for _, l := range listeners {
			serving.Go(func() { end(b.Forward(ctx, l, p.Port)) })
		}
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// listenOnLoopback takes the same port on IPv6 too, where it can, since a client
// may read "localhost" either way.
func listenOnLoopback(ctx context.Context, port int) ([]net.Listener, error) {
	var config net.ListenConfig
	v4, err := config.Listen(ctx, "tcp4", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, err
	}
	if v6, err := config.Listen(ctx, "tcp6", fmt.Sprint("[::1]:", portOf(v4))); err == nil {
		return []net.Listener{v4, v6}, nil
	}
	return []net.Listener{v4}, nil
}

func portOf(l net.Listener) int { return int(netip.MustParseAddrPort(l.Addr().String()).Port()) }

// An announcing listener says so at its first Accept, by when the box has answered.
type announcing struct {
	net.Listener
	once     sync.Once
	announce func()
}

func (a *announcing) Accept() (net.Conn, error) {
	a.once.Do(a.announce)
	return a.Listener.Accept()
}
