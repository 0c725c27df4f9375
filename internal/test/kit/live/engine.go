package live

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// NamespaceLabel is the label in which the product records CA_SANDBOX_NAMESPACE.
const NamespaceLabel = "ca.sandbox.namespace"

// Docker runs the real client, past any shim, and returns its trimmed stdout.
func Docker(stdin io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("docker %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), err
}

// Docker runs the real client, which must succeed, and returns its trimmed stdout.
func (e *Env) Docker(args ...string) string {
	e.T.Helper()
	out, err := Docker(nil, args...)
	Check(e.T, err)
	return out
}

// Label is the key=value that marks the docker objects of this test.
func (e *Env) Label() string { return NamespaceLabel + "=" + e.Namespace }

// Containers names this test's containers, running or not.
func (e *Env) Containers() []string {
	e.T.Helper()
	return strings.Fields(e.Docker("ps", "-a", "--filter", "label="+e.Label(), "--format", "{{.Names}}"))
}

// Volumes names this test's labelled volumes.
func (e *Env) Volumes() []string {
	e.T.Helper()
	return strings.Fields(e.Docker("volume", "ls", "-q", "--filter", "label="+e.Label()))
}

// Images names the cached images that this test built, but for the proxy's.
func (e *Env) Images() []string {
	e.T.Helper()
	all := e.Docker("images", "--filter", "label="+e.Label(), "--format", "{{.Repository}}:{{.Tag}}", "ca-sbx")
	isProxy := func(ref string) bool { return strings.Contains(ref, ":egress-proxy-") }
	return slices.DeleteFunc(strings.Fields(all), isProxy)
}

// WantNothingLeft fails the test if it has a container or a volume on the engine.
func (e *Env) WantNothingLeft() {
	e.T.Helper()
	if containers, volumes := e.Containers(), e.Volumes(); len(containers)+len(volumes) > 0 {
		e.T.Errorf("left on the engine: containers %q, volumes %q", containers, volumes)
	}
}

// Hardening is the `docker run` flags of a container that a test starts itself.
var Hardening = []string{
	"--user", "1000:1000", "--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges",
	"--pids-limit", "512", "--memory", "4g", "--cpus", "1",
}
