//go:build linux

package stacks

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/testkit/fixture"
	"github.com/sandbox/sandbox/internal/testkit/live"
)

// putESM publishes "esm", an ES module with a bin and an install script.
func (r *registry) putESM(version string) string {
	return r.putNode(live.Files{
		"package.json": `{"name":"esm","version":"` + version + `","type":"module","main":"index.js","bin":{"esm":"cli.js"},"scripts":{"postinstall":"echo built >built"}}`,
		"index.js":     `export default "esm ` + version + `";` + "\n",
		"cli.js":       "#!/usr/bin/env node\nconsole.log('esm bin')\n",
	})
}

const esmTest = "import esm from 'esm'; console.log(esm)\n"

func TestNpmWithoutLockfile(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putESM("1.0.0")
	dir := r.Repo(live.Files{
		"package.json": "\ufeff" + `{"name":"app",` + "\r\n" + `"scripts":{"test":"node test.mjs && esm","postinstall":"node setup.js"},
			"dependencies":{"linked":"file:libs/linked","packed":"file:packed.tgz"},"devDependencies":{"esm":"^1"}}`,
		".npmrc": "omit=dev\r\n", ".nvmrc": "lts/*\r\n", ".gitignore": "made\n",
		"setup.js":                          "require('fs').writeFileSync('made', require('linked'))",
		"libs/linked/package.json":          `{"name":"linked","version":"1.0.0"}`,
		"libs/linked/index.js":              "module.exports = 'from linked'",
		"packed.tgz":                        fixture.Tarball(r.T, "package/", live.Files{"package.json": `{"name":"packed","version":"1.0.0"}`, "index.js": "module.exports = 'from packed'"}),
		"test.mjs":                          esmTest,
		"test/fixtures/broken/package.json": "{",
	})
	box := r.Create(dir)
	r.wantClean(box)
	r.want(box, "npm test; cat made node_modules/esm/built; mkdir node_modules/.cache; cd /tmp; node -p 'require(`packed`)'; esm",
		"esm 1.0.0", "esm bin", "from linked", "built", "from packed")
}

func TestCopiedModules(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putNode(live.Files{
		"package.json": `{"name":"prisma","version":"1.0.0","bin":"cli.js"}`,
		"cli.js":       "#!/usr/bin/env node\nrequire('fs').writeFileSync(__dirname + '/index.js', 'console.log(`generated in`, __dirname)')\n",
	})
	box := r.Create(r.Repo(live.Files{"package.json": `{"scripts":{"postinstall":"prisma generate"},"devDependencies":{"prisma":"1"}}`}))
	r.wantClean(box)
	r.want(box, "node -r prisma -e 0", "generated in /work/repo/node_modules/prisma")
}

func TestNpmLockfile(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putESM("1.0.0")
	r.putESM("1.1.0")
	manifest := `{"name":"app","scripts":{"test":"node test.mjs"},"devDependencies":{"esm":"%s"}}`
	dir := r.Repo(live.Files{
		"package.json": fmt.Sprintf(manifest, "^1.0.0"), "test.mjs": esmTest,
		"package-lock.json": `{"name":"app","lockfileVersion":3,"packages":{"":{"name":"app","devDependencies":{"esm":"^1.0.0"}},"node_modules/esm":{"version":"1.0.0","dev":true}}}`,
	})
	r.want(r.Create(dir), "npm test", "esm 1.0.0")

	r.Commit(dir, live.Files{"package.json": fmt.Sprintf(manifest, "^1.1.0")})
	stale := r.Create(dir)
	r.wantNote(stale, "package-lock.json does not match")
	r.want(stale, "npm test", "esm 1.1.0")

	r.Commit(dir, live.Files{"package.json": fmt.Sprintf(manifest, "^9.0.0")})
	r.Run("create", dir).Want(1).WantStderr("esm@^9.0.0")
	r.Commit(dir, live.Files{"package.json": "{\n\"name\": }"})
	r.Run("create", dir).Want(1).WantStderr("package.json: line 2")
}

