//go:build linux

package stacks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

// putESM publishes "esm", an ES module with a bin and an install script.
func (r *registry) putESM(version string) string {
	return r.putNode(live.Files{
		"package.json": `{"name":"esm","version":"` + version +
			`","type":"module","main":"index.js","bin":{"esm":"cli.js"},"scripts":{"postinstall":"echo built >built"}}`,
		"index.js": `export default "esm ` + version + `";` + "\n",
		"cli.js":   "#!/usr/bin/env node\nconsole.log('esm bin')\n",
	})
}

const esmTest = "import esm from 'esm'; console.log(esm)\n"

func TestNpmWithoutLockfile(t *testing.T) {
	r := newPrivateRegistry(t, "s3cr3tT0k3n==", "node", "npm")
	r.putESM("1.0.0")
	dir := r.Repo(live.Files{
		"package.json": "\ufeff" + `{"name":"app",` + "\r\n" +
			`"scripts":{"test":"node test.mjs && esm","postinstall":"node setup.js"},
			"dependencies":{"linked":"file:libs/linked","packed":"file:packed.tgz"},"devDependencies":{"esm":"^1"}}`,
		".npmrc": "omit=dev\r\ncache=node_modules/.npm\r\n", ".nvmrc": "lts/*\r\n",
		"setup.js":                 "require('fs').writeFileSync('made', require('linked'))",
		"libs/linked/package.json": `{"name":"linked","version":"1.0.0"}`,
		"libs/linked/index.js":     "module.exports = 'from linked'",
		"packed.tgz": fixture.Tarball(r.T, "package/",
			live.Files{"package.json": `{"name":"packed","version":"1.0.0"}`, "index.js": "module.exports = 'from packed'"}),
		"test.mjs":                          esmTest,
		"test/fixtures/broken/package.json": "{",
	})
	box := r.Create(dir)
	r.wantClean(box)
	r.want(box,
		"npm test; cat made node_modules/esm/built; mkdir node_modules/.cache; cd /tmp; node -p 'require(`packed`)'; esm",
		"esm 1.0.0", "esm bin", "from linked", "built", "from packed")
	r.want(box,
		"test ! -L node_modules/esm; echo mine >node_modules/esm/built; cat /deps/node_modules/esm/built; ! touch /deps/a",
		"built", "Read-only")
	r.want(r.Create(dir), "cat node_modules/esm/built", "built")
}

func TestNpmLockfile(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putESM("1.0.0")
	r.putESM("1.1.0")
	manifest := `{"name":"app","scripts":{"test":"node test.mjs"},"devDependencies":{"esm":"%s"}}`
	dir := r.Repo(live.Files{
		"package.json": fmt.Sprintf(manifest, "^1.0.0"), "test.mjs": esmTest,
		"package-lock.json": `{"name":"app","lockfileVersion":3,"packages":{"":{"name":"app",` +
			`"devDependencies":{"esm":"^1.0.0"}},"node_modules/esm":{"version":"1.0.0","dev":true}}}`,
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
		"cli.sh":       "#!/bin/sh\nexec git apply patches/*.patch\n",
	})
	return live.Files{
		"package.json": `{"name":"root","private":true,"workspaces":["packages/*"],` +
			`"scripts":{"postinstall":"patch-package"},"devDependencies":{"patch-package":"8"}}`,
		"packages/app/package.json": `{"name":"app","version":"1.0.0","scripts":{"test":"tool && ` +
			`node test.mjs"},"dependencies":{"@x/tool":"1.0.0","esm":"1"}}`,
		"packages/app/test.mjs":      "import tool from '@x/tool'; console.log(tool)\n" + esmTest,
		"packages/tool/package.json": `{"name":"@x/tool","version":"1.0.0","bin":{"tool":"cli.js"}}`,
		"packages/tool/cli.js":       "#!/usr/bin/env node\nconsole.log('bin', require('./index.js'))\n",
		"packages/tool/index.js":     "module.exports = 'tool one'\n",
		"patches/esm+1.0.0.patch":    patch("first"),
	}
}

func patch(word string) string {
	return "--- a/node_modules/esm/index.js\n+++ b/node_modules/esm/index.js\n@@ -1 +1 @@\n" +
		"-export default \"esm 1.0.0\";\n+export default \"" + word + " patch\";\n"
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

func TestAnOptionalPackageThatFailsIsNotCached(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	native := live.Files{
		"package.json": `{"name":"native","version":"1.0.0","os":["linux"]}`, "index.js": "console.log('native is here')",
	}
	address := r.putNode(native)
	r.putNode(live.Files{"package.json": `{"name":"elsewhere","version":"1.0.0","os":["darwin"]}`})
	r.putNode(live.Files{
		"package.json": `{"name":"tool","version":"1.0.0","optionalDependencies":{"native":"1.0.0","elsewhere":"1.0.0"}}`,
	})
	r.server.Put(live.Files{strings.TrimPrefix(address, r.server.HTTPURL("")): "cut short"})
	dir := r.Repo(live.Files{"package.json": `{"dependencies":{"tool":"1"}}`, ".npmrc": "fetch-retries=0"})
	r.wantNote(r.Create(dir), "not installed: native; this install is not cached")

	r.putNode(native)
	r.want(r.Create(dir), "node -r native -e 0", "native is here")
	r.Must("plan", dir, "--json").WantStdout(`"hit":true`)
}

func TestAddonsBuildOffline(t *testing.T) {
	r := newRegistry(t, "node", "npm", "g++", "make")
	addon := func(name, fields string) live.Files {
		return live.Files{
			"package.json": `{"name":"` + name + `","version":"1.0.0","main":"build/Release/a.node"` + fields + `}`,
			"binding.gyp":  `{"targets":[{"target_name":"a","sources":["a.c"]}]}`,
			"a.c": "#include <node_api.h>\nNAPI_MODULE_INIT() { napi_value v; napi_create_string_utf8(env, \"" + name +
				" built\", NAPI_AUTO_LENGTH, &v); return v; }\n",
		}
	}
	r.putNode(addon("dep", ""))
	box := r.Create(r.Repo(addon("own", `,"dependencies":{"dep":"1"}`)))
	r.want(box, "node -p 'require(`dep`) + require(`./`)'", "dep builtown built")
}

func TestAScriptsEditShowsAndAKeptVolumeAlwaysOpens(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putESM("1.0.0")
	box := r.Create(r.Repo(live.Files{
		"package.json": `{"scripts":{"postinstall":"echo edited >README; echo made >generated"},"dependencies":{"esm":"1"}}`,
		"README":       "as committed\n",
	}))
	if patch := r.Must("diff", box.ID).WantStdout("+edited").Stdout; strings.Contains(patch, "generated") {
		t.Errorf("the diff has a generated file:\n%s", patch)
	}

	r.Sh(box.ID, "echo mine >node_modules/esm/built")
	r.Must("destroy", box.ID, "--keep-volume")
	r.Must("start", box.ID)
	r.want(box, "cat node_modules/esm/built; echo '{' >package.json; echo work >mine", "mine")
	r.Must("destroy", box.ID, "--keep-volume")
	r.Must("start", box.ID).WantStderr("no new dependencies", "package.json: line")
	r.want(box, "cat mine; node --version", "work", "v")
}
