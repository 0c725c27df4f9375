// Package faults runs the built binary on a real engine while things go wrong,
// and checks after each run that it told the truth and left nothing.
package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

var (
	runs = flag.Int("runs", 48, "the number of faulted runs")
	only = flag.String("only", "", "a regexp for the `command,fault` pairs to run")
	seed = flag.Uint64("seed", 1, "chooses the runs and their moments")
)

func TestMain(m *testing.M) { live.Main(m, "faults") }

// A world is the sources that all trials share, their base images already made.
type world struct {
	folder, url, caFile string
	host                string // the server's
	dependency          string // the URL of a Node package
	registry            string // npm's, which has that package
	service             string // an image
}

func newWorld(t *testing.T) *world {
	e := live.New(t)
	server := fixture.Start(e, fixture.Options{})
	w := &world{folder: e.Repo(live.Files{"README": "hello\n"}), caFile: server.CAFile,
		dependency: server.PutNodePackage()}
	w.registry = server.HTTPURL("npm") + "/"
	server.Put(live.Files{"npm/dep/index.json": fmt.Sprintf(
		`{"name":"dep","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"dep","version":"1.0.0",`+
			`"dist":{"tarball":%q}}}}`, w.dependency)})
	w.url = server.PutRepo(w.folder)
	w.host, w.service = server.Host, fixture.ServiceImage(e, "cd; echo served >index.html; exec busybox httpd -f -p 8080")
	e.Must("try", w.folder, "--service", w.service, "--", "true")
	for _, source := range []string{w.url, e.Repo(fixture.NodeApp(w.dependency))} {
		e.Must("try", source, "--ca-file", w.caFile, "--", "true")
	}
	e.Must("run", "--require-docker", "--", "true")
	return w
}

// A plan is one faulted run.
type plan struct {
	command *command
	fault   *fault
	call    int           // the docker call that the fault meets, from 1
	offset  time.Duration // how far into that call, for a fault that comes from outside
}

func (p plan) String() string {
	return fmt.Sprintf("%s,%s,call %d", p.command.name, p.fault.name, p.call)
}

func chosen(c *command, f *fault) bool {
	return regexp.MustCompile(*only).MatchString(c.name + "," + f.name)
}

func TestCampaign(t *testing.T) {
	w := newWorld(t)
	calls := make([]int, len(commands))
	sound := t.Run("unfaulted", func(t *testing.T) {
		for i := range commands {
			if !slices.ContainsFunc(faults, func(f fault) bool { return chosen(&commands[i], &f) }) {
				continue
			}
			t.Run(commands[i].name, func(t *testing.T) {
				t.Parallel()
				trial := runTrial(t, w, plan{command: &commands[i], fault: &noFault})
				trial.result.Want(commands[i].success)
				calls[i] = trial.calls
			})
		}
	})
	if !sound {
		t.FailNow()
	}

	random := rand.New(rand.NewPCG(*seed, 0))
	plans := planRound(random, calls)
	if len(plans) == 0 {
		t.Fatalf("no command and fault match %q", *only)
	}
	t.Logf("seed %d: %d runs; one round of every fault at every call is %d", *seed, *runs, len(plans))
	for len(plans) < *runs {
		plans = append(plans, planRound(random, calls)...)
	}
	t.Run("faulted", func(t *testing.T) {
		for _, p := range plans[:*runs] {
			t.Run(p.String(), func(t *testing.T) {
				t.Parallel()
				runTrial(t, w, p)
			})
		}
	})
}

// planRound plans each fault for each command: at every call if the shim
// brings it, and otherwise at one random moment. The faults take turns, so
// that a short run has some of each.
func planRound(random *rand.Rand, calls []int) []plan {
	queues, total := make([][]plan, len(faults)), 0
	for f := range faults {
		var queue []plan
		for c := range commands {
			if !chosen(&commands[c], &faults[f]) {
				continue
			}
			first, last := 1, max(calls[c], 1)
			if faults[f].hook == "" {
				first += random.IntN(last)
				last = first
			}
			for call := first; call <= last; call++ {
				queue = append(queue, plan{&commands[c], &faults[f], call, time.Duration(random.IntN(200)) * time.Millisecond})
			}
		}
		random.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
		queues[f], total = queue, total+len(queue)
	}
	var round []plan
	for turn := 0; len(round) < total; turn++ {
		for _, queue := range queues {
			if turn < len(queue) {
				round = append(round, queue[turn])
			}
		}
	}
	return round
}
