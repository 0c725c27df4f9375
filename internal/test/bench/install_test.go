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

// heavyRepo has 300 MB of dependencies, in 10,000 files.
func (r rig) heavyRepo() string {
	const files, size = 10_000, 30_000
	big := live.Files{"package.json": `{"name":"dep","version":"1.0.0"}`}
	for i := range files {
		big[fmt.Sprintf("lib/%d/%d.js", i/20, i)] = strings.Repeat("/", size)
	}
	server := fixture.Start(r.Env, fixture.Options{})
	server.Put(live.Files{"dep.tgz": fixture.Tarball(r.T, "package/", big)})
	r.Setenv("npm_config_registry", server.HTTPURL("npm"))
	return r.Repo(fixture.NodeApp(server.HTTPURL("dep.tgz")))
}

func BenchmarkHeavyCreate(b *testing.B) {
	r := newRig(b)
	compare(b, r.timeCreate("create", r.heavyRepo()), r.timeBareBox)
}

func BenchmarkHeavyFork(b *testing.B) {
	r := newRig(b)
	compare(b, r.timeCreate("fork", r.Create(r.heavyRepo()).ID), r.timeBareBox)
}
