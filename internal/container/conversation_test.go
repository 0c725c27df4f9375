package container

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sandbox/sandbox/dockerexec"
)

const begin = "\x1etoken begin 7 100 50 0\n"

const end = "\x1etoken end 3 1\n"

// FuzzConversation checks that a command's output comes through whole, and the
// reports not at all, wherever the streams are cut.
func FuzzConversation(f *testing.F) {
	for size := range uint8(12) {
		for _, output := range []string{"", "no newline", "\x1e", "\x1etok\x1e\x1eother end 0 0\n", strings.Repeat("\x1et", 4000)} {
			f.Add(output, size*size)
		}
	}
	f.Fuzz(func(t *testing.T, output string, size uint8) {
		if strings.Contains(output, "\x1etoken ") {
			t.Skip("a guest that forges a report garbles only its own output")
		}
		var stdout, stderr bytes.Buffer
		talk := newConversation(t.Context(), "token", Exec{Stdout: &stdout, Stderr: &stderr})
		send := func(w io.Writer, stream string) {
			for chunk := range slices.Chunk([]byte(stream), int(size)+1) {
				_, _ = w.Write(chunk)
			}
		}
		const rest = end + "\x1etoken pad   \nlate\x1etoken pad"
		send(talk.stderr, "docker warns\n"+begin+output+rest)
		send(talk.stdout, output+rest)
		run := Execution{Client: dockerexec.Result{Code: 3}}
		talk.finish(&run)
		if want := output + "late"; stdout.String() != want || stderr.String() != want || !run.Released || !run.Ended || !run.OOMKilled {
			t.Errorf("%q gave %q and %q, %+v", output, stdout.String(), stderr.String(), run)
		}
	})
}

func TestACommandWhoseStdoutWasCutHasNotEnded(t *testing.T) {
	talk := newConversation(t.Context(), "token", Exec{})
	_, _ = io.WriteString(talk.stderr, begin+end)
	_, _ = io.WriteString(talk.stdout, "the first half")
	run := Execution{Client: dockerexec.Result{Code: 3}}
	if talk.finish(&run); run.Ended {
		t.Error("it counts as ended")
	}
}

func TestAPeerGetsAReplyThatEndsLikeTheStartOfAReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, stdout := io.Pipe()
		talk := newConversation(t.Context(), "token", Exec{Stdin: strings.NewReader(""), Stdout: stdout, MaxBytes: dockerexec.Unlimited})
		_, _ = io.WriteString(talk.stderr, begin)
		go func() { _, _ = io.WriteString(talk.stdout, "{}\x1e") }()
		reply := make([]byte, 3)
		if _, err := io.ReadFull(peer, reply); err != nil || string(reply) != "{}\x1e" {
			t.Errorf("got %q, %v", reply, err)
		}
	})
}

func TestACancelBeforeTheFirstReportReleasesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	talk := newConversation(ctx, "token", Exec{})
	cancel()
	_, _ = io.WriteString(talk.stderr, begin)
	answer, _ := io.ReadAll(talk.stdin())
	var run Execution
	if talk.finish(&run); run.Released || len(answer) > 0 {
		t.Errorf("released %t, answered %q", run.Released, answer)
	}
}
