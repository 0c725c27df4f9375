//go:build linux

package stacks

import (
	"crypto/sha512"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// putReal publishes a package of the public registry, which the user's own npm
// fetches. It returns the tarball.
func (r *registry) putReal(spec string) string {
	pack := exec.CommandContext(r.T.Context(), "npm", "pack", "--prefer-offline", "--loglevel=error", spec)
	pack.Dir = r.TempDir()
	name, err := pack.Output()
	if err != nil {
		live.Skip(r.T, fmt.Sprintf("npm could not fetch %s: %v", spec, err))
	}
	file := filepath.Join(pack.Dir, strings.TrimSpace(string(name)))
	data := live.ReadFile(r.T, file)
	r.putTarball(r.Program("tar", "-xzOf", file, "package/package.json").Run().Want(0).Stdout, data)
	return data
}

const (
	realPnpm = "pnpm@10.20.0"
	realYarn = "yarn@1.22.22"
)

var realBun = []string{
	"bun@1.5.0", "@oven/bun-linux-" + map[string]string{"amd64": "x64", "arm64": "aarch64"}[runtime.GOARCH] + "@1.5.0",
}

// tamper changes one character in each hash of a lockfile.
func tamper(lock string) string {
	return regexp.MustCompile(`(sha512-|checksum: \w+/)[\w+/]`).ReplaceAllStringFunc(lock, func(start string) string {
		if strings.HasSuffix(start, "a") {
			return start[:len(start)-1] + "b"
		}
		return start[:len(start)-1] + "a"
	})
}

// Each manager makes a lockfile, keeps to it, refuses a wrong hash in it, and
// installs again in an offline box.
func TestNodeManagers(t *testing.T) {
	for _, c := range []struct {
		name, fields, lockfile, install, add string
		real                                 []string
		files                                live.Files
	}{
		{name: "npm", lockfile: "package-lock.json", install: "npm ci", add: "npx --yes absent"},
		{
			name: "pnpm", lockfile: "pnpm-lock.yaml", install: "pnpm install", add: "pnpm add -w absent",
			real:   []string{realPnpm},
			fields: `"pnpm":{"packageExtensions":{"esm":{"peerDependenciesMeta":{"a":{"optional":true}}}}},`,
			files: live.Files{
				"pnpm-workspace.yaml": "packages: [tool]\nlinkWorkspacePackages: true\n", ".npmrc": "pnpmfile=hooks/pnpm.cjs\n",
				"hooks/pnpm.cjs": "module.exports = {hooks: {readPackage: (manifest) => manifest}}\n",
			},
		},
		{
			name: "yarn", lockfile: "yarn.lock", install: "yarn install --frozen-lockfile", add: "yarn add -W absent",
			real: []string{realYarn}, fields: `"packageManager":"` + realYarn + `",`,
		},
		{
			name: "yarn 4", lockfile: "yarn.lock", install: "yarn install --immutable", add: "yarn add absent",
			real: []string{"@yarnpkg/cli-dist@4.10.3"},
			files: live.Files{
				".yarnrc.yml":    "plugins: [./hooks/yarn.cjs]\n",
				"hooks/yarn.cjs": "module.exports = {name: 'own', factory: () => ({})}\n",
			},
		},
		{
			name: "bun", lockfile: "bun.lock", install: "bun install --frozen-lockfile", add: "bun add absent",
			real: realBun, files: live.Files{"bunfig.toml": ""},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newPrivateRegistry(t, "s3cr3tT0k3n==", "node", "npm")
			for _, spec := range c.real {
				r.putReal(spec)
			}
			r.putESM("1.0.0")
			files := live.Files{
				"package.json": `{` + c.fields +
					`"name":"app","private":true,"workspaces":["tool"],"scripts":{"test":"tool && node test.mjs && esm"},
					"devDependencies":{"esm":"^1.0.0","tool":"^1.0.0"}}`,
				"test.mjs": esmTest,
				"tool/package.json": "{\n  \"name\": \"tool\",\n  \"version\": \"1.0.0\",\n" +
					"  \"bin\": \"cli.js\"\n}\n", // as Yarn 4 would rewrite it
				"tool/cli.js": "#!/usr/bin/env node\nconsole.log('tool one')\n",
			}
			maps.Copy(files, c.files)
			dir := r.Repo(files)
			lock := r.Sh(r.Create(dir).ID, "cat "+c.lockfile) + "\n"

			r.putESM("1.1.0")
			if c.name == "pnpm" { // only the lockfile now says which pnpm
				files["pnpm-workspace.yaml"] = "packages: [tool]\n"
				files[".npmrc"] += "link-workspace-packages=true\n"
			}
			files[c.lockfile] = lock
			r.Commit(dir, files)
			box := r.Create(dir)
			r.want(box, "sed -i s/one/two/ tool/cli.js; "+c.install+"; rm -rf node_modules .pnp.*; "+c.install)
			r.Must("test", box.ID).WantStdout("tool two", "esm 1.0.0", "esm bin", "passed")
			r.Run("exec", box.ID, "--stream", "--timeout", "60s", "--", "sh", "-c",
				c.add).Want(1).WantStderr("the box is offline", "sandbox add")
			r.Sh(box.ID, "git checkout -q .")
			r.wantClean(box)

			r.putNode(live.Files{
				"package.json": `{"name":"extra","version":"2.0.0"}`, "index.js": "module.exports = 'extra here'",
			})
			r.wantAdd(box, []string{"extra", "--dev"}, "package.json", c.lockfile)
			r.want(box, map[bool]string{true: "yarn "}[c.name == "yarn 4"]+`node -p 'require("extra")'; `+c.install,
				"extra here")
			r.Must("test", box.ID).WantStdout("esm 1.0.0")

			r.Commit(dir, live.Files{c.lockfile: tamper(lock)})
			refusal := r.Run("create", dir).Want(1)
			if !regexp.MustCompile(`(?i)integrity|checksum`).MatchString(refusal.Stderr) {
				t.Errorf("a wrong hash is refused for another reason: %s", refusal)
			}
		})
	}
}

