package network_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A fixture has a private address, so a rule for its name needs one for that too.

func serveHello(e *live.Env, options fixture.Options) *fixture.Server {
	e.T.Helper()
	server := fixture.Start(e, options)
	server.Put(live.Files{"hello": "hello"})
	return server
}

func wantHello(t testing.TB, got live.Exec) {
	t.Helper()
	if got.ExitCode != 0 || got.Stdout != "hello" || got.Stderr != "" || got.DeniedHosts != nil {
		t.Errorf("want hello and no denial, got %+v", got)
	}
}

func wantDenied(t testing.TB, got live.Exec, hosts string) {
	t.Helper()
	if got.Stdout == "hello" || strings.Join(got.DeniedHosts, " ") != hosts {
		t.Errorf("want %s denied, got %+v", hosts, got)
	}
}

func TestOnlyTheNamedHostAndPortConnect(t *testing.T) {
	live.Quick(t)
	t.Parallel()
	e := live.New(t)
	server := serveHello(e, fixture.Options{Hosts: []string{"pkg.test", "xpkg.test", "other.test"},
		HTTPSPorts: []int{8443}})
	box := curlBox(e, server, "pkg.test:443", server.IP+":443", server.IP+":8443")
	wantHardened(e, 2)

	for round := 1; round <= 2; round++ {
		wantHello(t, curl(e, box.ID, "https://pkg.test/hello"))
		wantHello(t, curl(e, box.ID, "https://PKG.TEST/hello"))
		for _, host := range []string{"pkg.test:8443", "xpkg.test:443", "other.test:443"} {
			got := curl(e, box.ID, "https://"+host+"/hello")
			wantDenied(t, got, host)
			contains(t, "curl's error", got.Stderr, "403")
		}
		e.Must("stop", box.ID)
		if running(e, sidecar(e)) {
			t.Error("the proxy runs beside a stopped box")
		}
		equal(t, "the log of a stopped box", egressLog(e, box.ID), fmt.Sprintf(
			"allowed pkg.test:443 x%d, denied pkg.test:8443 x%d, denied xpkg.test:443 x%[2]d, denied other.test:443 x%[2]d",
			2*round, round))
		e.Must("start", box.ID)
	}
	if requests := server.Requests(); len(requests) != 4 {
		t.Errorf("the fixture saw %+v, want four requests", requests)
	}
	e.Must("egress", box.ID).WantStdout("xpkg.test:443", "no rule allows it")
}

func TestGuardsHoldForARealClient(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	server := serveHello(e, fixture.Options{
		Hosts: []string{"a.wild.test", "wild.test"}, HTTPPorts: []int{8080},
		Redirects: map[string]string{"/away": "https://wild.test"},
	})
	box := curlBox(e, server, "*.wild.test", "a.wild.test:8080", server.IP)

	wantHello(t, curl(e, box.ID, "http://a.wild.test/hello"))
	got := curl(e, box.ID, "http://wild.test/hello")
	wantDenied(t, got, "wild.test:80")
	contains(t, "the 403", got.Stdout, "--allow wild.test:80")

	wantDenied(t, curl(e, box.ID, "-L", "https://a.wild.test/away/hello"), "wild.test:443")
	// A tunnel to the allowed name, and TLS for the other.
	wantDenied(t, curl(e, box.ID, "--connect-to", "wild.test:443:a.wild.test:443", "https://wild.test/hello"),
		"wild.test:443")

	got = curl(e, box.ID, "http://a.wild.test:8080/hello")
	wantDenied(t, got, "a.wild.test:8080")
	contains(t, "the 403 for a private address", got.Stdout, "--allow "+server.IP+":8080")

	for _, request := range server.Requests() {
		equal(t, "a host that reached the fixture", request.Host, "a.wild.test")
	}

	before := egressLog(e, box.ID)
	equal(t, "what the box could change", e.Sh(box.ID, `cd /run/sandbox-egress
		for file in run state/log state/new; do if (: >>$file) 2>/dev/null; then echo $file; fi; done
		if rm -f state/socket 2>/dev/null; then echo socket; fi`), "")
	equal(t, "the log", egressLog(e, box.ID), before)
}

func TestProxyFailsClosedAndComesBack(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	server := serveHello(e, fixture.Options{})
	box := curlBox(e, server, server.Host, server.IP)
	url, proxy := server.URL("hello"), sidecar(e)
	rulesHold := func() {
		t.Helper()
		wantHello(t, curl(e, box.ID, url))
		wantDenied(t, curl(e, box.ID, "http://"+server.Host+":81/"), server.Host+":81")
	}

	e.Docker("kill", proxy)
	contains(t, "with no proxy", curl(e, box.ID, server.HTTPURL("hello")).Stdout, "proxy is not running")
	if requests := server.Requests(); len(requests) > 0 {
		t.Errorf("with no proxy, the fixture saw %+v", requests)
	}
	e.Must("start", box.ID)
	rulesHold()

	// A command that is cancelled still learns what it was denied.
	sleeper := e.Start("exec", box.ID, "--", "sh", "-c", "curl -s http://"+server.Host+":82/; sleep 600")
	sleeper.Await("the denial", func() bool { return strings.Contains(egressLog(e, box.ID), ":82") })
	sleeper.Signal(os.Interrupt)
	wantDenied(t, live.Decode[live.Exec](sleeper.Wait().Want(130)), server.Host+":82")
	if running(e, box.ContainerID) {
		t.Error("a cancel left the box running")
	}
	rulesHold()

	// A relay that the guest has killed is back for the next command.
	e.Run("exec", box.ID, "--", "sh", "-c", "kill -9 -1")
	rulesHold()

	e.Must("destroy", box.ID, "--keep-volume")
	equal(t, "left by --keep-volume", fmt.Sprint(e.Containers(), e.Volumes()), "[] ["+box.VolumeName+"]")
	e.Must("start", box.ID)
	rulesHold()

	e.Must("prune")
	e.WantNothingLeft()
}

// The TypeScript tool execs into the newest container that has both labels.
func TestNewestContainerIsTheBox(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	box := e.Create(append([]string{e.Folder(live.Files{"README": ""})}, allowing("pkg.test")...)...)
	equal(t, "newest first", e.Docker("ps", "-q", "--no-trunc", "--filter", "label=ca.sandbox=1", "--filter",
		"label=ca.sandbox.id="+box.ID),
		box.ContainerID+"\n"+sidecar(e))
	e.Run("exec", sidecar(e), "--", "true").Want(1).WantStderr("no running container")
	equal(t, "rows in the listing", fmt.Sprint(strings.Count(e.Must("list").Stdout, box.ID)), "1")
}
