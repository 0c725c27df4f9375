package faults

import (
	"slices"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// A guest is a command that misbehaves inside the limits of its box.
type guest struct {
	script string
	flags  []string
	// sound reports whether the result says what happened.
	sound func(live.Exec) bool
}

func timedOut(r live.Exec) bool   { return r.TimedOut && r.ExitCode == 124 }
func overflowed(r live.Exec) bool { return r.Overflowed && r.ExitCode == 1 }

func exits(codes ...int) func(live.Exec) bool {
	return func(r live.Exec) bool {
		return slices.Contains(codes, r.ExitCode) && !r.TimedOut && !r.Aborted && !r.Overflowed && !r.OOMKilled
	}
}

// imitates prints a message of docker's, which must come back as the guest's own.
func imitates(message string, code string) guest {
	return guest{script: "echo '" + message + "' | tee /dev/stderr; exit " + code, sound: func(r live.Exec) bool {
		return r.Stdout == message+"\n" && r.Stderr == message+"\n" && exits(1, 125, 126)(r)
	}}
}

const forkWithoutEnd = `(while :; do sleep 600 & done) 2>/dev/null & exec sleep 600`

var guests = map[string]guest{
	"forks without end":            {forkWithoutEnd, []string{"--timeout", "4s"}, timedOut},
	"forks, and only it is killed": {forkWithoutEnd, []string{"--timeout", "4s", "--on-cancel", "kill"}, timedOut},
	"fills memory":                 {`exec tail /dev/zero`, nil, func(r live.Exec) bool { return r.OOMKilled }},
	"fills /tmp": {`exec cat /dev/zero >/tmp/fill`, nil, func(r live.Exec) bool {
		return exits(1)(r) || r.OOMKilled
	}},
	"floods both streams":        {`yes >&2 & yes`, nil, overflowed},
	"kills every process it can": {`kill -9 -1; kill -9 1; kill 1; exit 7`, nil, exits(guestCode, 137)},
	"freezes every process it can": {`kill -STOP -1; kill -STOP $$`, []string{"--timeout", "4s", "--on-cancel", "kill"},
		timedOut},
	"says the box is stopped": imitates("Error response from daemon: Container 0123 is not running", "1"),
	"says the box is gone":    imitates("Error: No such container: 0123", "1"),
	"says the engine is down": imitates("Cannot connect to the Docker daemon at unix:///none.sock. Is the "+
		"docker daemon running?", "1"),
	"says it could not start": imitates("OCI runtime exec failed: exec failed: unable to start container process",
		"126"),
}

func TestHostileGuests(t *testing.T) {
	for name, g := range guests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := watch(live.New(t))
			folder := e.Repo(live.Files{"work": usersWork})
			id := live.Decode[live.Box](e.Must("create", folder, "--memory", "128m", "--pids", "64", "--cpus", "0.5")).ID
			r := e.Run(slices.Concat([]string{"exec", id}, g.flags,
				[]string{"--", "bash", "-c", "echo ran >>runs; " + g.script})...)
			if result := live.Decode[live.Exec](r); r.Code != result.ExitCode || !g.sound(result) {
				t.Errorf("not what happened: %s", r)
			}
			// A deadline can pass before the guest starts, on a busy engine.
			if after := e.Sh(id, "cat work; cat runs 2>/dev/null || :"); after != usersWork+"ran" && after != usersWork {
				t.Errorf("afterwards the files hold %q", after)
			}
			e.Must("destroy", id)
			e.wantNoTrace()
		})
	}
}
