//go:build linux

package stacks

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/fixture/wire"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

type installReport struct{ InstallScripts, BlockedScripts, NotObserved []string }

func reportOf(e *live.Env, box live.Box) installReport {
	e.T.Helper()
	return live.Decode[installReport](e.Must("report", box.ID, "--json"))
}

func (r *registry) putScripted(name, script string) {
	r.putNode(live.Files{
		"package.json": `{"name":"` + name + `","version":"1.0.0","scripts":{"postinstall":"sh install.sh"}}`,
		"install.sh":   script,
	})
}

func TestAFailedInstallGivesItsCauseAndItsWholeLog(t *testing.T) {
	const password = "s3cr3tT0k3n"
	r := newPrivateRegistry(t, password, "node", "npm", "python3", "go", "cargo")
	r.putScripted("broken", "echo 'a.c:1:10: fatal error: b.h: No such file'; seq 100; echo "+password+"; exit 1")
	r.putWheel("plain", "1.0")
	r.putCrate("plain", "1.0.0")
	const version = "hint: the registry has no such"
	var logs []string
	for _, c := range []struct{ file, text, cause, hint string }{
		{"package.json", `{"dependencies":{"broken":"1"}}`, "fatal error: b.h", "hint: a package's own build"},
		{"package.json", `{"dependencies":{"broken":"9"}}`, "broken@9", version},
		{"requirements.txt", "plain==9", "plain==9", version},
		{"go.mod", "module app\n\ngo 1.21\n\nrequire a.test/plain v1.9.0\n", "plain@v1.9.0", version},
		{"Cargo.toml", "[package]\nname = \"app\"\nversion = \"1.0.0\"\n[dependencies]\nplain = \"9\"\n", "plain", version},
	} {
		files := live.Files{c.file: c.text}
		files[map[bool]string{true: "src/lib.rs", false: "README"}[c.file == "Cargo.toml"]] = ""
		failed := r.Run("create", r.Folder(files)).Want(1).WantStderr(c.hint)
		first, _, _ := strings.Cut(failed.Stderr, "\n")
		file := regexp.MustCompile(`(?m)^the whole log is in (.*)$`).FindStringSubmatch(failed.Stderr)
		if !strings.Contains(first, c.cause) || file == nil ||
			regexp.MustCompile(`hint:.*(mirror|--install-)`).MatchString(failed.Stderr) {
			t.Fatalf("want the cause %q, the log and no blame: %s", c.cause, failed)
		}
		if log := live.ReadFile(t, file[1]); !strings.Contains(log, c.cause) || strings.Contains(log, password) {
			t.Errorf("the log is:\n%s", log)
		}
		logs = append(logs, file[1])
	}
	r.Must("prune")
	for _, file := range logs {
		if _, err := os.Stat(file); err == nil {
			t.Errorf("prune left %s", file)
		}
	}
}

func TestAnInstallScriptFindsNoLogin(t *testing.T) {
	const password = "s3cr3tT0k3n"
	r := newPrivateRegistry(t, password, "node", "npm", "python3", "go")
	r.putScripted("nosy",
		`{ env; npm config list; cat ~/.npmrc ~/.netrc /tmp/login* /proc/[0-9]*/environ; } >seen 2>&1; true`)
	r.server.Put(live.Files{"private/simple/plain/plain-1.0-py3-none-any.whl": r.wheel("plain", "1.0")})
	secure := func(path string) string {
		return strings.Replace(r.server.URL("private/"+path), "://", "://me:"+password+"@", 1)
	}
	r.Setenv("PIP_INDEX_URL", secure("simple/"))
	r.Unsetenv("PIP_TRUSTED_HOST")
	dir := r.Repo(live.Files{"package.json": `{"dependencies":{"nosy":"1"}}`, "requirements.txt": "plain\n"})
	untrusting := r.With(t)
	untrusting.Setenv("GOPROXY", secure("go"))
	module := r.Folder(live.Files{"go.mod": "module app\n\ngo 1.21\n\nrequire a.test/plain v1.0.0\n"})
	untrusting.Run("create", module).Want(1).WantStderr("certificate", "--ca-file")

	box := r.Create(dir, "--ca-file", r.server.CAFile)
	r.want(box, "cat node_modules/nosy/seen; plain", "npm_config_registry=", "plain 1.0")
	r.wantClean(box)
	if slices.ContainsFunc(r.server.Requests(), func(asked wire.Request) bool { return asked.Status == 401 }) {
		t.Errorf("a request went without the login: %+v", r.server.Requests())
	}
}

const projectToken = "pr0jectT0k3n"

// newProjectRegistry has a mirror that wants no login, and beside it a private package that looks for one.
func newProjectRegistry(t *testing.T, real ...string) *registry {
	r := newPrivateRegistry(t, projectToken, "node", "npm")
	r.putScripted("@team/nosy", `{ env; cd /work/repo; cat .npmrc .yarnrc.yml bunfig.toml; } >/tmp/seen 2>&1
		cp /tmp/seen "$HOME/seen"`)
	r.prefix = ""
	for _, spec := range real {
		r.putReal(spec)
	}
	r.Setenv("npm_config_registry", r.server.HTTPURL("npm")+"/")
	return r
}

