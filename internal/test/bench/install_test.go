//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// onHost runs a script of ours in dir, with the caller's own registry settings.
func onHost(b *testing.B, dir, script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOFLAGS=-mod=mod")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// compareInstall times a create that misses the cache against install, which gets
// an empty folder with the same files each time. What prepare leaves is among them.
func compareInstall(b *testing.B, files live.Files, prepare, install string) {
	r := newRig(b)
	r.UseRegistries()
	dir := r.Folder(files)
	onHost(b, dir, prepare)
	compare(b, r.timeCreate("create", dir, "--rebuild"), func() time.Duration {
		fresh := r.TempDir()
		live.Check(b, os.CopyFS(fresh, os.DirFS(dir)))
		return timed(func() { onHost(b, fresh, install) })
	})
}

const (
	nodeApp = `{"name":"app","dependencies":{"express":"4.21.2"},"devDependencies":{"jest":"29.7.0","typescript":"5.7.3"}}`
	npmLock = "npm install --package-lock-only --no-audit --ignore-scripts --omit-lockfile-registry-resolved=false"
)

func BenchmarkColdNode(b *testing.B) {
	compareInstall(b, live.Files{"package.json": nodeApp}, npmLock, "npm ci --no-audit --ignore-scripts --cache .cache")
}

// BenchmarkColdAfterAChange times a create after one dependency has changed, against a cold one.
func BenchmarkColdAfterAChange(b *testing.B) {
	r := newRig(b)
	r.UseRegistries()
	dir, round := r.Folder(live.Files{"package.json": nodeApp}), 0
	onHost(b, dir, npmLock)
	r.Must("try", dir, "--", "true")
	compare(b, func() time.Duration {
		round++
		onHost(b, dir, fmt.Sprintf("%s --save-exact lodash@4.17.%d", npmLock, round))
		return r.timeCreate("create", dir)()
	}, r.timeCreate("create", dir, "--rebuild"))
}

func BenchmarkColdPython(b *testing.B) {
	tools := b.TempDir()
	onHost(b, tools, "python3 -m pip install --quiet --only-binary :all: --target . uv==0.9.5")
	uv := fmt.Sprintf("'%s' --native-tls --no-cache", filepath.Join(tools, "bin", "uv"))
	compareInstall(b, live.Files{"requirements.txt": "django==5.1.6\nrequests==2.32.3\npytest==8.3.4\n"},
		":", uv+" venv && "+uv+" pip install --only-binary :all: -r requirements.txt")
}

// heavyRepo has times 300 MB of dependencies, in times 10,000 files.
func (r rig) heavyRepo(times int) string {
	const files, size = 10_000, 30_000
	big, content := live.Files{"package.json": `{"name":"dep","version":"1.0.0"}`}, strings.Repeat("/", size)
	for i := range files * times {
		big[fmt.Sprintf("lib/%d/%d.js", i/20, i)] = content
	}
	server := fixture.Start(r.Env, fixture.Options{})
	server.Put(live.Files{"dep.tgz": fixture.Tarball(r.T, "package/", big)})
	r.Setenv("npm_config_registry", server.HTTPURL("npm"))
	return r.Repo(fixture.NodeApp(server.HTTPURL("dep.tgz")))
}

// BenchmarkHeavy installs each size once, since that takes minutes.
func BenchmarkHeavy(b *testing.B) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprint(300*times, "MB"), func(b *testing.B) {
			r := newRig(b)
			repo := r.heavyRepo(times)
			id := r.Create(repo).ID
			b.Run("create", func(b *testing.B) { compare(b, r.timeCreate("create", repo), r.timeBareBox) })
			b.Run("fork", func(b *testing.B) { compare(b, r.timeCreate("fork", id), r.timeBareBox) })
			b.Run("reset", func(b *testing.B) {
				compare(b, func() time.Duration {
					r.Sh(id, "echo edit >>package.json; rm -r node_modules/dep/lib/1; echo new >~/new")
					return timed(func() { r.Must("reset", id) })
				}, r.timeBareBox)
			})
			b.Run("ten", func(b *testing.B) {
				one := r.diskBytes()
				for range 9 {
					r.Create(repo)
				}
				var ten float64
				for b.Loop() { // which also has this function run only once
					ten = r.diskBytes()
				}
				b.ReportMetric(ten/one, "ratio")
			})
		})
	}
}

// diskBytes is the size of all the boxes' volumes and their shared layers.
func (r rig) diskBytes() (total float64) {
	for _, image := range live.Decode[[]box.CachedImage](r.Must("cache", "--json")) {
		total += float64(image.SharedBytes)
	}
	for _, info := range live.Decode[[]box.Info](r.Must("list", "--size", "--json")) {
		total += float64(*info.DiskBytes)
	}
	return total
}
