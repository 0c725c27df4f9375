package node_test

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testkit/plantest"
)

func TestNodeManagers(t *testing.T) {
	needs := plantest.Files{"package.json": `{"dependencies":{"a":"1"}}`}
	for want, tree := range map[string]plantest.Files{
		"\nnpm_install npm-shrinkwrap.json":        needs.With(plantest.Files{"package-lock.json": "", "npm-shrinkwrap.json": ""}),
		"yarn 1 yarn\nyarn_install yarn.lock":      needs.With(plantest.Files{"yarn.lock": "", "package-lock.json": ""}),
		"yarn 4 @yarnpkg/cli-dist\nberry_install":  needs.With(plantest.Files{"yarn.lock": "__metadata:\n  version: 8\n"}),
		"/work/repo/r/yarn-3.6.1.cjs\nberry_insta": needs.With(plantest.Files{".yarnrc.yml": "yarnPath: r/yarn-3.6.1.cjs", "r/yarn-3.6.1.cjs": ""}),
		"pnpm 8 pnpm\npnpm_install pnpm-lock.yaml": needs.With(plantest.Files{"pnpm-lock.yaml": "lockfileVersion: '6.0'"}),
		"pnpm 9 pnpm\npnpm_install ''":             needs.With(plantest.Files{"pnpm-workspace.yaml": "packages: [a]"}),
		"pnpm 10 pnpm\n":                           needs.With(plantest.Files{"pnpm-workspace.yaml": "onlyBuiltDependencies:\n  - a"}),
		"pnpm 9.1.0 pnpm\npnpm_install ''":         {"package.json": `{"packageManager":"pnpm@9.1.0+sha512.0","dependencies":{"a":"1"}}`, "yarn.lock": ""},
	} {
		plantest.WantIn(t, plantest.Steps(plantest.Plan(t, tree).Install), want)
	}
}

func TestPnpmWorkspace(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{
		"package.json":             `{"scripts":{"prepare":"x","test":"y"},"pnpm":{"patchedDependencies":{"a@1":"fixes/a.patch"}}}`,
		"pnpm-workspace.yaml":      "packages:\n  - 'pkgs/**' # all\n  - \"!**/test/**\"\n",
		"pkgs/a/package.json":      `{"name":"a","scripts":{"prepare":"x"},"dependencies":{"b":"workspace:*","c":"file:../../c","d":"link:../../d"}}`,
		"pkgs/deep/b/package.json": `{"name":"b","bin":"cli.js","scripts":{"install":"x","postinstall":"x"}}`,
		"pkgs/a/test/package.json": "{",
		"c/package.json":           "{}", "c/index.js": "", "d/package.json": "{}", "d/index.js": "", "fixes/a.patch": "a\r\n",
	})
	plantest.WantEqual(t, plantest.Inputs(plan), "c/index.js c/package.json d/package.json fixes/a.patch package.json pkgs/a/package.json pkgs/deep/b/cli.js pkgs/deep/b/package.json pnpm-workspace.yaml")
	plantest.WantEqual(t, plantest.Input(plan, "fixes/a.patch"), "a\r\n")
	plantest.WantIn(t, plantest.Input(plan, "package.json"), `"scripts":{"test":"y"}`)
	plantest.WantEqual(t, plantest.Steps(plan.Scripts), "pkgs/deep/b: pnpm run install\npkgs/a: pnpm run prepare\n.: pnpm run prepare\n")
}

func TestNamesReachScriptsQuoted(t *testing.T) {
	plan := plantest.Plan(t, plantest.Files{"package.json": `{"workspaces":["*"]}`, "$(a) b/package.json": "{}"})
	plantest.WantIn(t, plantest.Steps(plan.Install), `'$(a) b'`)
}

func TestToolsThatLinksWouldBreakGetCopies(t *testing.T) {
	for dependencies, from := range map[string]string{
		`{"next":"16"}`:               "/deps",
		`{"prisma":"6"}`:              "/deps",
		`{"vitest":"4","jsdom":"26"}`: "/deps",
		`{"vitest":"4"}`:              "/deps/links",
		`{"jest":"30","jsdom":"26"}`:  "/deps/links",
	} {
		plan := plantest.Plan(t, plantest.Files{"package.json": `{"workspaces":["web"]}`, "web/package.json": `{"devDependencies":` + dependencies + `}`})
		plantest.WantIn(t, plantest.Steps(plan.Link), "from="+from+"\n")
	}
}
