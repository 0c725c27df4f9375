package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/text"
)

// What fits every client is a reply within 45 s and 10 KB.
const (
	replyTime     = 40 * time.Second
	saveTime      = 4 * time.Second // after that, to put cut output in the box
	replyBytes    = 10_000
	readBytes     = 50_000 // a file is of use only whole, and this is the least that a client documents
	minReplyBytes = 2000
	maxReplyBytes = 500_000
	envelopeBytes = 400 // all of a reply but its two contents
)

// sized is the argument of every tool whose reply may be cut.
type sized struct {
	MaxBytes int `json:"maxBytes,omitempty" jsonschema:"of the reply"`
}

func (in sized) budget() int {
	return min(max(cmp.Or(in.MaxBytes, replyBytes), minReplyBytes), maxReplyBytes)
}

// fit returns the reply that build makes with the most room for content that
// keeps it within budget. Escapes make its size hard to foresee.
func fit[T any](budget int, build func(room int) T) T {
	for room := budget / 2; ; {
		reply := build(room)
		size := wireSize(reply)
		if size <= budget || room == 0 {
			return reply
		}
		room = int(float64(room) * min(float64(budget)/float64(size), 0.97))
	}
}

// wireSize counts a reply twice: it travels as a structure, and as text.
func wireSize[T any](reply T) int {
	structured, _ := json.Marshal(reply) // plain data
	quoted, _ := json.Marshal(asText(reply))
	return envelopeBytes + len(structured) + len(quoted)
}

// asText leaves <, > and & as they are, since a model copies code from it.
func asText[T any](reply T) string {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(reply) // plain data
	return strings.TrimSuffix(b.String(), "\n")
}

// ends joins the start of head to the end of tail, within room, for a text of
// total bytes. The end gets more, since failures are there.
func ends(head, tail string, total int64, room int) string {
	head = strings.ToValidUTF8(head[:min(len(head), room/3)], "")
	tail = strings.ToValidUTF8(tail[max(0, len(tail)-(room-room/3)):], "")
	return fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", head, total-int64(len(head)+len(tail)), tail)
}

func shorten(s string, room int) string {
	if len(s) <= room {
		return s
	}
	return ends(s, s, int64(len(s)), room)
}

// explain gives an error its hint, and takes credentials and control codes out.
func (s *server) explain(err error) error {
	// The lines after the first are a log.
	message, log, hasLog := strings.Cut(err.Error(), "\n")
	if message = s.inToolTerms(message); hasLog {
		message += "\n" + log
	}
	if hint := box.Hint(err); hint != "" {
		message += "\nhint: " + s.inToolTerms(hint)
	}
	return fmt.Errorf("%s", text.Clean(text.Mask(message)))
}

// boundErrors cuts every tool error to size, the SDK's own too, which quote the arguments.
func boundErrors(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, req)
		if call, ok := result.(*sdk.CallToolResult); ok && call != nil && call.IsError {
			for _, content := range call.Content {
				if message, ok := content.(*sdk.TextContent); ok {
					whole := message.Text
					message.Text = fit(replyBytes, func(room int) string { return shorten(whole, room) })
				}
			}
		}
		return result, err
	}
}
