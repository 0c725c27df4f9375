package lifecycle

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/fixture/wire"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// limitScript prints a limit under either version of cgroups.
func limitScript(v2, v1 string) string {
	return fmt.Sprintf("cd /sys/fs/cgroup; cat %s 2>/dev/null || cat %s", v2, v1)
}

var (
	memoryLimit = limitScript("memory.max", "memory/memory.limit_in_bytes")
	pidsLimit   = limitScript("pids.max", "pids/pids.max")
	cpuLimit    = "{ " + limitScript("cpu.max", "cpu/cpu.cfs_quota_us") + "; } | cut -d' ' -f1"
)

func TestIsolationSeenFromInside(t *testing.T) {
	live.Quick(t)
	e := newEnv(t)
	server := fixture.Start(e, fixture.Options{})
	const secret = "a-host-secret"
	e.Setenv("HOST_SECRET", secret)
	live.Write(t, e.Home, live.Files{
		"private":             secret,
		".docker/config.json": `{"proxies":{"default":{"httpProxy":"http://u:` + secret + `@proxy.test:3128"}}}`,
	})
	box := e.Create(e.Repo(plainFiles))

	facts := map[string]struct{ script, want string }{
		"user":             {`echo $(id -u):$(id -g) $(id -G)`, "1000:1000 1000"},
		"nobody is root":   {`grep -h ^Uid: /proc/[0-9]*/status | cut -f2- | grep -cw 0 || :`, "0"},
		"no capability":    {`grep ^Cap /proc/self/status | cut -f2 | sort -u`, "0000000000000000"},
		"no new privilege": {`grep ^NoNewPrivs: /proc/self/status | cut -f2`, "1"},
		"seccomp":          {`grep ^Seccomp: /proc/self/status | cut -f2`, "2"},
		"read-only root":   {`grep ' / ' /proc/mounts | cut -d' ' -f4 | cut -d, -f1`, "ro"},
		"nothing writable": {`for d in / /etc /usr /deps /work; do if touch $d/x 2>/dev/null; then echo $d; fi; done`, ""},
		"only loopback":    {`for i in /sys/class/net/*/; do [ $(($(cat $i/flags) & 1)) = 0 ] || basename $i; done`, "lo"},
		"no route":         {`tail -n +2 /proc/net/route`, ""},
		"no docker socket": {`ls /var/run/docker.sock /run/docker.sock 2>/dev/null || :`, ""},
		"no host file":     {`cat ` + filepath.Join(e.Home, "private") + ` 2>/dev/null || :`, ""},
		"no host variable": {`env | grep ` + secret + ` || :`, ""},
		"memory":           {memoryLimit, "4294967296"},
		"pids":             {pidsLimit, "512"},
	}
	check := func(t *testing.T) {
		for name, fact := range facts {
			equal(t, name, e.With(t).Sh(box.ID, fact.script), fact.want)
		}
	}
	t.Run("new", check)
	e.Must("stop", box.ID)
	t.Run("restarted", check)

	t.Run("a server that the installer could reach", func(t *testing.T) {
		e := e.With(t)
		dial := fmt.Sprintf("exec 3<>/dev/tcp/%s/%d", server.IP, wire.EchoPort)
		if got := e.Exec(box.ID, "bash", "-c", dial); !strings.Contains(got.Stderr, "unreachable") {
			t.Errorf("dialling the fixture: %+v", got)
		}
		equal(t, "connections", server.Count(wire.Echo), 0)
	})
}

func TestIsolationSeenFromTheEngine(t *testing.T) {
	live.Quick(t)
	e, box := newBox(t)
	var inspected []struct {
		Mounts     []struct{ Type, Name, Destination string }
		HostConfig struct {
			Binds, CapAdd, CapDrop     []string
			Privileged, ReadonlyRootfs bool
			NetworkMode, PidMode       string
			NanoCpus                   int64
			LogConfig                  struct {
				Type   string
				Config map[string]string
			}
		}
	}
	live.Check(t, json.Unmarshal([]byte(e.Docker("inspect", box.ContainerID)), &inspected))
	host := inspected[0].HostConfig
	equal(t, "binds and capabilities", len(host.Binds)+len(host.CapAdd), 0)
	equal(t, "dropped", strings.Join(host.CapDrop, ","), "ALL")
	equal(t, "privileged", host.Privileged, false)
	equal(t, "read-only", host.ReadonlyRootfs, true)
	equal(t, "network", host.NetworkMode, "none")
	equal(t, "pid namespace", host.PidMode, "")
	if host.NanoCpus <= 0 || host.NanoCpus > 2e9 {
		t.Errorf("the CPU limit is %d billionths", host.NanoCpus)
	}
	if host.LogConfig.Type != "none" && host.LogConfig.Config["max-size"] == "" {
		t.Errorf("the log can grow without bound: %+v", host.LogConfig)
	}
	volumes := map[string]string{}
	for _, mount := range inspected[0].Mounts {
		if mount.Type != "volume" && mount.Type != "tmpfs" {
			t.Errorf("unexpected mount %+v", mount)
		}
		volumes[mount.Destination] = mount.Name
	}
	equal(t, "the source volume", volumes["/work/repo"], "ca-sbx-vol-"+box.ID)
}

func TestLimitFlags(t *testing.T) {
	e, box := newBox(t, "--memory", "256m", "--cpus", "0.5", "--pids", "64")
	equal(t, "memory", e.Sh(box.ID, memoryLimit), "268435456")
	equal(t, "cpus", e.Sh(box.ID, cpuLimit), "50000")
	equal(t, "pids", e.Sh(box.ID, pidsLimit), "64")
}

func TestOrdinaryWorkNeedsNoPrivilege(t *testing.T) {
	e, box := newBox(t)
	const work = `
		echo edit >>README
		chmod +x src/notes.txt
		echo line >>"$HOME/history"
		printf '#!/bin/sh\necho ran\n' >/tmp/program; chmod +x /tmp/program; /tmp/program
		whoami >/dev/null
		git commit -qam edit
		echo $(id -u) $(git rev-list --count HEAD) $(wc -l <"$HOME/history")`
	equal(t, "in a new box", e.Sh(box.ID, work), "ran\n1000 2 1")
	e.Must("stop", box.ID)
	e.Must("start", box.ID)
	equal(t, "after a restart", e.Sh(box.ID, work), "ran\n1000 3 2")
}

func TestOrphansAreReaped(t *testing.T) {
	e, box := newBox(t, "--pids", "64")
	e.Sh(box.ID, `for i in $(seq 200); do (true &); done`)
	live.Eventually(t, "the zombies to go", func() bool {
		return e.Sh(box.ID, `grep -l '^State:.Z' /proc/[0-9]*/status 2>/dev/null || :`) == ""
	})
}
