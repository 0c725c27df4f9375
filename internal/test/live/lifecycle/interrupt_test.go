package lifecycle

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/fixture/wire"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

var seed = flag.Uint64("seed", 1, "chooses the moments of the interrupts")

// Each moment is a docker call and an offset into it. Later calls wait until
// the signal has landed, so the create cannot finish first on a fast machine.
func TestInterruptAtTwentyMomentsOfACreate(t *testing.T) {
	const moments = 20
	e := newEnv(t)
	server := fixture.Start(e, fixture.Options{})
	repo := e.Repo(fixture.NodeApp(server.PutNodePackage()))
	// A new name misses the cache, so that each create clones, installs and builds.
	create := func() []string {
		return []string{"create", server.PutRepoAt(live.Unique("app")+".git", repo), "--ca-file", server.CAFile}
	}
	var calls [][]string
	for range 2 { // the first may also build the base image
		shim := e.Shim("")
		box := live.Decode[live.Box](e.Must(create()...))
		calls = shim.Calls()
		e.Must("destroy", box.ID)
	}

	random := rand.New(rand.NewPCG(*seed, 0))
	for moment := range moments {
		call := moment * (len(calls) - 1) / (moments - 1)
		offset := time.Duration(random.IntN(120)) * time.Millisecond
		t.Run(fmt.Sprintf("%v after call %d", offset, call), func(t *testing.T) {
			e := e.With(t)
			shim := e.Shim(fmt.Sprintf(`until [ $n -le %d ] || [ -e "$dir/landed" ] || [ ! -d "$dir" ]; do sleep 0.02; done`,
				call))
			p := e.Start(create()...)
			p.Await("the call", func() bool { return len(shim.Calls()) >= max(call, 1) })
			time.Sleep(offset)
			if moment%2 == 0 {
				p.Signal(syscall.SIGINT)
			} else {
				p.SignalGroup(syscall.SIGINT)
			}
			p.AwaitOutput("ca-sandbox: cancelling")
			live.Write(t, shim.Dir, live.Files{"landed": ""})
			equal(t, "stdout", p.Wait().Want(130).Stdout, "")
			e.WantNothingLeft()
			equal(t, "untagged images", e.Docker("images", "-q", "--filter", "dangling=true", "--filter", "label="+e.Label()),
				"")
			if t.Failed() {
				t.Logf("docker calls:\n%s", shim)
			}
		})
	}
}

// startStalled starts a create and returns once the server has its connection.
func startStalled(e *live.Env, server *fixture.Server, source string, flags ...string) *live.Process {
	e.T.Helper()
	before := server.Count(wire.Stall)
	p := e.Start(append([]string{"create", source, "--ca-file", server.CAFile}, flags...)...)
	p.Await("the stall", func() bool { return server.Count(wire.Stall) > before })
	return p
}

func TestAStalledClone(t *testing.T) {
	e := newEnv(t)
	server := fixture.Start(e, fixture.Options{})
	url := server.StallURL("repo.git")

	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		p := startStalled(e, server, url)
		p.Signal(signal)
		equal(t, "stdout", p.Wait().Want(code).Stdout, "")
		e.WantNothingLeft()
	}

	hurried := e.With(t)
	hurried.Setenv("CA_SANDBOX_CLONE_TIMEOUT_MS", "1000")
	hurried.Run("create", url).Want(124)
	e.WantNothingLeft()

	p := startStalled(e, server, url)
	p.Signal(syscall.SIGKILL)
	p.Wait()
	if listed := e.Must("list").Stdout; !strings.Contains(listed, "leaked") {
		t.Errorf("list does not show what the killed create left:\n%s", listed)
	}
	e.Must("prune")
	e.WantNothingLeft()
	equal(t, "the bystander is running", server.Running(), true)
}

func TestAStalledInstall(t *testing.T) {
	e := newEnv(t)
	e.Need("node", "npm")
	server := fixture.Start(e, fixture.Options{})
	p := startStalled(e, server, e.Repo(fixture.NodeApp(server.StallURL("dep.tgz"))),
		"--install-allow", fmt.Sprint(server.Host, ":", wire.StallPort))
	p.Signal(syscall.SIGINT)
	p.Wait().Want(130)
	equal(t, "cached images", len(e.Images()), 0)
}
