package lifecycle

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// trickle writes at most 400 MB to its stdout, slowly enough for a busy machine.
const trickle = `for i in $(seq 200); do head -c 2000000 /dev/zero; sleep 0.05; done`

func TestTheDiskLimitEndsACommandAndKeepsItsFiles(t *testing.T) {
	for name, script := range map[string]string{
		"one file":            trickle + " >big",
		"in a shut folder":    "mkdir ~/shut; exec >~/shut/big; chmod 0 ~/shut; " + trickle,
		"a deleted file":      "exec >big; rm big; " + trickle,
		"after a kill of all": trickle + " >big",
		"many files":          trickle + " | split -b 50000 -a 4",
	} {
		t.Run(name, func(t *testing.T) {
			e, box := newBox(t, "--disk", "30m", "--ttl", "1h")
			if name == "after a kill of all" { // a command that kills its parent is ended for that
				e.Run("exec", box.ID, "--", "sh", "-c", "kill -STOP 1; pkill -9 -f sandbox-ini[t]; sleep 600").Want(137)
			}
			e.Run("exec", box.ID, "--env", "SCRIPT="+script, "--", "sh", "-c", `eval "$SCRIPT"`).Want(137).
				WantStdout(`"diskExceeded":true`, "the disk limit ended the command")
			used, _ := strconv.Atoi(e.Sh(box.ID, "chmod -R u+rx ~; du -smc . ~ | tail -n 1 | cut -f 1"))
			if used > 200 || used < 30 && name != "a deleted file" {
				t.Errorf("the box holds %d MiB", used)
			}
		})
	}
}

func TestABoxPastItsDiskLimitCanBeMended(t *testing.T) {
	e, box := newBox(t, "--disk", "30m")
	e.Must("exec", box.ID, "--detach", "--", "sh", "-c", "sleep 600; :", "other-work")
	job := live.Decode[struct{ Job string }](e.Must("exec", box.ID, "--detach", "--", "sh", "-c", trickle+" >big")).Job
	e.Must("logs", box.ID, job, "--follow").WantStdout("the disk limit ended the job")
	e.Must("jobs", box.ID, "--json").WantStdout(`"exitCode":137`, `"diskExceeded":true`)
	equal(t, "the other job runs", strings.Contains(processes(e, box), "other-work"), true)

	e.Must("stop", box.ID)
	e.Must("cp", box.ID+":big", e.TempDir())
	p := e.Command("shell", box.ID)
	converse(t, p, p.StartOnTerminal(), trickle+" >more\n", "the disk limit ended the command")
	p.Wait().Want(137)

	e.Sh(box.ID, "rm big more; head -c 20000000 /dev/zero >fits; sleep 1")
}

func TestWorkOfOursNamesTheDiskLimit(t *testing.T) {
	e, box := newBox(t, "--disk", "30m")
	e.Program("sh", "-c", trickle+` | "$0" put "$1" - big`, live.Binary(t, "sandbox"), box.ID).Run().Want(1).
		WantStderr("past its disk limit", "--disk")
	repo := e.Repo(live.Files{"Makefile": "test:\n\tsh fill.sh\n", "fill.sh": trickle + " >big"})
	if result := e.Run("test", repo, "--disk", "30m").WantStdout("pass a higher --disk"); result.Code == 0 {
		t.Errorf("it passed: %s", result)
	}
}

func TestTheDiskLimitEndsASetupCommand(t *testing.T) {
	e := newEnv(t)
	e.Run("create", e.Repo(plainFiles), "--disk", "30m", "--net", "clone-then-cut", "--setup", trickle+" >big").
		Want(1).WantStderr("the disk limit of 30 MiB ended it")
}
