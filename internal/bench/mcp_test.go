//go:build linux

package bench

import (
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/testkit/live"
)

// BenchmarkExecThroughMCP times a tool call at the client, shell and all.
func BenchmarkExecThroughMCP(b *testing.B) {
	r := newRig(b)
	server := r.MCP("--root", r.repo)
	server.Finish("create", live.Args{"source": "."})
	container := r.Containers()[0]
	compare(b,
		func() time.Duration { return timed(func() { server.Call("exec", live.Args{"command": "true"}) }) },
		func() time.Duration { return timed(func() { r.docker("exec", container, "true") }) })
}
