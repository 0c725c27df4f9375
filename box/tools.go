package box

import (
	"context"
	"encoding/json"

	"github.com/sandbox/sandbox/internal/codemode"
	"github.com/sandbox/sandbox/internal/sandbox"
)

// ToolServers are MCP servers on the host, whose tools a Command may call with
// mcp-client. Package mcptools makes one from an mcpServers file. Its methods are
// called from many goroutines, and the text of their errors goes to the guest.
type ToolServers interface {
	Names() []string
	// ListTools returns a JSON array of MCP's Tool objects.
	ListTools(ctx context.Context, server string) (json.RawMessage, error)
	// CallTool returns MCP's CallToolResult. Only calls that are allowed reach it.
	CallTool(ctx context.Context, server, tool string, arguments json.RawMessage) (json.RawMessage, error)
}

// ToolCall is one call that a command asked for.
type ToolCall struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	// Outcome is "ok", "error", "cancelled", or "refused" for one that was never sent.
	Outcome    string `json:"outcome"`
	DurationMs int64  `json:"durationMs"`
}

// execWithTools is the provider's Exec, with a bridge if cmd has tools.
func (b *Box) execWithTools(ctx context.Context, req sandbox.ExecRequest, cmd Command) (sandbox.Outcome, []ToolCall, error) {
	if cmd.Tools == nil {
		outcome, err := b.provider.Exec(ctx, req)
		return outcome, nil, err
	}
	outcome, calls, err := codemode.Exec(ctx, b.provider.Exec, req, cmd.Tools, cmd.AllowTools)
	return outcome, convert(calls, func(c codemode.Call) ToolCall { return ToolCall(c) }), err
}
