package remote

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"path"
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

// prepare uploads what the run needs, and returns the call that starts it.
func (r *run) prepare(ctx context.Context) (Call, error) {
	if r.Stdin != nil {
		if err := r.upload(ctx, "in", r.Stdin); err != nil {
			return Call{}, err
		}
	}
	script := r.script
	if len(script) > textChunk || strings.ContainsFunc(script, needsEncoding) {
		if err := r.upload(ctx, "script", strings.NewReader(script)); err != nil {
			return Call{}, err
		}
		script = `ca_script=$(joined script) || exit 125` + "\n" + `eval "$ca_script"`
	}
	env, unpack := packSecret(r.secret)
	kind, blocks := "task", "unlimited"
	if !r.Housekeeping {
		kind = "exec"
	}
	if r.MaxBytes != dockerexec.Unlimited {
		blocks = strconv.FormatInt(r.MaxBytes/512+2, 10)
	}
	main := "main() {\nca_secret=\n" + unpack + "enter_box\n" + `eval "$ca_secret"` + "\n" + script + "\n}\n"
	mark := "export CA_SANDBOX_RUN=" + shell.Quote(r.box.ID+"/"+r.name) + "\n"
	return Call{
		Command: mark + r.box.script(r.name, needFolder+main+"op_launch "+kind+" "+blocks),
		Env:     env,
		Seconds: int(min(r.Timeout.Seconds()+serviceGrace.Seconds(), 1<<31-1)),
	}, nil
}

// needsEncoding is true of what JSON or some shell's here-document would alter.
func needsEncoding(c rune) bool { return c > '~' || (c < ' ' && c != '\n' && c != '\t') }

// packSecret returns variables that carry text, and the shell that puts it in $ca_secret.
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
	return env, fmt.Sprintf(`ca_secret=$(printf %%s "%s" | base64 -d) || exit 125
unset%s
`, values, names)
}

// upload stores in as the run's files prefix.00000000, prefix.00000001, ...
func (r *run) upload(ctx context.Context, prefix string, in io.Reader) error {
	reply, err := r.box.op(ctx, r.name, "op_prepare")
	if err != nil {
		return err
	}
	_, dir, _ := strings.Cut(strings.TrimSpace(reply), "\n")
	put, size := r.box.Put, fileChunk
	if put == nil {
		size, put = textChunk, func(ctx context.Context, file string, data []byte) error {
			_, err := r.box.op(ctx, r.name, "op_put "+path.Base(file)+" "+base64.StdEncoding.EncodeToString(data))
			return err
		}
	}
	for part := 0; ; part++ {
		data, err := readPart(ctx, in, size)
		if err == nil && len(data) > 0 {
			err = put(ctx, fmt.Sprintf("%s/%s.%08d", dir, prefix, part), data)
		}
		if err != nil || len(data) < size {
			return err
		}
	}
}

// readPart reads size bytes, or fewer at the end. It abandons a reader that is still blocked when ctx ends.
func readPart(ctx context.Context, in io.Reader, size int) ([]byte, error) {
	var part bytes.Buffer
	done := make(chan error, 1)
	go func() {
		_, err := part.ReadFrom(io.LimitReader(in, int64(size)))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		return part.Bytes(), err
	}
}
