//go:build linux

package stacks

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

func TestMain(m *testing.M) { live.Main(m, "stacks") }

// A registry is one server that stands in for the user's mirror of every stack.
type registry struct {
	*live.Env
	server *fixture.Server
	// npm holds each package's versions, and crates each crate's index file.
	npm    map[string]map[string]map[string]any
	crates map[string]string
	// prefix is "private/" on a server that wants a password, which is then set.
	prefix, password string
}

func newRegistry(t *testing.T, programs ...string) *registry {
	return newPrivateRegistry(t, "", programs...)
}

// newPrivateRegistry wants a password for npm and Cargo, which their mirrors' addresses hold.
func newPrivateRegistry(t *testing.T, password string, programs ...string) *registry {
	t.Parallel()
	e := live.New(t)
	e.Need(programs...)
	r := &registry{
		Env: e, server: fixture.Start(e, fixture.Options{Token: password}), npm: map[string]map[string]map[string]any{},
		crates: map[string]string{},
	}
	withLogin := func(address string) string { return address }
	if r.password = password; password != "" {
		r.prefix = "private/"
		withLogin = func(address string) string { return strings.Replace(address, "://", "://me:"+password+"@", 1) }
	}
	e.Setenv("npm_config_registry", withLogin(r.server.HTTPURL(r.prefix+"npm"))+"/")
	e.Setenv("PIP_INDEX_URL", r.server.HTTPURL("simple")+"/")
	e.Setenv("PIP_TRUSTED_HOST", r.server.Host)
	e.Setenv("GOPROXY", r.server.HTTPURL("go"))
	e.Setenv("GOSUMDB", "off")
	e.Setenv("CARGO_REGISTRIES_CRATES_IO_INDEX", "sparse+"+withLogin(r.server.HTTPURL(r.prefix+"index"))+"/")
	return r
}

// want runs a script in a box, and checks that it prints each part.
func (r *registry) want(box live.Box, script string, parts ...string) {
	r.T.Helper()
	out := r.Sh(box.ID, "exec 2>&1\n"+script)
	for _, part := range parts {
		if !strings.Contains(out, part) {
			r.T.Errorf("%s\nprinted no %q:\n%s", script, part, out)
		}
	}
}

// wantClean checks that the mirror's password is nowhere in a box, however it is
// spelled, and that laying out the dependencies changed no file.
func (r *registry) wantClean(box live.Box) {
	r.T.Helper()
	if r.password != "" {
		basic := base64.StdEncoding.EncodeToString([]byte("me:" + r.password))
		spellings := fmt.Sprintf("-e %s -e %s", strings.TrimRight(r.password, "="), strings.TrimRight(basic, "="))
		found := r.Sh(box.ID, "grep -rlF "+spellings+" /deps /work $HOME || true; env | grep -F "+spellings+" || true")
		if found != "" {
			r.T.Errorf("the mirror's password is in %s", found)
		}
	}
	if status := r.Sh(box.ID, "git status --porcelain"); status != "" {
		r.T.Errorf("a new box has changes:\n%s", status)
	}
}

// wantAdd adds packages to a box, and checks that its diff then has just those files.
func (r *registry) wantAdd(box live.Box, args []string, files ...string) {
	r.T.Helper()
	added := live.Decode[struct {
		ID           string
		ChangedFiles []string
	}](r.Must(append([]string{"add", box.ID}, args...)...))
	slices.Sort(files)
	slices.Sort(added.ChangedFiles)
	diff := r.Must("diff", box.ID, "--stat").WantStdout(files...).WantStdout(fmt.Sprintf(" %d file", len(files)))
	if added.ID != box.ID || !slices.Equal(added.ChangedFiles, files) {
		r.T.Errorf("add gave %+v, want the files %q\n%s", added, files, diff.Stdout)
	}
}

func (r *registry) wantNote(box live.Box, part string) {
	r.T.Helper()
	if !strings.Contains(strings.Join(box.Notes, "\n"), part) {
		r.T.Errorf("no note with %q in %q", part, box.Notes)
	}
}

func (r *registry) zip(prefix string, files live.Files) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := w.Create(prefix + name)
		live.Check(r.T, err)
		_, err = f.Write([]byte(files[name]))
		live.Check(r.T, err)
	}
	live.Check(r.T, w.Close())
	return out.String()
}

// putNode publishes a package, and returns its tarball's address.
func (r *registry) putNode(files live.Files) string {
	return r.putTarball(files["package.json"], fixture.Tarball(r.T, "package/", files))
}

