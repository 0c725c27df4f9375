package node_test

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/plantest"
)

func TestNodeManagers(t *testing.T) {
	needs := plantest.Files{"package.json": `{"dependencies":{"a":"1"}}`}
	for want, tree := range map[string]plantest.Files{
		"\nnpm_install npm-shrinkwrap.json": needs.With(plantest.Files{
			"package-lock.json": "", "npm-shrinkwrap.json": "",
		}),
		"yarn 1 yarn\nyarn_install yarn.lock":     needs.With(plantest.Files{"yarn.lock": "", "package-lock.json": ""}),
		"yarn 4 @yarnpkg/cli-dist\nberry_install": needs.With(plantest.Files{"yarn.lock": "__metadata:\n  version: 8\n"}),
		"/work/repo/r/yarn-3.6.1.cjs\nberry_insta": needs.With(plantest.Files{
			".yarnrc.yml": "yarnPath: r/yarn-3.6.1.cjs", "r/yarn-3.6.1.cjs": "",
		}),
		"pnpm 8 pnpm\npnpm_install pnpm-lock.yaml": needs.With(plantest.Files{"pnpm-lock.yaml": "lockfileVersion: '6.0'"}),
		"pnpm 9 pnpm\npnpm_install ''":             needs.With(plantest.Files{"pnpm-workspace.yaml": "packages: [a]"}),
		"bun 1 bun\nbun_install bun.lock":          needs.With(plantest.Files{"bun.lock": ""}),
		"pnpm 10 pnpm\npnpm_install pnpm-lock": needs.With(plantest.Files{
			"pnpm-lock.yaml": "lockfileVersion: '9.0'\npackageExtensionsChecksum: sha256-a",
		}),
		"pnpm 11 pnpm\n": needs.With(plantest.Files{"pnpm-lock.yaml": "lockfileVersion: '9.0'",
			".github/workflows/a.yml": "jobs: {a: {steps: [{uses: pnpm/action-setup@v4, with: {version: 11}}, " +
				"{run: pnpm test}]}}"}),
		"pnpm 10 pnpm\n": needs.With(plantest.Files{"pnpm-workspace.yaml": "onlyBuiltDependencies:\n  - a"}),
		"pnpm 9.1.0 pnpm sha512.0 ": {
			"package.json": `{"packageManager":"pnpm@9.1.0+sha512.0","dependencies":{"a":"1"}}`, "yarn.lock": "",
		},
	} {
		plantest.WantIn(t, plantest.Steps(plantest.Plan(t, tree).Install), want)
	}
}

func TestPnpmWorkspace(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"package.json": `{"scripts":{"prepare":"x","test":"y"},` +
			`"pnpm":{"patchedDependencies":{"a@1":"fixes/a.patch"}}}`,
		"pnpm-workspace.yaml": "packages:\n  - 'pkgs/**' # all\n  - \"!**/test/**\"\n",
		"pkgs/a/package.json": `{"name":"a","scripts":{"prepare":"x"},"dependencies":{"b":"workspace:*",` +
			`"c":"file:../../c","d":"link:../../d"}}`,
		"pkgs/deep/b/package.json": `{"name":"b","bin":"cli.js","scripts":{"install":"x","postinstall":"x"}}`,
		"pkgs/a/test/package.json": "{",
		"c/package.json":           "{}", "c/index.js": "", "d/package.json": "{}", "d/index.js": "",
		"fixes/a.patch": "a\r\n",
	})
	plantest.WantEqual(t, plantest.Inputs(plan),
		"c/index.js c/package.json d/package.json fixes/a.patch package.json pkgs/a/package.json pkgs/deep/b/cli.js "+
			"pkgs/deep/b/package.json pnpm-workspace.yaml")
	plantest.WantEqual(t, plantest.Input(plan, "fixes/a.patch"), "a\r\n")
	plantest.WantEqual(t, strings.Join(strings.Fields(plantest.Input(plan, "package.json")), ""),
		`{"pnpm":{"patchedDependencies":{"a@1":"fixes/a.patch"}}}`)
	var steps []string
	for _, step := range plan.Scripts {
		steps = append(steps, step.Dir+": "+step.Name)
	}
	plantest.WantEqual(t, strings.Join(steps, "; "),
		"pkgs/deep/b: pnpm run install; pkgs/a: pnpm run prepare; .: pnpm run prepare; .: chmod")
}