// wantNoProjectToken looks in the image, and at what a script saw.
func (r *registry) wantNoProjectToken(box live.Box) {
	r.T.Helper()
	r.want(box, "echo found in: $(grep -rlsF "+projectToken+" /deps /opt/sandbox ~/seen) nothing", "in: nothing")
}

func TestAnInstallScriptFindsNoLoginOfTheProjects(t *testing.T) {
	const npmrc = "@team:registry=http:PLACE\nPLACE:always-auth=true\nPLACE:"
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	for _, c := range []struct {
		name, fields, file, text string
		real                     []string
	}{
		{name: "npm", file: ".npmrc", text: npmrc + "_authToken=" + projectToken},
		{name: "npm password", file: ".npmrc", text: npmrc + "username=me\nPLACE:_password=" + encode(projectToken)},
		{
			name: "yarn", file: ".npmrc", text: npmrc + "_auth=" + encode("me:"+projectToken),
			real: []string{realYarn}, fields: `"packageManager":"` + realYarn + `",`,
		},
		{
			name: "yarn 4", file: ".yarnrc.yml", real: []string{"@yarnpkg/cli-dist@4.10.3"},
			text: "npmScopes:\n  team:\n    npmRegistryServer: http:PLACE\n    npmAuthIdent: me:" + projectToken,
		},
		{
			name: "bun", file: "bunfig.toml", real: realBun, fields: `"trustedDependencies":["@team/nosy"],`,
			text: "[install.scopes]\nteam = { url = 'http:PLACE', token = '" + projectToken + "' }",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newProjectRegistry(t, c.real...)
			place := strings.TrimPrefix(r.server.HTTPURL("private/npm"), "http:") + "/"
			box := r.Create(r.Repo(live.Files{
				"package.json": `{` + c.fields + `"dependencies":{"@team/nosy":"1"}}`,
				c.file:         strings.ReplaceAll(c.text, "PLACE", place) + "\n",
			}))
			r.want(box, "cat ~/seen", place)
			encoded := "-e " + encode(projectToken) + " -e " + encode("me:"+projectToken)
			r.want(box, "grep -qF "+encoded+" ~/seen || echo not encoded either", "not encoded either")
			r.wantNoProjectToken(box)
		})
	}
}

func TestAProjectsLoginOpensNoPrivateHost(t *testing.T) {
	r := newProjectRegistry(t)
	r.Unsetenv("npm_config_registry")
	for _, name := range []string{"PIP_INDEX_URL", "GOPROXY", "CARGO_REGISTRIES_CRATES_IO_INDEX"} {
		r.Unsetenv(name)
	}
	secure, plain := r.server.URL("private/npm")+"/", r.server.HTTPURL("private/npm")+"/"
	npmrc := "cafile=ca.pem\nfetch-retries=0\nregistry=" + secure + "\n@other:registry=" + plain + "\n"
	for _, address := range []string{secure, plain} {
		npmrc += address[strings.Index(address, "//"):] + ":_authToken=" + projectToken + "\n"
	}
	dir := r.Repo(live.Files{
		"package.json": `{"dependencies":{"@team/nosy":"1"}}`, ".npmrc": npmrc, "ca.pem": live.ReadFile(t, r.server.CAFile),
	})
	r.Run("create", dir).Want(1).WantStderr("--install-allow")
	if requests := r.server.Requests(); len(requests) > 0 {
		t.Fatalf("the project's settings reached a private host: %+v", requests)
	}
	allow := func(address string) string { return "--install-allow=" + strings.Split(address, "/")[2] }
	box := r.Create(dir, allow(secure), allow(plain))
	r.want(box, "cat ~/seen", "added-by-the-guard")
	r.wantNoProjectToken(box)
}

func TestAnIndexsLoginInRequirementsStaysWithTheGuard(t *testing.T) {
	r := newPrivateRegistry(t, projectToken, "python3")
	r.Unsetenv("npm_config_registry")
	r.Unsetenv("CARGO_REGISTRIES_CRATES_IO_INDEX")
	r.server.Put(live.Files{"private/simple/plain/plain-1.0-py3-none-any.whl": r.wheel("plain", "1.0")})
	index := strings.Replace(r.server.HTTPURL("private/simple"), "://", "://me:"+projectToken+"@", 1)
	box := r.Create(r.Repo(live.Files{"requirements.txt": "--extra-index-url " + index + "/\nplain\n"}))
	r.want(box, "plain", "plain 1.0")
	r.wantNoProjectToken(box)
}

