package egress

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/guest/proxy"
	"github.com/sandbox/sandbox/internal/host/hostenv"
	"github.com/sandbox/sandbox/internal/host/netconfig"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
	"github.com/sandbox/sandbox/network"
)

// Supplies are the user's proxy, certificates and secrets, as a sidecar takes them.
type Supplies = proxy.Supplies

const maxSecret = 16 << 10

// ParseSecret reads NAME@HOST[:PORT]. Its errors do not repeat the text, which
// may be a value that was given by mistake.
func ParseSecret(text string) (name, rule string, err error) {
	name, host, _ := strings.Cut(text, "@")
	parsed, err := network.ParseRule(host)
	if err != nil || !shell.IsName(name) || strings.HasPrefix(host, "*") {
		return "", "", sandbox.Usagef(
			"--secret takes NAME@HOST[:PORT]: the name of a variable that holds the value, and one host")
	}
	return name, parsed.String(), nil
}

// Gather reads the value of each of the secrets from env.
func Gather(env hostenv.Env, net netconfig.Config, secrets []string) (s Supplies, err error) {
	s.Upstream.HTTP, s.Upstream.HTTPS, s.Upstream.Except = net.Proxies()
	for _, secret := range secrets {
		name, rule, err := ParseSecret(secret)
		if err != nil {
			return s, err
		}
		value := strings.TrimSpace(env.Get(name))
		switch {
		case value == "":
			return s, sandbox.WithHint(fmt.Errorf("the secret %s for %s is not set", name, rule),
				"export "+name+", and run the command again: its value is stored nowhere, so each start of the sandbox reads it")
		case len(value) > maxSecret || strings.ContainsFunc(value, unicode.IsControl):
			return s, sandbox.Usagef("the secret %s must be one line of at most %d KiB, to fit in a header", name, maxSecret>>10)
		}
		s.Secrets = append(s.Secrets, proxy.Secret{Name: name, Rule: rule, Value: value})
	}
	if s.Needed() {
		s.Roots = net.Roots()
	}
	return s, nil
}

func (s Sidecar) supply(ctx context.Context, ref string, program ...string) error {
	encoded, _ := json.Marshal(s.Supplies) // plain data
	args := append([]string{"exec", "--user", container.User, "--interactive", ref}, program...)
	call := dockerexec.Command{Args: append(args, proxy.Supply), Stdin: bytes.NewReader(encoded), Timeout: verifyTimeout}
	return s.Engine.Docker.Run(ctx, call).Err()
}

// Restart starts a stopped sidecar, and supplies it again if it was made to expect that.
func (s Sidecar) Restart(ctx context.Context, ref string) error {
	info, err := s.Engine.Inspect(ctx, ref)
	if err == nil {
		err = s.Engine.Start(ctx, ref)
	}
	argv := slices.Concat(info.Config.Entrypoint, info.Config.Cmd)
	at := slices.Index(argv, proxy.Supplied)
	if err != nil || at < 1 {
		return err
	}
	if err := s.supply(ctx, ref, argv[:at-1]...); err != nil {
		_, stopErr := s.Engine.Stop(ctx, ref) // so that the next start tries again
		return errors.Join(err, stopErr)
	}
	return nil
}

// RootsOf returns the certificates that a sandbox's sidecar trusts, or nothing.
func RootsOf(ctx context.Context, engine *container.Engine, id string) string {
	roots, _ := readState(ctx, engine, sidecarName(engine, id), proxy.RootsPath) // one with no supplies has none
	return string(roots)
}
