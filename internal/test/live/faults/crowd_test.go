package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// Twenty commands start in a seeded order. One box is used and cancelled,
// another is used and destroyed, and new ones race for one uncached image.
func TestTwentyAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 1))
	for round := range 1 + *runs/100 {
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) { crowd(watch(live.New(t)), random) })
	}
}

func crowd(e *watched, random *rand.Rand) {
	files := live.Files{"work": usersWork}
	folder, uncached := e.Repo(files), e.Repo(files)
	kept, doomed := live.Decode[live.Box](e.Must("create", folder)).ID, live.Decode[live.Box](e.Must("create", folder)).ID
	lines := slices.Concat(
		slices.Repeat([][]string{{"create", uncached}}, 4),
		slices.Repeat([][]string{{"cancel", kept}}, 3),
		slices.Repeat([][]string{{"destroy", doomed}}, 3),
		[][]string{{"cancel", doomed}})
	for i, id := range []string{kept, kept, kept, kept, kept, kept, doomed, doomed, doomed} {
		lines = append(lines, []string{"exec", id, "--", "sh", "-c",
			fmt.Sprintf("echo %d >>runs; sleep 1; echo ended; exit %d", i, guestCode)})
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })

	var started []*live.Process
	for _, args := range lines {
		started = append(started, e.Start(args...))
		time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond)
	}
	boxes := []string{kept}
	for _, p := range started {
		switch r := p.Wait(); {
		case r.Args[0] == "create":
			boxes = append(boxes, live.Decode[live.Box](r.Want(0)).ID)
		case !toldTheTruth(r, r.Args[1] == doomed):
			e.T.Errorf("unexpected: %s", r)
		}
	}

	if twice := e.Sh(kept, "cat runs 2>/dev/null | sort | uniq -d"); twice != "" {
		e.T.Errorf("these commands ran twice: %s", twice)
	}
	for _, id := range boxes {
		if work := e.Sh(id, "cat work"); work != usersWork {
			e.T.Errorf("%s holds %q", id, work)
		}
		e.Must("destroy", id)
	}
	e.wantNoTrace()
}

// toldTheTruth allows a command to fail only if its box was being destroyed.
func toldTheTruth(r live.Result, doomed bool) bool {
	switch {
	case r.Args[0] == "destroy":
		return r.Code == 0
	case r.Code == 1:
		return doomed && r.Stdout == "" && ownMessage.MatchString(r.Stderr)
	case r.Args[0] == "cancel":
		return r.Code == 0
	}
	exec := live.Decode[live.Exec](r)
	return r.Code == exec.ExitCode && !exec.OOMKilled &&
		(r.Code == guestCode && strings.Contains(exec.Stdout, "ended") || r.Code == 130 && exec.Aborted || r.Code == 137 &&
			doomed)
}
