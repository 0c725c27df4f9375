package builtin_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/stack/builtin"
	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

// In each repository, DEP is the version of a dependency, OWN is its own, and WORD is in a script or a setting.
var editedRepositories = map[string]plantest.Files{
	"npm": {
		"package.json":   `{"version":"OWN","workspaces":["a","b"],"scripts":{"test":"WORD"},"jest":{"x":"WORD"}}`,
		"a/package.json": `{"name":"a","version":"OWN","dependencies":{"b":"^OWN","x":"DEP"}}`,
		"b/package.json": `{"name":"b","version":"OWN","devDependencies":{"y":"DEP"}}`,
		".npmrc":         "loglevel=WORD",
		"package-lock.json": `{"version":"OWN","packages":{"":{"version":"OWN"},"a":{"version":"OWN"},
			"node_modules/a":{"link":true},"node_modules/x":{"version":"DEP"}}}`,
	},
	"an old npm lockfile": {
		"package.json": `{"dependencies":{"x":"*"}}`,
		"package-lock.json": `{"version":"OWN","dependencies":{"x":{"version":"1.0.0",` +
			`"dependencies":{"y":{"version":"DEP"}}}}}`,
	},
	"pnpm": {
		"package.json":        `{"dependencies":{"x":"catalog:","c":"file:c"}}`,
		"c/index.js":          "// DEP",
		"patches/x.patch":     "DEP",
		"pnpm-workspace.yaml": "catalog:\n  x: DEP\nreporter: WORD\n",
		"pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      b:\n" +
			"        specifier: workspace:^OWN\n" +
			"        version: link:b\npackages:\n  '@s/x@DEP':\n    engines: {node: '>=8'}\n",
	},
	"yarn": {
		"package.json": `{"resolutions":{"x":"DEP"},"dependencies":{"x":"*"}}`,
		"yarn.lock":    "# WORD\nx@*:\n  resolved \"x-DEP.tgz\"\n",
	},
	"berry": {
		"package.json": `{"dependencies":{"x":"*"}}`,
		"yarn.lock": "__metadata:\n  version: 8\n\"x@npm:*\":\n  resolution: \"x@npm:DEP\"\n" +
			"\"b@npm:^OWN, b@workspace:b\":\n  resolution: \"b@workspace:b\"\n",
	},
	"bun": {
		"package.json": `{"dependencies":{"x":"*"}}`,
		"bun.lock": "{\n  \"workspaces\": {\"b\": {\n    \"version\": \"OWN\"}},\n  \"packages\": {\n" +
			"    \"x\": [\"x@DEP\", \"\"],\n  }\n}",
	},
	"uv": {
		"pyproject.toml": "[project]\nname='app'\nversion='OWN'\ndependencies=['x==DEP','my_b>=OWN']\n" +
			"scripts={a='WORD:main'}\n" +
			"[tool.uv.workspace]\nmembers=['b']\n[tool.ruff]\nselect=['WORD']\n",
		"b/pyproject.toml": "[project]\nname='my-b'\nversion='OWN'\n[dependency-groups]\ndev=['y==DEP']\n",
		"uv.lock": "version = 1\n[[package]]\nname = \"app\"\nversion = \"OWN\"\nsource = { editable = \".\" }\n" +
			"[[package]]\nname = \"x\"\nversion = \"DEP\"\nsource = { registry = \"r\" }\n",
	},
	"poetry": {
		"pyproject.toml": "[tool.poetry]\nname='app'\nversion='OWN'\n[tool.poetry.group.test.dependencies]\nx='DEP'\n",
		"poetry.lock":    "[[package]]\nname = \"x\"\nversion = \"DEP\"\n[metadata]\ncontent-hash = \"WORD\"\n",
	},
	"pipenv": {
		"Pipfile":      "[packages]\nx='==DEP'\n[scripts]\na='WORD'\n",
		"Pipfile.lock": `{"_meta":"WORD","default":{"x":{"version":"==DEP"}}}`,
	},
	"setuptools": {
		"setup.py":         "from setuptools import setup\nsetup(name='app', version='OWN', install_requires=['x==DEP'])\n",
		"setup.cfg":        "[options.extras_require]\ntest = y==DEP\n[flake8]\nselect = WORD\n",
		"tox.ini":          "[testenv]\ndeps = z==DEP\ncommands = pytest -k WORD\n",
		"requirements.txt": "# WORD\n-r more.txt\nv==DEP\n",
		"more.txt":         "w==DEP # WORD\n",
	},
	"go": {"go.mod": "// WORD\nmodule app\ngo 1.22\nrequire example.com/x vDEP\nretract vOWN\n", "go.sum": "WORD"},
	"cargo": {
		"Cargo.toml": "[package]\nname='app'\nversion='OWN'\n[dependencies]\nb={path='b',version='OWN'}\nx='DEP'\n" +
			"[profile.WORD]\ninherits='dev'\n",
		"b/Cargo.toml": "[package]\nname='b'\nversion='OWN'\n[target.'cfg(unix)'.dev-dependencies]\ny={version='DEP'}\n",
		"Cargo.lock": "[[package]]\nname = \"app\"\nversion = \"OWN\"\n[[package]]\nname = \"x\"\nversion = \"DEP\"\n" +
			"source = \"registry\"\n",
	},
	"maven": {
		"pom.xml": `<project><artifactId>app</artifactId><version>${app.version}</version>
			<modules><module>a</module></modules>
			<properties><app.version>OWN</app.version><x>DEP</x><argLine>WORD</argLine></properties><a>rules.xml</a></project>`,
		"rules.xml": "WORD",
		"a/pom.xml": `<project><parent><artifactId>app</artifactId><version>OWN</version></parent>
			<artifactId>a</artifactId><dependencies>
			<dependency><artifactId>x</artifactId><version>${x}</version></dependency>
			<dependency><artifactId>y</artifactId><version>DEP</version></dependency></dependencies></project>`,
	},
	"gradle": {
		"build.gradle": "version = 'OWN'\ndependencies { implementation 'org.x:x:DEP' }\n" +
			"test { systemProperty 'a', 'WORD' }\n",
		"a/build.gradle.kts":        "plugins { kotlin(\"jvm\") version \"DEP\" }\n",
		"gradle.properties":         "version=OWN\nxVersion=DEP\norg.gradle.jvmargs=WORD\n",
		"gradle/libs.versions.toml": "# WORD\n[versions]\nx='DEP'\n",
	},
	"cmake": {
		"a.c": "", "CMakeLists.txt": "project(WORD VERSION OWN)\nenable_testing()\nFetchContent_Declare(x URL x-DEP.zip)\n",
	},
}

func TestOnlyAChangedDependencyCounts(t *testing.T) {
	for name, files := range editedRepositories {
		t.Run(name, func(t *testing.T) {
			// with has the replacements in one file, or in all.
			with := func(only string, replacements ...string) plantest.Files {
				tree := plantest.Files{}
				for file, content := range files {
					if only == "" || only == file {
						content = strings.NewReplacer(replacements...).Replace(content)
					}
					tree[file] = strings.NewReplacer("DEP", "1.0.0", "OWN", "0.1.0", "WORD", "first").Replace(content)
				}
				return tree
			}
			changed := func(tree plantest.Files) string {
				return strings.Join(builtin.Changed(plantest.Plan(t, with("")).Manifests, plantest.Plan(t, tree).Manifests), " ")
			}
			plantest.WantEqual(t, changed(with("", "OWN", "0.2.0", "WORD", "second")), "")
			for file, content := range files {
				if strings.Contains(content, "DEP") {
					plantest.WantEqual(t, changed(with(file, "DEP", "1.1.0")), file)
				}
			}
		})
	}
}
