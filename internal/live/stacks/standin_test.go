//go:build linux

package stacks

import (
	"testing"

	"github.com/sandbox/sandbox/internal/testkit/live"
)

// Debian has neither pnpm nor a later Yarn. These stand-ins check our side: the
// manager's delivery, its flags, and the move of the layout that it leaves.

const pnpmStandIn = `#!/bin/sh
set -e
[ "$1" = install ] || { echo "pnpm ran $*"; exit; }
[ $# = 2 ] || { echo "unexpected argument in: $*"; exit 2; }
[ "$2" != --frozen-lockfile ] || { echo ERR_PNPM_OUTDATED_LOCKFILE; exit 1; }
store=node_modules/.pnpm
mkdir -p $store/outer@1/node_modules/outer $store/inner@1/node_modules/inner app/node_modules/.bin
echo 'module.exports = require("inner")' >$store/outer@1/node_modules/outer/index.js
echo 'module.exports = "from the store"' >$store/inner@1/node_modules/inner/index.js
ln -s ../../inner@1/node_modules/inner $store/outer@1/node_modules/inner
ln -s ../../$store/outer@1/node_modules/outer app/node_modules/outer
ln -s ../../tool app/node_modules/tool
echo "registries: $npm_config_registry" >node_modules/.modules.yaml
printf '#!/bin/sh\nexec node "$(dirname "$(readlink -f "$0")")/../../../tool/index.js"\n' >app/node_modules/.bin/tool
chmod +x app/node_modules/.bin/tool
`

const berryStandIn = `const fs = require('fs');
if (process.argv[2] === 'install') {
  fs.mkdirSync('node_modules/dep', { recursive: true });
  fs.writeFileSync('node_modules/dep/index.js', 'console.log("linker ' + process.env.YARN_NODE_LINKER + '")');
  fs.writeFileSync('yarn.lock', 'resolution: "dep@npm:1::__archiveUrl=' + process.env.YARN_NPM_REGISTRY_SERVER + '"');
} else console.log('yarn ran with', fs.readFileSync('yarn.lock', 'utf8'));
`

func TestPnpmAndBerryStandIns(t *testing.T) {
	r := newRegistry(t, "node", "npm")
	r.putNode(live.Files{"package.json": `{"name":"pnpm","version":"9.0.99","bin":"cli.sh"}`, "cli.sh": pnpmStandIn})
	box := r.Create(r.Repo(live.Files{
		"package.json": `{"packageManager":"pnpm@9.0.99"}`, "pnpm-workspace.yaml": "packages: [app, tool]", "pnpm-lock.yaml": "",
		"app/package.json": `{"dependencies":{"outer":"1","tool":"workspace:*"}}`, "tool/package.json": `{"name":"tool"}`,
		"tool/index.js":    "console.log('live tool')",
		"web/package.json": `{"dependencies":{"dep":"1"}}`, "web/.yarnrc.yml": "yarnPath: yarn-4.1.0.cjs", "web/yarn-4.1.0.cjs": berryStandIn,
	}))
	r.wantClean(box)
	r.wantNote(box, "pnpm-lock.yaml does not match")
	r.want(box, "cd app; pnpm test; node -p 'require(`outer`)'; node_modules/.bin/tool", "pnpm ran test", "from the store", "live tool")
	r.want(box, "cd web; yarn test; node -r dep -e 0", `yarn ran with resolution: "dep@npm:1"`, "linker node-modules")
}