func TestNamesReachScriptsQuoted(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{"package.json": `{"workspaces":["*"]}`, "$(a) b/package.json": `{"bin":"c"}`})
	plantest.WantIn(t, plantest.Steps(plan.Scripts), `'$(a) b/c'`)
}

func TestFilesThatSettingsNameAreInputs(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"package.json": `{"dependencies":{"a":"1"}}`, ".npmrc": "pnpmfile = hooks/pnpm.cjs\r\ncafile=/etc/passwd\n",
		"hooks/pnpm.cjs": "", "hooks/other.cjs": "",
		".yarnrc.yml": "plugins:\n  - path: tools/a.cjs\n  - ./tools/b\n  - ../c.js", "tools/a.cjs": "", "tools/b.js": "",
	})
	plantest.WantEqual(t, plantest.Inputs(plan), ".npmrc .yarnrc.yml hooks/pnpm.cjs package.json tools/a.cjs tools/b.js")
}

func TestSuites(t *testing.T) {
	scripts := func(text string) plantest.Files { return plantest.Files{"package.json": `{"scripts":{` + text + `}}`} }
	members := plantest.Files{
		"a/package.json": `{"scripts":{"test":"x"}}`, "b/package.json": "{}", "c/package.json": `{"scripts":{"test":"x"}}`,
	}
	builds := plantest.Files{".github/workflows/a.yml": "jobs: {a: {steps: [{run: npm run build}, {run: npm test}]}}"}
	for _, c := range []struct {
		tree plantest.Files
		want string
	}{
		{scripts(`"test":"vitest"`), ".: npm test"},
		{scripts(`"test":"echo \"Error: no test specified\" && exit 1"`), ""},
		{scripts(`"test":"jest --watch","test:ci":"jest"`), ".: npm run test:ci"},
		{scripts(`"test":"npm run unit:dev","unit:dev":"jest --watchAll --watch src"`), ".: jest src"},
		{scripts(`"test":"vitest watch --ui"`), ".: vitest"},
		{scripts(`"test":"mocha -w spec"`), ".: mocha spec"},
		{scripts(`"test":"jest --watchAll=false -w 2"`), ".: npm test"},
		{scripts(`"test":"nodemon -x mocha"`), ""},
		{scripts(`"test":"bun test"`), ".: bun run test"},
		{scripts(`"test":"mocha --ui tdd test/a.js"`), ".: npm test"},
		{scripts(`"test":"ng test --watch false"`), ".: npm test"},
		{scripts(`"test":"eslint . && jest --watch 'a b'"`), ".: eslint . && jest 'a b'"},
		{plantest.Files{"package.json": `{"devDependencies":{"jest":"1"}}`, "a.test.js": ""}, ".: jest"},
		{scripts(`"test":"x","build":"tsc"`).With(builds), "before: npm run build; .: npm test"},
		{scripts(`"test":"x","pretest":"npm run build","build":"tsc"`), ".: npm test"},
		{plantest.Files{
			"package.json": `{"main":"dist/a.js","scripts":{"test":"x","build":"tsc"}}`, "test/a.js": "require('../dist/a')",
		}, ".: npm run build && npm test"},
		{plantest.Files{
			"package.json": `{"main":"dist/a.js","scripts":{"test":"x","build":"tsc"}}`, "test/a.js": "require('../src/a')",
			"src/a.js": "",
		}, ".: npm test"},
		{plantest.Files{
			"package.json":   `{"workspaces":["*"],"scripts":{"test":"x","build":"y"}}`,
			"a/package.json": `{"name":"a","exports":{".":{"import":"./dist/a.js"}}}`,
			"b/package.json": `{"dependencies":{"a":"*"}}`,
		}, ".: npm run build && npm test"},
		{scripts(``).With(plantest.Files{"test/a.mjs": "import 'node:test'"}), ".: node --test"},
		{members.With(plantest.Files{"package.json": `{"workspaces":["*"]}`}), "a: npm test; c: npm test"},
		{members.With(plantest.Files{"package.json": `{"workspaces":["*"],"scripts":{"test":"npm test -ws"}}`}),
			".: npm test"},
		{members.With(plantest.Files{"package.json": `{"workspaces":["*"],"scripts":{"test":"npm test -w a"}}`}),
			".: npm test; a: npm test; c: npm test"},
	} {
		plantest.WantEqual(t, plantest.Suites(plantest.Plan(t, c.tree)), c.want)
	}
}