func (r *registry) putTarball(packageJSON, data string) string {
	var manifest map[string]any
	live.Check(r.T, json.Unmarshal([]byte(packageJSON), &manifest))
	name, version := fmt.Sprint(manifest["name"]), fmt.Sprint(manifest["version"])
	file := r.prefix + "npm/" + name + "/-/" + path.Base(name) + "-" + version + ".tgz"
	sum := sha512.Sum512([]byte(data))
	manifest["dist"] = map[string]string{
		"tarball": r.server.HTTPURL(file), "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
	}
	if r.npm[name] == nil {
		r.npm[name] = map[string]map[string]any{}
	}
	r.npm[name][version] = manifest
	published := map[string]string{}
	for version := range r.npm[name] {
		published[version] = publishedAt(version)
	}
	index, err := json.Marshal(map[string]any{
		"name": name, "time": published, "dist-tags": map[string]string{"latest": version}, "versions": r.npm[name],
	})
	live.Check(r.T, err)
	r.server.Put(live.Files{file: data, r.prefix + "npm/" + name + "/index.json": string(index)})
	return r.server.HTTPURL(file)
}

// publishedAt dates version 1.0 in 2020, and any other in 2023.
func publishedAt(version string) string {
	if strings.HasPrefix(version, "1.0") {
		return "2020-01-01T00:00:00Z"
	}
	return "2023-01-01T00:00:00Z"
}

// putWheel publishes a module that holds its version, with a console script of
// its name that prints it.
func (r *registry) putWheel(name, version string) {
	r.server.Put(live.Files{"simple/" + name + "/" + name + "-" + version + "-py3-none-any.whl": r.wheel(name, version)})
}

func (r *registry) wheel(name, version string, requires ...string) string {
	info := name + "-" + version + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	for _, requirement := range requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	return r.zip("", live.Files{
		name + ".py":              fmt.Sprintf("V = %q\ndef main(): print(%q, V)\n", version, name),
		info + "METADATA":         metadata,
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
		info + "RECORD": name + ".py,,\n" + info + "METADATA,,\n" + info + "WHEEL,,\n" + info +
			"entry_points.txt,,\n" + info + "RECORD,,\n",
	})
}

// putModule publishes v1.0.0 of a Go module, and returns its lines of a go.sum.
func (r *registry) putModule(module, source string) string {
	mod := "module " + module + "\n\ngo 1.21\n"
	files, root, at := live.Files{"go.mod": mod, "code.go": source}, module+"@v1.0.0/", "go/"+module+"/@v/"
	r.server.Put(live.Files{
		at + "list": "v1.0.0\n", at + "v1.0.0.info": `{"Version":"v1.0.0"}`, at + "v1.0.0.mod": mod,
		at + "v1.0.0.zip": r.zip(root, files),
	})
	hash := func(prefix string, files live.Files) string {
		h := sha256.New()
		for _, name := range slices.Sorted(maps.Keys(files)) {
			fmt.Fprintf(h, "%x  %s\n", sha256.Sum256([]byte(files[name])), prefix+name)
		}
		return "h1:" + base64.StdEncoding.EncodeToString(h.Sum(nil))
	}
	return fmt.Sprintf("%s v1.0.0 %s\n%[1]s v1.0.0/go.mod %[3]s\n", module, hash(root, files),
		hash("", live.Files{"go.mod": mod}))
}

// putCrate publishes a crate, of four letters or more, that holds its version. It returns its checksum.
func (r *registry) putCrate(name, version string) string {
	data := fixture.Tarball(r.T, name+"-"+version+"/", live.Files{
		"Cargo.toml": fmt.Sprintf("[package]\nname = %q\nversion = %q\nedition = \"2021\"\n", name, version),
		"src/lib.rs": fmt.Sprintf("pub const V: &str = %q;\n", version),
	})
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(data)))
	r.crates[name] += fmt.Sprintf(`{"name":%q,"vers":%q,"deps":[],"cksum":%q,"features":{},"yanked":false}`+"\n", name,
		version, sum)
	r.server.Put(live.Files{
		r.prefix + "index/config.json": fmt.Sprintf(`{"dl":%q,"auth-required":%t}`,
			r.server.HTTPURL(r.prefix+"crates"), r.password != ""),
		r.prefix + "index/" + name[:2] + "/" + name[2:4] + "/" + name: r.crates[name],
		r.prefix + "crates/" + name + "/" + version + "/download":     data,
	})
	return sum
}
