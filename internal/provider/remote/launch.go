package remote

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/text/shell"
)

const (
	// textChunk keeps a command or a variable, once encoded, under the 128 KiB
	// that Linux allows one argument.
	textChunk = 80 << 10
	fileChunk = 4 << 20
)

// prepare uploads what the job needs, and returns the call that starts it.
func (r *run) prepare(ctx context.Context) (Call, error) {
	if r.Stdin != nil {
		if err := r.upload(ctx, "in", r.Stdin); err != nil {
			return Call{}, err
		}
	}
	script := r.Script
	if len(script) > textChunk || strings.ContainsFunc(script, needsEncoding) {
		if err := r.upload(ctx, "script", strings.NewReader(script)); err != nil {
			return Call{}, err
		}
		script = `ca_script=$(joined script) || exit 125` + "\n" + `eval "$ca_script"`
	}
	env, unpack := packSecret(r.Secret)
	kind, blocks := "task", "unlimited"
	if r.user {
		kind = "exec"
	}
	if r.MaxBytes != dockerexec.Unlimited {
		blocks = strconv.FormatInt(r.MaxBytes/512+2, 10)
	}
	text := fmt.Sprintf("%smain() {\ncd \"$root/repo\" || exit 125\n%s%s\n}\nop_launch %s %s", needFolder, unpack, script, kind, blocks)
	mark := "export CA_SANDBOX_JOB=" + shell.Quote(r.box.ID+"/"+r.name) + "\n"
	return Call{
		Command: mark + r.box.script(r.name, text),
		Env:     env,
		Seconds: int(min(r.Timeout.Seconds()+serviceGrace.Seconds(), 1<<31-1)),
	}, nil
}

// needsEncoding is true of what JSON or some shell's here-document would alter.
func needsEncoding(c rune) bool { return c > '~' || (c < ' ' && c != '\n' && c != '\t') }

// packSecret returns variables that carry text, and the shell that runs it.
func packSecret(text string) (env map[string]string, unpack string) {
	if text == "" {
		return nil, ""
	}
	env = map[string]string{}
	var names, values string
	for piece := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(text))), textChunk) {
		name := "CA_SANDBOX_SECRET_" + strconv.Itoa(len(env))
		env[name] = string(piece)
		names += " " + name
		values += "${" + name + "?the service did not pass on the environment}"
	}
	return env, `ca_secret=$(printf %s "` + values + `" | base64 -d) || exit 125` + "\nunset" + names + "\n" + `eval "$ca_secret"` + "\n"
}

// upload stores in as the job's files prefix.00000000, prefix.00000001, ...
func (r *run) upload(ctx context.Context, prefix string, in io.Reader) error {
	reply, err := r.box.op(ctx, r.name, "op_prepare")
	if err != nil {
		return err
	}
	_, dir, _ := strings.Cut(strings.TrimSpace(reply), "\n")
	buffer := make([]byte, textChunk)
	if r.box.Put != nil {
		buffer = make([]byte, fileChunk)
	}
	for part := 0; ; part++ {
		n, err := fill(ctx, in, buffer)
		if err == nil && n > 0 {
			err = r.put(ctx, dir, fmt.Sprintf("%s.%08d", prefix, part), buffer[:n])
		}
		if err != nil || n < len(buffer) {
			return err
		}
	}
}

func (r *run) put(ctx context.Context, dir, file string, data []byte) error {
	if r.box.Put != nil {
		return r.box.Put(ctx, dir+"/"+file, data)
	}
	_, err := r.box.op(ctx, r.name, "op_put "+file+" "+base64.StdEncoding.EncodeToString(data))
	return err
}

// fill reads until buffer is full or in ends. It abandons a reader that is
// still blocked when ctx ends, and buffer with it.
func fill(ctx context.Context, in io.Reader, buffer []byte) (int, error) {
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		for n < len(buffer) && err == nil {
			var read int
			read, err = in.Read(buffer[n:])
			n += read
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case err := <-done:
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return n, err
	}
}
