package remote

import (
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

// prepare uploads the run's input, and its script if no request can hold that.
func (r *run) prepare(ctx context.Context) (err error) {
	if len(r.script) > textChunk || strings.ContainsFunc(r.script, needsEncoding) {
		err = r.upload(ctx, "script", strings.NewReader(r.script))
		r.script = `ca_script=$(joined script) || exit 125` + "\n" + `eval "$ca_script"`
	}
	if err != nil || r.Stdin == nil {
		return err
	}
	return r.upload(ctx, "in", r.Stdin)
}

// launch sends the request that starts the run and holds it. The channel gets the end of that request.
func (r *run) launch(ctx context.Context) <-chan error {
	env, unpack := packSecret(r.secret)
	kind, blocks := "task", "unlimited"
	if !r.Housekeeping {
		kind = "exec"
	}
	if r.MaxBytes != dockerexec.Unlimited {
		blocks = strconv.FormatInt(r.MaxBytes/512+2, 10)
	}
	main := "main() {\nca_secret=\n" + unpack + "enter_box\n" + `eval "$ca_secret"` + "\n" + r.script + "\n}\n"
	call := r.box.call(needFolder + main + "op_launch " + kind + " " + blocks)
	call.Command = shell.Export("CA_SANDBOX_RUN="+r.box.ID+"/"+r.box.run) + call.Command
	call.Env, call.Seconds = env, int(min(r.Timeout.Seconds()+serviceGrace.Seconds(), 1<<31-1))
	ended := make(chan error, 1)
	go func() {
		_, err := r.box.send(ctx, call)
		ended <- err
	}()
	return ended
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

// upload stores input as the run's files prefix.00000000, prefix.00000001, ...
func (r *run) upload(ctx context.Context, prefix string, input io.Reader) error {
	// Through a pipe, an input that is still blocked when ctx ends can be abandoned.
	in, pipe := io.Pipe()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(pipe, input)
		pipe.CloseWithError(err)
	}()
	put, size := r.box.Put, fileChunk
	if put == nil {
		put, size = r.box.putAsText, textChunk
	}
	dir, err := r.box.Ask(ctx, "op_prepare")
	for part := 0; err == nil; part++ {
		var data []byte
		if data, err = io.ReadAll(io.LimitReader(in, int64(size))); err != nil || len(data) == 0 {
			break
		}
		err = put(ctx, fmt.Sprintf("%s/%s.%08d", dir, prefix, part), data)
	}
	return err
}

func (b Box) putAsText(ctx context.Context, file string, data []byte) error {
	_, err := b.Ask(ctx, "op_put "+path.Base(file)+" "+base64.StdEncoding.EncodeToString(data))
	return err
}