// workspace has a package that runs a sibling's bin, and a patched dependency.
func (r *registry) workspace() live.Files {
	r.putESM("1.0.0")
	r.putNode(live.Files{
		"package.json": `{"name":"patch-package","version":"8.0.0","bin":"cli.sh"}`,
		"cli.sh":       "#!/bin/sh\nexec git apply \"$2\"/*.patch\n",
	})
	return live.Files{
		"package.json":               `{"name":"root","private":true,"workspaces":["packages/*"],"scripts":{"postinstall":"patch-package"},"devDependencies":{"patch-package":"8"}}`,
		"packages/app/package.json":  `{"name":"app","version":"1.0.0","scripts":{"test":"tool && node test.mjs"},"dependencies":{"@x/tool":"1.0.0","esm":"1"}}`,
		"packages/app/test.mjs":      "import tool from '@x/tool'; console.log(tool)\n" + esmTest,
		"packages/tool/package.json": `{"name":"@x/tool","version":"1.0.0","bin":{"tool":"cli.js"}}`,
		"packages/tool/cli.js":       "console.log('bin', require('./index.js'))\n",
		"packages/tool/index.js":     "module.exports = 'tool one'\n",
		"patches/esm+1.0.0.patch":    patch("first"),
	}
}

func patch(word string) string {
	return "--- a/node_modules/esm/index.js\n+++ b/node_modules/esm/index.js\n@@ -1 +1 @@\n-export default \"esm 1.0.0\";\n+export default \"" + word + " patch\";\n"
}

const editSibling = "sed -i s/one/two/ packages/tool/index.js; "

func TestNpmWorkspace(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	dir := r.Repo(r.workspace())
	box := r.Create(dir)
	r.wantClean(box)
	r.want(box, "npm test -w app", "bin tool one", "\ntool one", "first patch")
	r.want(box, editSibling+"npm test -w app", "bin tool two", "\ntool two")

	r.Commit(dir, live.Files{"patches/esm+1.0.0.patch": patch("second")})
	r.want(r.Create(dir), "npm test -w app", "second patch")
}

// putYarn publishes Debian's Yarn 1 as the package "yarn", with the modules that it loads.
func (r *registry) putYarn(version string) {
	const debian = "/usr/share/nodejs"
	r.Need("yarnpkg")
	files := live.Files{
		"package.json": `{"name":"yarn","version":"` + version + `","bin":"cli.js"}`,
		"cli.js":       "#!/usr/bin/env node\nrequire('./bundle/node_modules/yarn/bin/yarn.js')\n",
	}
	required := regexp.MustCompile(`require\w*\(["']((?:@[\w.-]+/)?\w[\w.-]*)`)
	for modules := []string{"yarn"}; len(modules) > 0; modules = modules[1:] {
		dir, as := filepath.Join(debian, modules[0]), "bundle/node_modules/"+modules[0]+"/"
		if _, done := files[as+"package.json"]; done {
			continue
		}
		// One of Node's own modules has no folder, and adds nothing.
		_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
			if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil && files[as+name] == "" && strings.Contains(filepath.Ext(name), "js") {
				files[as+name] = string(data)
				for _, m := range required.FindAllSubmatch(data, -1) {
					modules = append(modules, string(m[1]))
				}
			}
			return nil
		})
	}
	r.putNode(files)
}

func TestYarn(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putYarn("1.22.19")
	files := r.workspace()
	old := r.putESM("1.0.0")
	r.putESM("1.1.0")
	lock := "# yarn lockfile v1\n\nesm@1:\n  version \"1.0.0\"\n  resolved \"" + old + "\"\n"

	// Only a yarn.lock says which manager to use.
	box := r.Create(r.Repo(live.Files{
		"package.json": `{"scripts":{"test":"node test.mjs && esm"},"devDependencies":{"esm":"1"}}`, "yarn.lock": lock, "test.mjs": esmTest,
	}))
	r.wantClean(box)
	r.want(box, "yarn test", "esm 1.0.0", "esm bin")

	// A pin, a workspace, a copied folder, and a lockfile that lacks some of it.
	maps.Copy(files, live.Files{
		"package.json": strings.Replace(files["package.json"], `"private":true`, `"private":true,"packageManager":"yarn@1.22.19+sha512.00","dependencies":{"copied":"file:libs/copied"}`, 1),
		"yarn.lock":    lock, "libs/copied/package.json": `{"name":"copied","version":"1.0.0"}`, "libs/copied/index.js": "module.exports = 'a copy'",
	})
	box = r.Create(r.Repo(files))
	r.wantNote(box, "yarn.lock does not match")
	r.want(box, editSibling+"yarn workspace app test; node -p 'require(`copied`)'", "bin tool two", "first patch", "a copy")
}
