//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// BenchmarkExecThroughMCP times a tool call at the client, shell and all.
func BenchmarkExecThroughMCP(b *testing.B) {
	r := newRig(b)
	server := r.MCP("--root", r.repo)
	server.Finish("create", live.Args{"source": "."})
	container := r.Containers()[0]
	compare(b,
		func() time.Duration {
			var result *sdk.CallToolResult
			var err error
			took := timed(func() {
				result, err = server.Session.CallTool(b.Context(),
					&sdk.CallToolParams{Name: "sandbox_exec", Arguments: live.Args{"command": "true"}})
			})
			if live.Check(b, err); !strings.Contains(fmt.Sprint(result.StructuredContent), "exitCode:0") {
				b.Fatalf("the result is %+v", result)
			}
			return took
		},
		func() time.Duration { return timed(func() { r.docker("exec", container, "true") }) })
}
