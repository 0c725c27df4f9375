//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// measure runs sandbox, and reports its time and the peak memory of the largest
// process: ours, or a docker client.
func (r rig) measure(b *testing.B, name string, args ...string) live.Result {
	// A child's peak starts at its parent's, so we shrink, and reset ours.
	debug.FreeOSMemory()
	live.Check(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	p := r.Command(args...)
	var result live.Result
	took := timed(func() { result = p.Run().Want(0) })
	usage, _ := p.Cmd.ProcessState.SysUsage().(*syscall.Rusage)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds(), name+"-s")
	b.ReportMetric(float64(usage.Maxrss)/1024, name+"-MiB")
	return result
}

func BenchmarkScaleOutput(b *testing.B) {
	r := newRig(b)
	box := r.create(r.repo)
	for b.Loop() {
		r.measure(b, "head", "exec", box.ID, "--", "sh", "-c", "yes | head -c 200000000")
		r.measure(b, "tail", "exec", box.ID, "--keep", "tail", "--", "sh", "-c", "yes | head -c 200000000")
	}
}

// sizes runs a benchmark at a usual size, and at ten times that.
func sizes(b *testing.B, usual int, run func(b *testing.B, r rig, size int)) {
	for _, size := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := newRig(b)
			for b.Loop() {
				run(b, r, size)
			}
		})
	}
}

func (r rig) inAndOut(b *testing.B, dir string) {
	r.Commit(dir, nil)
	box := live.Decode[live.Box](r.measure(b, "in", "create", dir))
	r.measure(b, "out", "cp", box.ID+":data", filepath.Join(r.TempDir(), "data"))
	r.Must("destroy", box.ID)
}

func BenchmarkScaleFiles(b *testing.B) {
	sizes(b, 10_000, func(b *testing.B, r rig, files int) {
		dir := r.Repo(live.Files{"README.md": "many\n"})
		for i := range files {
			live.Write(b, dir, live.Files{fmt.Sprintf("data/%d/%d.txt", i/100, i): fmt.Sprintln(i % 100)})
		}
		r.inAndOut(b, dir)
	})
}

func BenchmarkScaleMegabytes(b *testing.B) {
	sizes(b, 100, func(b *testing.B, r rig, megabytes int) {
		dir := r.Repo(live.Files{"data/big": ""})
		live.Check(b, os.Truncate(filepath.Join(dir, "data", "big"), int64(megabytes)*1e6))
		r.inAndOut(b, dir)
	})
}

// BenchmarkScalePackages installs a tree in which each package needs ten more.
func BenchmarkScalePackages(b *testing.B) {
	sizes(b, 500, func(b *testing.B, r rig, packages int) {
		server := fixture.Start(r.Env, fixture.Options{})
		r.Setenv("npm_config_registry", server.HTTPURL("npm"))
		manifest := func(i int) live.Files {
			var needs []string
			for child := 10*i + 1; child <= min(10*i+10, packages); child++ {
				needs = append(needs, fmt.Sprintf(`"p%d":%q`, child, server.HTTPURL(fmt.Sprintf("p%d.tgz", child))))
			}
			return live.Files{"package.json": fmt.Sprintf(`{"name":"p%d","version":"1.0.0","dependencies":{%s}}`, i,
				strings.Join(needs, ","))}
		}
		tarballs := live.Files{}
		for i := 1; i <= packages; i++ {
			tarballs[fmt.Sprintf("p%d.tgz", i)] = fixture.Tarball(b, "package/", manifest(i))
		}
		server.Put(tarballs)
		dir := r.Repo(manifest(0))
		r.measure(b, "miss", "create", dir)
		r.measure(b, "hit", "create", dir)
	})
}

func BenchmarkScaleBoxes(b *testing.B) {
	sizes(b, 10, func(b *testing.B, r rig, boxes int) {
		for range boxes {
			r.create(r.repo)
		}
		r.measure(b, "list", "list")
		r.measure(b, "prune", "prune")
	})
}