func TestStartTakesNoEditedManifestToAnInstaller(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putESM("1.0.0")
	r.putNode(live.Files{
		"package.json": `{"name":"extra","version":"1.0.0"}`, "index.js": "module.exports = 'extra here'",
	})
	box := r.Create(r.Repo(live.Files{"package.json": `{"dependencies":{"esm":"1"}}`}))
	r.Must("destroy", box.ID, "--keep-volume")
	r.Must("prune", "--images-only")
	if started := r.Must("start", box.ID); strings.Contains(started.Stderr, "no new dependencies") {
		t.Errorf("unchanged manifests were not installed again: %s", started)
	}

	r.Sh(box.ID, `echo '{"dependencies":{"esm":"1","extra":"1"}}' >package.json`)
	r.Must("destroy", box.ID, "--keep-volume")
	asked := len(r.server.Requests())
	r.Must("start", box.ID).WantStderr("no new dependencies", "sandbox sync "+box.ID)
	r.want(box, "esm; cat package.json", "esm bin", "extra")
	r.Run("sync", box.ID).Want(1).WantStderr(`"extra"`, "--yes")
	if requests := r.server.Requests(); len(requests) > asked {
		t.Fatalf("the guest's manifest reached the registry: %+v", requests[asked:])
	}
	r.Must("sync", box.ID, "--yes")
	r.want(box, `node -p 'require("extra")'`, "extra here")
}

func TestTheReportTellsScriptsThatRanFromBlockedOnes(t *testing.T) {
	const only = `"packageManager":"%s","dependencies":{"liked":"1.0.0","other":"1.0.0"}`
	for name, c := range map[string]struct {
		real   []string
		fields string
		files  live.Files
		want   string
	}{
		"npm": {
			fields: `"dependencies":{"other":"1"}`, files: live.Files{".npmrc": "ignore-scripts=true\n"},
			want: "{[] [other@1.0.0] []}",
		},
		"pnpm": {
			real: []string{realPnpm}, fields: fmt.Sprintf(only, realPnpm) + `,"pnpm":{"onlyBuiltDependencies":["liked"]}`,
			want: "{[liked@1.0.0] [other@1.0.0] []}",
		},
		"yarn": {real: []string{realYarn}, fields: fmt.Sprintf(only, realYarn), want: "{[liked@1.0.0 other@1.0.0] [] []}"},
		"yarn 4": {
			real:   []string{"@yarnpkg/cli-dist@4.10.3"},
			fields: fmt.Sprintf(only, "yarn@4.10.3") + `,"dependenciesMeta":{"other":{"built":false}}`,
			want:   "{[liked@1.0.0] [other@1.0.0] []}",
		},
		"bun": {
			real: realBun, fields: fmt.Sprintf(only, realBun[0]) + `,"trustedDependencies":["liked"]`,
			want: "{[liked@1.0.0] [other@1.0.0] []}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPrivateRegistry(t, "s3cr3tT0k3n==", "node", "npm")
			for _, spec := range c.real {
				r.putReal(spec)
			}
			r.putScripted("liked", "true")
			r.putScripted("other", "true")
			dir := r.Folder(live.Files{"package.json": `{"name":"app",` + c.fields + "}"})
			live.Write(t, dir, c.files)
			if got := fmt.Sprint(reportOf(r.Env, r.Create(dir))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestTheReportListsPythonPackagesBuiltFromSource(t *testing.T) {
	t.Run("pip", func(t *testing.T) {
		r := newRegistry(t, "python3")
		const backend = `import shutil
def build_wheel(out, *_, **__):
    return shutil.copy("from_source-1.0-py3-none-any.whl", out).split("/")[-1]
`
		r.putWheel("plain", "1.0")
		r.server.Put(live.Files{"simple/from-source/from_source-1.0.tar.gz": fixture.Tarball(t, "from_source-1.0/",
			live.Files{
				"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
				"backend.py":     backend, "from_source-1.0-py3-none-any.whl": r.wheel("from_source", "1.0"),
			})})
		box := r.Create(r.Folder(live.Files{"requirements.txt": "plain\nfrom-source\n"}))
		if got := fmt.Sprint(reportOf(r.Env, box)); got != "{[from-source@1.0] [] []}" {
			t.Errorf("got %s", got)
		}
	})
	// This release has no wheel.
	for name, files := range map[string]live.Files{
		"uv":         {"requirements.txt": "docopt==0.6.2\n"},
		"pip on 3.6": {"requirements.txt": "docopt==0.6.2\n", ".python-version": "3.6"},
		"poetry": {"pyproject.toml": "[tool.poetry]\npackage-mode = false\n" +
			"[tool.poetry.dependencies]\npython = '^3.9'\ndocopt = '0.6.2'\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := live.New(t)
			e.Need("python3")
			e.UseRegistries()
			old, _ := filepath.Glob(filepath.Join(e.Getenv("PYENV_ROOT"), "versions/3.6.*"))
			if files[".python-version"] != "" && len(old) == 0 {
				live.Skip(t, "pyenv has no Python 3.6")
			}
			if got := fmt.Sprint(reportOf(e, e.Create(e.Folder(files)))); got != "{[docopt@0.6.2] [] []}" {
				t.Errorf("got %s", got)
			}
		})
	}
}
