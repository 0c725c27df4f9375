// Package toolserver is an MCP server on loopback, for tests of Code Mode.
package toolserver

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// Token is what the server wants of a client. Config takes it from TOOLS_TOKEN.
const Token = "a-token-for-the-host-alone"

// A Server is called "tools". Its read-only tools are "result", which returns its
// arguments as the whole result, and "hang", which waits for a cancel. "write"
// and "unmarked" are like "result", but not read-only.
type Server struct {
	Config string // the path of an mcpServers file

	mu     sync.Mutex
	counts map[string]int
}

// Start serves until the test ends, and sets TOOLS_TOKEN in e.
func Start(e *live.Env) *Server {
	s := &Server{counts: make(map[string]int)}
	endpoint := sdk.NewServer(&sdk.Implementation{Name: "tools", Version: "1"}, nil)
	for name, hints := range map[string]*sdk.ToolAnnotations{
		"result": {ReadOnlyHint: true}, "hang": {ReadOnlyHint: true}, "write": {}, "unmarked": nil,
	} {
		endpoint.AddTool(&sdk.Tool{Name: name, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)}, s.call)
	}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return endpoint }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			http.Error(w, "wrong token: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	e.T.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	e.Setenv("TOOLS_TOKEN", Token)
	dir := e.TempDir()
	live.Write(e.T, dir, live.Files{"mcp.json": `{"mcpServers":{"tools":{"url":"` + web.URL +
		`","headers":{"Authorization":"Bearer ${TOOLS_TOKEN}"}}}}`})
	s.Config = filepath.Join(dir, "mcp.json")
	return s
}

func (s *Server) call(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	s.note(req.Params.Name)
	if req.Params.Name == "hang" {
		<-ctx.Done()
		s.note("cancelled")
		return nil, ctx.Err()
	}
	result := new(sdk.CallToolResult)
	return result, json.Unmarshal(req.Params.Arguments, result)
}

func (s *Server) note(event string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[event]++
}

// Count tells how often a tool was called, or with "cancelled" how often "hang" was.
func (s *Server) Count(event string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[event]
}
