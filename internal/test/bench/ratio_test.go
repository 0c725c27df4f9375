//go:build linux

// Package bench times the built binary against the docker calls that it cannot
// do without, and at ten times the usual size.
package bench

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "bench") }

// A trial does its own set-up and cleanup, and returns the time of the work alone.
type trial func() time.Duration

// compare runs ours and bare in turn, so that both meet the same machine, and
// reports the median of each and of their ratios.
func compare(b *testing.B, ours, bare trial) { compareWithFloor(b, ours, bare, nil) }

// compareWithFloor also runs floor: the docker calls that our guarantees need, and nothing else.
func compareWithFloor(b *testing.B, ours, bare, floor trial) {
	ours() // fills the caches
	var oursMs, bareMs, ratios, overFloor []float64
	for b.Loop() {
		x, y := ours().Seconds()*1000, bare().Seconds()*1000
		oursMs, bareMs, ratios = append(oursMs, x), append(bareMs, y), append(ratios, x/y)
		if floor != nil {
			overFloor = append(overFloor, x/(floor().Seconds()*1000))
		}
	}
	if floor != nil {
		b.ReportMetric(median(overFloor), "over-floor")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(oursMs), "ms")
	b.ReportMetric(median(bareMs), "bare-ms")
	b.ReportMetric(median(ratios), "ratio")
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// A rig has a small repository whose image is cached.
type rig struct {
	*live.Env
	repo, image string
}

func newRig(b *testing.B) rig {
	r := rig{Env: live.New(b)}
	r.repo = r.Repo(live.Files{"README.md": "# A repository\n", "src/main.sh": "echo hello\n"})
	box := r.create(r.repo)
	r.image = box.Image
	r.Must("destroy", box.ID)
	b.Cleanup(func() { r.Must("prune") })
	return r
}

func (r rig) create(args ...string) live.Box {
	return live.Decode[live.Box](r.Must(append([]string{"create"}, args...)...))
}

func (r rig) docker(args ...string) string {
	return strings.TrimSpace(r.Program("docker", args...).Run().Want(0).Stdout)
}

// runArgs are those of a bare `docker run` with a box's hardening.
func (r rig) runArgs(more ...string) []string {
	return append([]string{"run", "--label", r.Label(), "--user", "1000:1000", "--read-only", "--cap-drop", "ALL",
		"--security-opt", "no-new-privileges",
		"--pids-limit", "512", "--memory", "4g", "--cpus", "1", "--network", "none", "--tmpfs", "/tmp", "--entrypoint", ""},
		more...)
}

// bareBox is `docker run -d` with a volume, which is anonymous if it has no name.
func (r rig) bareBox(volume string) string {
	mount := "type=volume,target=/work/repo,volume-label=" + r.Label()
	if volume != "" {
		mount += ",source=" + volume
	}
	return r.docker(r.runArgs("-d", "--mount", mount, r.image, "sleep", "3600")...)
}

func BenchmarkExec(b *testing.B) {
	r := newRig(b)
	box := r.create(r.repo)
	compare(b,
		func() time.Duration { return timed(func() { r.Must("exec", box.ID, "--", "true") }) },
		func() time.Duration { return timed(func() { r.docker("exec", box.ContainerID, "true") }) })
}

func BenchmarkCreateFromFolder(b *testing.B) {
	r := newRig(b)
	compare(b, r.timeCreate("create", r.repo), r.timeBareBox)
}

func BenchmarkCreateFromURL(b *testing.B) {
	r := newRig(b)
	server := fixture.Start(r.Env, fixture.Options{})
	url := server.PutRepo(r.repo)
	compareWithFloor(b, r.timeCreate("create", url, "--ca-file", server.CAFile), r.timeBareBox, func() time.Duration {
		var box string
		volume := live.Unique("bare")
		mount := "type=volume,target=/work/repo,source=" + volume
		gated := func(args ...string) string {
			id := r.docker(append([]string{"create"}, args[1:]...)...)
			r.docker("inspect", id)
			return id
		}
		defer func() {
			r.docker("rm", "-fv", box)
			r.docker("volume", "rm", volume)
		}()
		return timed(func() {
			together(func() { r.docker("info") }, func() { r.docker("volume", "create", "--label", r.Label(), volume) })
			online := r.runArgs("--mount", mount, r.image, "git", "-c", "http.sslVerify=false", "clone", "--depth=1", url,
				"/work/repo")
			online[slices.Index(online, "none")] = r.Getenv("CA_SANDBOX_NETWORK")
			clone := gated(online...)
			r.docker("start", "--attach", clone)
			r.docker("image", "inspect", r.image)
			together(func() { r.docker("rm", "-fv", clone) }, func() {
				box = gated(r.runArgs("--mount", mount, r.image, "sleep", "3600")...)
				r.docker("start", box)
			})
			together(func() { r.docker("volume", "ls") },
				func() { r.docker("exec", "--workdir", "/work/repo", box, "git", "write-tree") })
		})
	})
}

func together(first, second func()) {
	var both sync.WaitGroup
	both.Go(second)
	first()
	both.Wait()
}

// timeCreate times a command that makes a box.
func (r rig) timeCreate(args ...string) trial {
	return func() time.Duration {
		var box live.Box
		defer func() { r.Must("destroy", box.ID) }()
		return timed(func() { box = live.Decode[live.Box](r.Must(args...)) })
	}
}

func (r rig) timeBareBox() time.Duration {
	var id string
	defer func() { r.docker("rm", "-fv", id) }()
	return timed(func() { id = r.bareBox("") })
}

func BenchmarkDestroy(b *testing.B) {
	r := newRig(b)
	list := func() {
		together(func() { r.docker("ps", "--all", "--filter", "label="+r.Label()) },
			func() { r.docker("volume", "ls", "--filter", "label="+r.Label()) })
	}
	compareWithFloor(b, func() time.Duration {
		box := r.create(r.repo)
		return timed(func() { r.Must("destroy", box.ID) })
	}, func() time.Duration {
		id := r.bareBox("")
		return timed(func() { r.docker("rm", "-fv", id) })
	}, func() time.Duration {
		box := r.create(r.repo)
		return timed(func() {
			list()
			r.docker("rm", "-fv", box.ContainerID)
			r.docker("volume", "rm", box.VolumeName)
			list()
		})
	})
}

func BenchmarkPrune24(b *testing.B) {
	const boxes = 24
	r := newRig(b)
	compare(b, func() time.Duration {
		for range boxes {
			r.create(r.repo)
		}
		return timed(func() { r.Must("prune") })
	}, func() time.Duration {
		remove, removeVolumes := []string{"rm", "-f"}, []string{"volume", "rm"}
		for range boxes {
			volume := live.Unique("bare")
			remove, removeVolumes = append(remove, r.bareBox(volume)), append(removeVolumes, volume)
		}
		return timed(func() {
			r.docker(remove...)
			r.docker(removeVolumes...)
		})
	})
}

func BenchmarkSignalToExit(b *testing.B) {
	r := newRig(b)
	box := r.create(r.repo)
	const script = "echo up; sleep 600"
	compare(b, func() time.Duration {
		p := r.Start("exec", box.ID, "--stream", "--", "sh", "-c", script)
		p.AwaitOutput("up")
		return timed(func() {
			p.Signal(os.Interrupt)
			p.Wait().Want(130)
		})
	}, func() time.Duration {
		r.docker("start", box.ContainerID)
		p := r.Program("docker", "exec", box.ContainerID, "sh", "-c", script).Start()
		p.AwaitOutput("up")
		defer p.Wait()
		return timed(func() { r.docker("stop", "-t", "0", box.ContainerID) })
	})
}

func BenchmarkRun(b *testing.B) {
	r := newRig(b)
	compare(b,
		func() time.Duration { return timed(func() { r.Must("run", "--", "true") }) },
		func() time.Duration { return timed(func() { r.docker(r.runArgs("--rm", r.image, "true")...) }) })
}
