package mcpclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/host/hostenv"
)

const (
	maxServerMessage = 32 << 20
	// exitTime is how long a server gets to end by itself once its input has.
	exitTime   = 2 * time.Second
	serverLife = 30 * 24 * time.Hour
)

// inherited is all that a server gets of our environment, as in MCP's own SDKs:
// a tool that prints its variables must not hand the guest the user's.
var inherited = []string{
	"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

// transport returns a way to the server, and a function that frees what it holds.
func (u *upstream) transport(stderr io.Writer) (sdk.Transport, func()) {
	if u.URL == "" {
		return u.start(stderr)
	}
	base := u.env.HTTPTransport()
	client := &http.Client{
		Transport: headerTransport{base, u.Headers},
		// A redirect would send the call again, and the headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &sdk.StreamableClientTransport{
		Endpoint: u.URL, HTTPClient: client, MaxRetries: -1, DisableStandaloneSSE: true,
	}, base.CloseIdleConnections
}

// start runs the server in the folder of its file. In ours, which may be the
// repository, npx or python -m would run the repository's code.
func (u *upstream) start(stderr io.Writer) (sdk.Transport, func()) {
	var env hostenv.Env
	for _, name := range inherited {
		if value, set := u.env.Lookup(name); set {
			env = env.With(name, value)
		}
	}
	for name, value := range u.Env {
		env = env.With(name, value)
	}
	program := u.Command
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(u.dir, program)
	}
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	ctx, kill := context.WithCancel(context.Background())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		runner := env.Runner(program)
		result := runner.Run(ctx, dockerexec.Command{
			Args: u.Args, Dir: u.dir, Stdin: stdin, Stdout: stdout, Stderr: stderr,
			Timeout: serverLife, Grace: exitTime, MaxBytes: dockerexec.Unlimited,
		})
		if result.LaunchErr != nil {
			_, _ = fmt.Fprintln(stderr, result.LaunchErr)
		}
		_, _ = stdin.Close(), stdout.Close()
	}()
	return &sdk.IOTransport{Reader: fromServer, Writer: toServer, MaxLineLength: maxServerMessage}, func() {
		_ = toServer.Close()
		kill()
		<-exited
	}
}

type headerTransport struct {
	base    http.RoundTripper
	headers map[string]string
}

func (t headerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	for name, value := range t.headers {
		req.Header.Set(name, value)
	}
	reply, err := t.base.RoundTrip(req)
	if err == nil {
		reply.Body = http.MaxBytesReader(nil, reply.Body, maxServerMessage)
	}
	return reply, err
}
