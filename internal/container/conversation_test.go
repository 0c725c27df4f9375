package container

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/dockerexec"
)

const begin = "\x1etoken begin 7 100 50 0\n"

// FuzzConversation checks that a command's stderr comes through whole, and the
// reports not at all, wherever the stream is cut.
func FuzzConversation(f *testing.F) {
	for size := range uint8(12) {
		for _, stderr := range []string{"", "no newline", "\x1e", "\x1etok\x1e\x1eother end 0 0\n", strings.Repeat("\x1et", 400)} {
			f.Add(stderr, size)
		}
	}
	f.Fuzz(func(t *testing.T, stderr string, size uint8) {
		if strings.Contains(stderr, "\x1etoken ") {
			t.Skip("a guest that forges a report garbles only its own output")
		}
		var got bytes.Buffer
		talk := newConversation(t.Context(), "token", Exec{Stderr: &got})
		for chunk := range slices.Chunk([]byte("docker warns\n"+begin+stderr+"\x1etoken end 3 1\n"), int(size)+1) {
			_, _ = talk.stderr().Write(chunk)
		}
		run := Execution{Client: dockerexec.Result{Code: 3}}
		talk.finish(&run)
		if got.String() != stderr || !run.Released || !run.Ended || !run.OOMKilled {
			t.Errorf("stderr %q gave %q, %+v", stderr, got.String(), run)
		}
	})
}

func TestACancelBeforeTheFirstReportReleasesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	talk := newConversation(ctx, "token", Exec{})
	cancel()
	_, _ = io.WriteString(talk.stderr(), begin)
	answer, _ := io.ReadAll(talk.stdin())
	var run Execution
	if talk.finish(&run); run.Released || len(answer) > 0 {
		t.Errorf("released %t, answered %q", run.Released, answer)
	}
}
