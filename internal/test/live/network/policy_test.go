package network_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/fixture/wire"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// probeFolder is a source that holds the probe.
func probeFolder(e *live.Env) string {
	e.T.Helper()
	probe := live.Build(e.T, "probe", []string{"CGO_ENABLED=0"}, live.Module+"/internal/test/live/network/probe")
	dir := e.Folder(nil)
	e.Program("cp", probe, dir).Run().Want(0)
	return dir
}

// listenOnGateway starts a listener on the host's side of the fixtures'
// network. It returns "" where the engine's host is not the test's.
func listenOnGateway(e *live.Env, network string) string {
	gateway := e.Docker("network", "inspect", "--format", "{{(index .IPAM.Config 0).Gateway}}", network)
	if net.ParseIP(gateway) == nil {
		return ""
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(gateway, "0"))
	if err != nil {
		return ""
	}
	e.T.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestNoPolicyLeavesADirectPath(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{})
	dir := probeFolder(e)

	const peerAddress = "127.0.0.1:7007"
	peer := e.Create(append([]string{dir}, allowing(server.Host)...)...)
	e.Start("exec", peer.ID, "--stream", "--on-cancel", "kill", "--", "./probe", "listen", peerAddress).
		AwaitOutput("listening")
	equal(t, "the other box, from itself", e.Sh(peer.ID, "./probe box=tcp/"+peerAddress), "box")

	probe := fmt.Sprintf("./probe tcp=tcp/%[1]s:%[2]d udp=udp/%[1]s:%[2]d dns=dns/%[3]s box=tcp/%[4]s",
		server.IP, wire.EchoPort, server.Host, peerAddress)
	online := "tcp udp dns"
	if gateway := listenOnGateway(e, server.Network); gateway != "" {
		probe += " gateway=tcp/" + gateway
	}

	for name, flags := range map[string][]string{
		"offline":                nil,
		"allowlist":              allowing(server.Host+":7", server.IP+":7"),
		"allowlist with no rule": {"--net", "allowlist"},
		"clone-then-cut": {"--net", "clone-then-cut", "--install-net", "open", "--setup",
			probe + " >reached; sleep 7654 &"},
	} {
		t.Run(name, func(t *testing.T) {
			e := e.With(t)
			box := e.Create(append([]string{dir}, flags...)...)
			if name == "clone-then-cut" {
				// The same probe does get through while there is a network. Whether
				// it reaches the gateway is up to the host's firewall.
				equal(t, "reached by --setup", strings.TrimSuffix(e.Sh(box.ID, "cat reached"), " gateway"), online)
				equal(t, "processes of --setup",
					e.Sh(box.ID, `cat /proc/[0-9]*/cmdline | tr '\0' ' ' | grep -c 'sleep 765[4]' || true`), "0")
				wantHardened(e, 3)
			}
			before := len(server.Requests())
			for range 2 {
				equal(t, "reached", e.Sh(box.ID, probe), "")
				equal(t, "IPv4 routes", e.Sh(box.ID, "sed 1d /proc/net/route"), "")
				equal(t, "capabilities", e.Sh(box.ID, "grep ^Cap /proc/self/status | cut -f2 | sort -u"), "0000000000000000")
				equal(t, "networks", e.Docker("inspect", "--format",
					"{{range $name, $_ := .NetworkSettings.Networks}}{{$name}} {{end}}", box.ContainerID), "none")
				e.Must("stop", box.ID)
			}
			if after := server.Requests(); len(after) != before {
				t.Errorf("the fixture was reached: %+v", after[before:])
			}
		})
	}
}

func TestAllowlistIsCalledExperimentalEveryTime(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	dir := e.Folder(live.Files{"README": ""})
	result := e.Must("create", dir, "--net", "allowlist").WantStderr("EXPERIMENTAL").WantStdout("EXPERIMENTAL", "offline")
	equal(t, "the sidecar of a box with no rule", sidecar(e), "")
	e.Run("egress", live.Decode[live.Box](result).ID).Want(1).WantStderr("has no allowlist", "--allow")

	e.Must(append([]string{"create", dir}, allowing("pkg.test")...)...).WantStderr("EXPERIMENTAL").
		WantStdout("EXPERIMENTAL")
	e.Must("prune")
}

func TestBadRuleIsRefusedBeforeDocker(t *testing.T) {
	t.Parallel()
	e := live.NewOffEngine(t)
	create := []string{"create", e.Folder(nil)}
	e.Run(append(create, allowing("pkg.test", "")...)...).Want(2).WantStderr("empty", "HOST[:PORT]")
	e.Run(append(create, allowing("https://pkg.test/simple")...)...).Want(2).WantStderr("not a URL: write pkg.test")
	e.Run(append(create, "--net", "allowlist", "--allow", "pkg.test")...).Want(2).WantStderr("--experimental")
}
