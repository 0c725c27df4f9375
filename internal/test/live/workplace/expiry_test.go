package workplace

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestAnExpiredBoxKeepsItsWork(t *testing.T) {
	t.Parallel()
	e := live.New(t)
	repo := e.Repo(plainFiles)
	old := e.Create(repo, "--name", "work", "--ttl", "30s", "--net", "allowlist", "--experimental", "--allow", "pkg.test")
	e.Sh(old.ID, "echo edit >>README; echo kept >~/note")
	e.Docker("wait", old.ContainerID)
	volumes := len(e.Volumes())

	e.Run("exec", "work", "--", "true").Want(1).WantStderr("expired", "kept until", "sandbox start "+old.ID)
	e.Must("diff", "work").WantStdout("+edit")
	e.Must("list").WantStdout("expired", "; kept ")
	e.Must("prune", "--older-than", "1s").WantStdout(`"removedVolumes":[]`)

	e.Must("start", "work").WantStdout("had expired, and now stops at")
	equal(t, "files", e.Sh("work", "tail -n 1 README; cat ~/note"), "edit\nkept")
	e.Must("exec", "work", "--", "sh", "-c", "git ls-remote https://other.test/r.git; :").
		WantStdout(`"deniedHosts":["other.test`)
	equal(t, "volumes", len(e.Volumes()), volumes)
	equal(t, "containers", len(e.Containers()), 2)
	infos := live.Decode[[]box.Info](e.Must("list", "--json"))
	equal(t, "state", infos[0].State+" "+infos[0].Name, "running work")
	equal(t, "its proxy runs", strings.Count(e.Docker("ps", "-q", "--filter", "label="+e.Label()), "\n"), 1)
}
