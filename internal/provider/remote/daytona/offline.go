package daytona

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/sandbox/sandbox/internal/provider/remote"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text/shell"
)

//go:embed offline.sh
var offlineScript string

// probes is how many times, a second apart, an open sandbox is asked again.
const probes = 5

// checkOffline fails if the sandbox can reach out. The service installs its
// rules some time after each start and only logs a failure, so its word alone
// is no proof. tested is false if the image has no program to try it with.
func (p *Provider) checkOffline(ctx context.Context, m machine) (tested bool, err error) {
	if !m.NetworkBlockAll {
		return false, errors.New("the sandbox's egress is not blocked on Daytona, so nothing is run in it")
	}
	u := p.probe
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	script := offlineScript + shell.Join("offline", m.UpdatedAt, u.String(), u.Hostname(), port)
	for range probes {
		answer, err := m.box.Ask(ctx, script)
		if err != nil || answer == "blocked" || answer == "unknown" {
			return answer == "blocked", err
		}
		if err := remote.Sleep(ctx, time.Second); err != nil {
			return false, err
		}
	}
	const leak = "the sandbox can reach %s although Daytona reports its egress as blocked, so nothing is run in it"
	return true, sandbox.WithHint(fmt.Errorf(leak, u.Host),
		"if Daytona exempts that host on purpose, name another in CA_SANDBOX_DAYTONA_PROBE_URL")
}
