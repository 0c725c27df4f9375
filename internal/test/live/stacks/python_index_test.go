//go:build linux

package stacks

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// The real tools, each with the releases that go with it.
const (
	realUv         = "uv==0.13.15"
	realPoetry     = "poetry==2.5.3 poetry-core==2.5.0"
	realPdm        = "pdm[locked]==2.29.3 pdm-backend==2.5.0"
	realPipenv     = "pipenv==2026.14.2"
	realSetuptools = "setuptools==84.2.1 wheel==0.48.0"
	realHatchling  = "hatchling==1.33.0 hatch-vcs==0.5.0 editables==0.6"
	realTox        = "tox==4.71.1 pytest==9.2.0"
	realCompilers  = "meson-python==0.22.1 ninja==1.13.2 patchelf==0.19.3.0 maturin==1.16.0"
)

// downloads holds, for each of those, a function that fetches it once.
var downloads sync.Map

// putRealWheels publishes packages of the public index, which the user's own pip fetches.
func (r *registry) putRealWheels(sets ...string) {
	for _, set := range sets {
		dir := filepath.Join(live.Scratch(r.T), "wheels-"+strings.Fields(set)[0])
		download, _ := downloads.LoadOrStore(set, sync.OnceValues(
			exec.Command("python3", append([]string{"-m", "pip", "download", "-q", "--only-binary=:all:", "-d", dir},
				strings.Fields(set)...)...).CombinedOutput))
		if out, err := download.(func() ([]byte, error))(); err != nil {
			live.Skip(r.T, fmt.Sprintf("pip could not fetch %s: %v\n%s", set, err, out))
		}
		wheels, err := os.ReadDir(dir)
		live.Check(r.T, err)
		files := live.Files{}
		for _, wheel := range wheels {
			name, _, _ := strings.Cut(strings.ToLower(wheel.Name()), "-")
			files[r.prefix+"simple/"+strings.NewReplacer("_", "-", ".", "-").Replace(name)+"/"+wheel.Name()] = live.ReadFile(r.T,
				filepath.Join(dir, wheel.Name()))
		}
		r.server.Put(files)
	}
}

// An index is a registry for Python.
type index struct {
	*registry
	// hashes holds the SHA-256 of each wheel, by "name-version".
	hashes map[string]string
	pages  live.Files
}

// newIndex wants a password, and has the real tools and the packages of putWheels.
func newIndex(t *testing.T, real ...string) *index {
	x := &index{
		registry: newPrivateRegistry(t, "index-password==", "python3"), hashes: map[string]string{}, pages: live.Files{},
	}
	x.Setenv("PIP_INDEX_URL", strings.Replace(x.server.HTTPURL("private/simple/"), "://", "://me:"+x.password+"@", 1))
	for _, tool := range []string{"uv", "poetry", "pipenv"} {
		x.Hide(tool)
	}
	x.putRealWheels(real...)
	for _, p := range [][]string{
		{"inner", "1.0"}, {"inner", "2.0"}, {"outer", "1.0", "inner"}, {"checker", "1.0"}, {"added", "1.0"},
	} {
		x.hashes[p[0]+"-"+p[1]] = x.publish("private/simple", p[0], p[1], p[2:]...)
	}
	return x
}

// publish lists a wheel with its hash, which it returns.
func (x *index) publish(folder, name, version string, requires ...string) string {
	data, file, page := x.wheel(name, version,
		requires...), name+"-"+version+"-py3-none-any.whl", folder+"/"+name+"/index.html"
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(data)))
	x.pages[page] += fmt.Sprintf("<a href=\"%s#sha256=%s\" data-upload-time=\"%s\">%[1]s</a>\n", file, hash,
		publishedAt(version))
	x.server.Put(live.Files{folder + "/" + name + "/" + file: data, page: x.pages[page]})
	return hash
}

// repo commits an archive in which ${inner-1.0} stands for that wheel's hash, and
// ${server} for the server. It asks for the Python that the real wheels were fetched for.
func (x *index) repo(archive string, more ...live.Files) string {
	files := live.Txtar(archive)
	for _, m := range more {
		maps.Copy(files, m)
	}
	for name, content := range files {
		for wheel, hash := range x.hashes {
			content = strings.ReplaceAll(content, "${"+wheel+"}", hash)
		}
		files[name] = strings.ReplaceAll(content, "${server}", "http://"+x.server.Host)
	}
	if files[".python-version"] == "" {
		version, err := exec.Command("python3", "-c", "import sys; print('%d.%d' % sys.version_info[:2])").Output()
		live.Check(x.T, err)
		files[".python-version"] = string(version)
	}
	return x.Repo(files)
}

// wantOffline checks that a command which needs a new package fails, with our hint.
func (x *index) wantOffline(box live.Box, command string) {
	x.T.Helper()
	got := x.Exec(box.ID, "sh", "-c", command)
	if got.ExitCode == 0 || !strings.Contains(got.Stderr, "the box is offline") {
		x.T.Errorf("%s: got %+v", command, got)
	}
}

func (r *registry) putWheels() {
	r.putWheel("inner", "1.0")
	r.putWheel("inner", "2.0")
}
