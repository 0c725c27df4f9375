// Package mcpclient connects to the user's own MCP servers. It stands apart from
// codemode so that a program that calls no tools links no MCP client.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/text"
)

const (
	connectTimeout = 2 * time.Minute // npx may have to fetch the server
	maxTools       = 10_000
	// The SDK sends word of a cancel in the background, which a close would cut off.
	cancelTime = 300 * time.Millisecond
)

// Servers are the user's own MCP servers, as a box.ToolServers. Each is started
// by its first use, and again by the next if it has ended.
type Servers struct{ upstreams map[string]*upstream }

type upstream struct {
	*entry
	dir  string // of the file that names it
	env  hostenv.Env
	warn func(string)

	cancelled atomic.Int64  // when a call last was, in Unix nanoseconds
	turn      chan struct{} // holding it guards link
	link      *link
}

// A link is one connection to a server.
type link struct {
	*sdk.ClientSession
	ended  chan struct{}
	hangUp func()
}

// A sender makes one request.
type sender func(*link) (json.RawMessage, error)

// Names lists the servers, in order.
func (s *Servers) Names() []string { return slices.Sorted(maps.Keys(s.upstreams)) }

// ListTools returns a JSON array of a server's tools.
func (s *Servers) ListTools(ctx context.Context, server string) (json.RawMessage, error) {
	return s.request(ctx, server, func(l *link) (json.RawMessage, error) {
		tools := []*sdk.Tool{}
		for tool, err := range l.Tools(ctx, nil) {
			if err != nil {
				return nil, err
			}
			if tools = append(tools, tool); len(tools) > maxTools {
				return nil, fmt.Errorf("it has more than %d tools", maxTools)
			}
		}
		return json.Marshal(tools)
	})
}

// CallTool sends a call once, and returns its CallToolResult.
func (s *Servers) CallTool(ctx context.Context, server, tool string, args json.RawMessage) (json.RawMessage, error) {
	return s.request(ctx, server, func(l *link) (json.RawMessage, error) {
		result, err := l.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: args})
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	})
}

// request's errors go to the guest. So they hold what the server answered, and
// what else went wrong, which can name an address or a path, is only a warning.
func (s *Servers) request(ctx context.Context, server string, send sender) (reply json.RawMessage, err error) {
	u := s.upstreams[server]
	if u == nil {
		return nil, fmt.Errorf("there is no server %q", server)
	}
	l, err := u.connect(ctx)
	if err == nil {
		reply, err = send(l)
	}
	var answer *jsonrpc.Error
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		u.cancelled.Store(time.Now().UnixNano())
		return nil, context.Cause(ctx)
	case l != nil && errors.As(err, &answer) && err.Error() == fmt.Sprintf("calling %q: %v", "tools/call", answer):
		return nil, errors.New(text.Mask(answer.Message, u.secrets...))
	}
	u.warn(text.Clean(text.Mask(fmt.Sprintf("the MCP server %s: %v", server, err), u.secrets...)))
	if l == nil {
		return nil, fmt.Errorf("the host could not connect to the server %s", server)
	}
	return nil, fmt.Errorf("the server %s gave no reply; the request was not sent again", server)
}

func (u *upstream) connect(ctx context.Context) (*link, error) {
	select {
	case u.turn <- struct{}{}:
		defer func() { <-u.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if u.link != nil {
		select {
		case <-u.link.ended:
			u.disconnect()
		default:
			return u.link, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var complaint text.Log
	transport, hangUp := u.transport(&complaint)
	client := sdk.NewClient(&sdk.Implementation{Name: "sandbox", Version: "1"}, &sdk.ClientOptions{
		Capabilities:   &sdk.ClientCapabilities{},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true}, // it would send a call again
	})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		hangUp()
		return nil, fmt.Errorf("%w\n%s", err, complaint.Tail())
	}
	l := &link{session, make(chan struct{}), hangUp}
	go func() {
		defer close(l.ended)
		_ = session.Wait()
	}()
	u.link = l
	return l, nil
}

// disconnect is called with the turn held.
func (u *upstream) disconnect() {
	if u.link == nil {
		return
	}
	time.Sleep(time.Until(time.Unix(0, u.cancelled.Load()).Add(cancelTime)))
	go u.link.Close() // It can wait on a server that is stuck, until hangUp.
	select {
	case <-u.link.ended:
	case <-time.After(exitTime):
	}
	u.link.hangUp()
	u.link = nil
}

// Close ends every connection, and the servers that we started.
func (s *Servers) Close() {
	var closing sync.WaitGroup
	for _, u := range s.upstreams {
		closing.Go(func() {
			u.turn <- struct{}{}
			defer func() { <-u.turn }()
			u.disconnect()
		})
	}
	closing.Wait()
}
