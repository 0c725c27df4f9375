package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/sandbox"
)

type none struct{}

// call carries out a request. Params are the library's own options, by the names of their fields in any case.
// Bytes are in base64, and durations in nanoseconds.
func (s *server) call(ctx context.Context, r request) (json.RawMessage, error) {
	if r.Method == "create" {
		return with(r, func(p struct {
			box.CreateOptions
			Keep bool
		}) (*box.Box, error) {
			return s.create(ctx, p.CreateOptions, p.Keep)
		})
	}
	b, err := s.find(ctx, r.Box)
	if err != nil {
		return nil, err
	}
	switch r.Method {
	case "open":
		return json.Marshal(b.Box)
	case "fork":
		return with(r, func(o box.ForkOptions) (*box.Box, error) { return s.adopt(b.keep)(b.Fork(ctx, o)) })
	case "reset":
		return with(r, func(none) (box.Discarded, error) { return b.Reset(ctx) })
	case "stop":
		return nil, b.Stop(ctx)
	case "destroy":
		return nil, s.remove(ctx, b.Box)
	case "exec":
		return with(r, func(p execParams) (execResult, error) { return exec(ctx, b.Box, p) })
	case "test":
		return with(r, func(o box.TestOptions) (box.TestResult, error) { return b.Test(ctx, o) })
	case "diff":
		return with(r, func(o box.DiffOptions) ([]byte, error) {
			return collect(0, func(w io.Writer) error { return b.Diff(ctx, o, w) })
		})
	case "startJob":
		return with(r, func(cmd box.Command) (box.Job, error) { return b.StartJob(ctx, cmd) })
	case "jobs":
		return with(r, func(none) ([]box.Job, error) { return b.Jobs(ctx) })
	case "cancelJob":
		return with(r, func(p struct{ Job string }) (box.Job, error) { return b.CancelJob(ctx, p.Job) })
	case "logs":
		return with(r, func(p logsParams) ([]byte, error) {
			return collect(0, func(w io.Writer) error { return b.Logs(ctx, p.Job, p.Follow, w) })
		})
	case "readFile":
		return with(r, func(p fileParams) ([]byte, error) {
			return collect(p.MaxBytes, func(w io.Writer) error { return b.ReadFile(ctx, p.Path, w) })
		})
	case "writeFile":
		return with(r, func(p fileParams) (none, error) { return none{}, b.WriteFile(ctx, p.Path, bytes.NewReader(p.Data)) })
	case "copyIn":
		return with(r, func(p copyParams) (none, error) { return none{}, b.Put(ctx, p.From, p.To) })
	case "copyOut":
		return with(r, func(p copyParams) (none, error) { return none{}, b.Get(ctx, p.From, p.To) })
	}
	return nil, sandbox.Usagef("there is no method %.40q", r.Method)
}

type (
	copyParams struct{ From, To string }
	logsParams struct {
		Job    string
		Follow bool
	}
	fileParams struct {
		Path     string
		Data     []byte
		MaxBytes int
	}
	execParams struct {
		box.Command
		Input []byte
	}
	execResult struct {
		ExitCode   int    `json:"exitCode"`
		Stdout     string `json:"stdout"`
		Stderr     string `json:"stderr"`
		DurationMs int64  `json:"durationMs"`
		Truncated  bool   `json:"truncated"`
		Notice     string `json:"notice"`
		sandbox.Events
	}
)

// with refuses an option that it does not know, which might have been a limit.
func with[Params, Result any](r request, do func(Params) (Result, error)) (json.RawMessage, error) {
	var params Params
	decoder := json.NewDecoder(bytes.NewReader(r.Params))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&params); err != nil {
		return nil, sandbox.Usagef("%s: %v", r.Method, err)
	}
	result, err := do(params)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

func exec(ctx context.Context, b *box.Box, p execParams) (execResult, error) {
	if len(p.Input) > 0 {
		p.Stdin = bytes.NewReader(p.Input)
	}
	r, err := b.Exec(ctx, p.Command)
	return execResult{r.ExitCode, r.Stdout, r.Stderr, r.Duration.Milliseconds(), r.Truncated, r.Notice, r.Events()}, err
}

var errTooLarge = errors.New("it is larger than the limit")

// collect returns all that write gives, up to a limit that zero leaves at that of a command's output.
func collect(limit int, write func(io.Writer) error) ([]byte, error) {
	if limit <= 0 || limit > dockerexec.ExecMaxBytes {
		limit = dockerexec.ExecMaxBytes
	}
	all := &bounded{room: limit, data: []byte{}}
	err := write(all)
	if all.room < 0 {
		return nil, sandbox.WithHint(fmt.Errorf("%w of %d bytes", errTooLarge, limit), "copy it out as a file, with get")
	}
	return all.data, err
}

type bounded struct {
	data []byte
	room int
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.room -= len(p); b.room < 0 {
		return 0, errTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
