// Package network_test shows, on a real engine, what each policy lets out.
//
// Every address that a test asks for is a listener that it started itself.
package network_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "network") }

// allowing returns create's flags for an allowlist of rules.
func allowing(rules ...string) []string {
	flags := []string{"--net", "allowlist", "--experimental"}
	for _, rule := range rules {
		flags = append(flags, "--allow", rule)
	}
	return flags
}

// curlBox makes a box with curl and the fixture's authority in ca.pem.
func curlBox(e *live.Env, server *fixture.Server, rules ...string) live.Box {
	e.T.Helper()
	e.Need("curl")
	dir := e.Folder(live.Files{"ca.pem": live.ReadFile(e.T, server.CAFile)})
	return e.Create(append([]string{dir}, allowing(rules...)...)...)
}

func curl(e *live.Env, id string, args ...string) live.Exec {
	e.T.Helper()
	return e.Exec(id, append([]string{"curl", "-sS", "--cacert", "ca.pem"}, args...)...)
}

// egressLog returns the log as "verdict host:port xCOUNT", joined by commas.
func egressLog(e *live.Env, id string) string {
	e.T.Helper()
	log := live.Decode[struct {
		Entries []struct {
			Host, Verdict string
			Port, Count   int
		}
	}](e.Must("egress", id, "--json"))
	var rows []string
	for _, entry := range log.Entries {
		rows = append(rows, fmt.Sprintf("%s %s:%d x%d", entry.Verdict, entry.Host, entry.Port, entry.Count))
	}
	return strings.Join(rows, ", ")
}

// sidecar returns the container id of a sandbox's proxy, or "".
func sidecar(e *live.Env) string {
	e.T.Helper()
	return e.Docker("ps", "-aq", "--no-trunc", "--filter", "label="+e.Label(), "--filter", "label=ca.sandbox.role=proxy")
}

func running(e *live.Env, container string) bool {
	e.T.Helper()
	return e.Docker("inspect", "--format", "{{.State.Running}}", container) == "true"
}

// wantHardened checks every container of the test, of which there must be count.
func wantHardened(e *live.Env, count int) {
	e.T.Helper()
	var containers []struct {
		Name       string
		Config     struct{ User string }
		Mounts     []struct{ Type string }
		HostConfig struct {
			CapAdd, CapDrop, SecurityOpt []string
			Privileged, ReadonlyRootfs   bool
			Memory, PidsLimit            int64
		}
	}
	live.Check(e.T, json.Unmarshal([]byte(e.Docker(append([]string{"inspect"}, e.Containers()...)...)), &containers))
	if len(containers) != count {
		e.T.Errorf("got %d containers, want %d", len(containers), count)
	}
	for _, c := range containers {
		host := c.HostConfig
		user, _, _ := strings.Cut(c.Config.User, ":")
		if len(host.CapAdd) > 0 || !slices.Equal(host.CapDrop, []string{"ALL"}) || host.Privileged || !host.ReadonlyRootfs ||
			!slices.Contains(host.SecurityOpt, "no-new-privileges") || host.Memory <= 0 || host.PidsLimit <= 0 ||
			slices.Contains([]string{"", "0", "root"}, user) ||
			slices.ContainsFunc(c.Mounts, func(m struct{ Type string }) bool { return m.Type == "bind" }) {
			e.T.Errorf("not hardened: %+v", c)
		}
	}
}

func equal(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func contains(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want it to hold %q", what, got, want)
	}
}