func TestPinnedManagerAndStaleLockfile(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	sum := fmt.Sprintf("%x", sha512.Sum512([]byte(r.putReal(realYarn))))
	files := r.workspace()
	old := r.putESM("1.0.0")
	r.putESM("1.1.0")
	pinned := func(hash string) string {
		return strings.Replace(files["package.json"], `"private":true`,
			`"private":true,"packageManager":"`+realYarn+`+sha512.`+hash+`","dependencies":{"copied":"file:libs/copied"}`, 1)
	}
	right, wrong := pinned(sum), pinned(strings.Repeat("0", len(sum)))
	maps.Copy(files, live.Files{
		"package.json": right, "yarn.lock": "# yarn lockfile v1\n\nesm@1:\n  version \"1.0.0\"\n  resolved \"" + old + "\"\n",
		"libs/copied/package.json": `{"name":"copied","version":"1.0.0"}`,
		"libs/copied/index.js":     "module.exports = 'a copy'",
	})
	dir := r.Repo(files)
	box := r.Create(dir)
	r.wantNote(box, "yarn.lock does not match")
	r.want(box, editSibling+"yarn workspace app test; node -p 'require(`copied`)'", "bin tool two", "first patch",
		"a copy")

	r.Commit(dir, live.Files{"package.json": wrong})
	r.Run("create", dir).Want(1).WantStderr("does not have the hash that packageManager gives")
}

func TestManagersInstallThroughTheAllowlistBehindACA(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putReal(realPnpm)
	r.putESM("1.0.0")
	r.Setenv("npm_config_registry", r.server.URL("npm")+"/")
	box := r.Create(r.Repo(live.Files{"package.json": `{"packageManager":"` + realPnpm + `"}`}), "--ca-file",
		r.server.CAFile,
		"--net", "allowlist", "--experimental", "--allow", r.server.Host, "--allow", r.server.IP)
	r.want(box, "pnpm add esm; pnpm exec esm; cd /tmp; npm install esm; npx esm", "esm bin")
}
