package workplace

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestFork(t *testing.T) {
	live.Quick(t)
	t.Parallel()
	e := live.New(t)
	original := e.Create(e.Repo(plainFiles), "--memory", "300m", "--ttl", "1h", "--net", "allowlist", "--experimental",
		"--allow", "pkg.test")
	e.Sh(original.ID, `echo edit >>README; echo home >~/note; ln README hard; ln -s /etc/passwd link; mkfifo fifo
		touch -d 2001-02-03 README`)
	e.Must("exec", original.ID, "--detach", "--", "sleep", "600")
	fork := func(flags ...string) live.Box {
		made := live.Decode[live.Box](e.Must(append([]string{"fork", original.ID}, flags...)...))
		t.Cleanup(func() { e.Must("destroy", made.ID) })
		return made
	}
	const describe = `stat -c '%N %F %a %h %U %Y' * ~/note; cat README ~/note; git status --short
		env | grep -v ^CA_SANDBOX_EXEC | sort
		cat /sys/fs/cgroup/memory.max 2>/dev/null || cat /sys/fs/cgroup/memory/memory.limit_in_bytes`
	first := fork("--name", "first")
	equal(t, "the fork", e.Sh("first", describe), e.Sh(original.ID, describe))
	equal(t, "its image", first.Image, original.Image)
	equal(t, "its jobs", strings.Contains(e.Must("jobs", first.ID).Stdout, "sleep"), false)
	equal(t, "its proxy", strings.Join(e.Exec(first.ID, "curl", "-s", "http://other.test").DeniedHosts, ""),
		"other.test:80")
	expiry := func(b live.Box) string {
		return e.Docker("inspect", "--format", `{{index .Config.Labels "ca.sandbox.expires"}}`, b.ContainerID)
	}
	equal(t, "its expiry", expiry(first), expiry(original))

	e.Sh(first.ID, `echo fork >>README; echo fork >>~/note`)
	equal(t, "the original", e.Sh(original.ID, "cat README ~/note"), "hello\nedit\nhome")

	e.Sh(original.ID, "mkdir locked; echo kept >locked/file; chmod 0 locked/file locked")
	e.Must("stop", original.ID)
	second := fork()
	e.Must("destroy", original.ID)
	equal(t, "what its user cannot read",
		e.Sh(second.ID, "stat -c %a locked; chmod -R u+rX locked; cat locked/file ~/note"), "0\nkept\nhome")
}

// This one is a race with the clock, so it is not Quick.
func TestExpiry(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	repo := e.Repo(plainFiles)
	lasting := e.Create(repo)
	e.Sh(lasting.ID, "head -c 3000000 /dev/urandom >~/big")

	// On a busy machine a short ttl can be over before the guest has had its turn.
	var doomed live.Box
	for _, ttl := range []string{"6s", "20s", "90s"} {
		if made := e.Run("create", repo, "--ttl", ttl); made.Code == 0 {
			doomed = live.Decode[live.Box](made)
			if e.Run("exec", doomed.ID, "--", "sh", "-c", `! (: </proc/1/mem) && ! rm /run/sandbox-init/* &&
				for signal in $(seq 64); do kill -$signal 1; done && {
				while :; do kill -STOP 1; pkill -STOP sleep; done >/dev/null 2>&1 & }`).Code == 0 {
				break
			}
		}
		doomed = live.Box{}
	}
	if doomed.ID == "" {
		t.Fatal("the guest can reach the process that keeps the time")
	}
	e.Docker("wait", doomed.ContainerID)
	for _, args := range [][]string{{"exec", doomed.ID, "--", "true"}, {"fork", doomed.ID}} {
		e.Run(args...).Want(1).WantStderr("expired")
	}
	e.Docker("start", doomed.ContainerID)
	e.Docker("wait", doomed.ContainerID)
	e.Must("cp", doomed.ID+":README", e.TempDir())
	e.Setenv("CA_SANDBOX_KEEP_EXPIRED_MS", "1")
	e.Must("prune", "--older-than", "7d", "--dry-run").WantStdout(doomed.VolumeName)
	e.Must("list", "--json").WantStdout(`"state":"expired"`)

	e.Create(repo)
	listing := e.Must("list", "--json", "--size").WantStdout(lasting.ID).Stdout
	// The guest program takes 8 MB too.
	equal(t, "its size is listed", regexp.MustCompile(`"diskBytes":1[0-3]\d{6}\b`).MatchString(listing), true)
	equal(t, "it is still listed", strings.Contains(listing, doomed.ID), false)
}
