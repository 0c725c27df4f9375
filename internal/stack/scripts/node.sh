export CI=true npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
export npm_config_engine_strict=false YARN_IGNORE_PATH=1

# With the headers that come with Node, node-gyp has nothing to download.
node_home=$(dirname "$(dirname "$(readlink -f "$(command -v node)")")")
[ ! -f "$node_home/include/node/node.h" ] || export npm_config_nodedir="$node_home"

# get_manager HOME NAME VERSION PACKAGE puts that manager first on PATH. It uses
# the base's if that is the one wanted, or if the wanted one cannot be fetched
# and the major version is the same.
get_manager() {
	mkdir -p "$1/bin"
	PATH=$1/bin:$PATH
	[ ! -e "$1/bin/$2" ] || return 0
	present=$(command -v "$2" || command -v "${2}pkg" || true)
	have=$(cd / && COREPACK_ENABLE_NETWORK=0 "$present" --version 2>/dev/null || true)
	case $have. in
	"$3".*) ;;
	*)
		# pnpm 12 gets its program from an install script, which npm 12 skips unless told.
		if (cd / && npm_config_allow_scripts=$4 npm install --global --prefix "$1" \
			--fetch-retry-mintimeout=1000 --fetch-retry-maxtimeout=3000 "$4@$3"); then
			hash -r
			return 0
		fi
		[ "${have%%.*}" = "${3%%.*}" ] || return 1
		note "$2 $3 could not be fetched, so $2 $have is used"
		;;
	esac
	mkdir -p "$1/bin"
	ln -s "$present" "$1/bin/$2"
}

# own_yarn HOME RELEASE does the same with the repository's copy of Yarn.
own_yarn() {
	mkdir -p "$1/bin"
	PATH=$1/bin:$PATH
	cp "$2" "$1/yarn.cjs"
	printf '#!/bin/sh\nexec node %s/yarn.cjs "$@"\n' "$1" >"$1/bin/yarn"
	chmod +x "$1/bin/yarn"
}

# Each *_install takes the name of the lockfile, which is empty if there is none.

npm_install() {
	export npm_config_install_links="${npm_config_install_links-false}"
	if [ -n "$1" ]; then
		attempt npm ci --include=dev && return
		if ! failed_with ERESOLVE; then
			failed_with 'EUSAGE|in sync|lockfileVersion|Cannot read propert' || return 1
			stale "$1"
			attempt npm install --include=dev && return
		fi
	else
		attempt npm install --include=dev && return
	fi
	failed_with ERESOLVE || return 1
	note "peer dependencies in $(here package.json) conflict, so npm ran with --legacy-peer-deps"
	npm install --include=dev --legacy-peer-deps
}

pnpm_install() {
	# Early releases of pnpm 12 refuse --prod=false, so take away what it would undo.
	unset NODE_ENV
	export npm_config_production=false
	if [ -n "$1" ]; then
		attempt pnpm install --frozen-lockfile && return
		failed_with 'ERR_PNPM_[A-Z_]*LOCKFILE' || return 1
		stale "$1"
	fi
	pnpm install --no-frozen-lockfile
}

yarn_install() {
	if [ -n "$1" ]; then
		mirror_yarn_lock
		attempt yarn install --production=false --non-interactive --ignore-engines --frozen-lockfile && return
		failed_with 'lockfile needs to be updated' || return 1
		stale "$1"
	fi
	yarn install --production=false --non-interactive --ignore-engines
}

# Yarn 1 fetches from the addresses in its lockfile, whatever the registry is.
mirror_yarn_lock() {
	[ -n "${npm_config_registry-}" ] || return 0
	for tool in npm yarn; do
		(cd / && env -i PATH="$PATH" HOME=/tmp "$tool" config get registry)
	done | node -e '
		const fs = require("fs"), folder = (url) => url.replace(/\/*$/, "/");
		let lock = fs.readFileSync("yarn.lock", "utf8");
		for (const usual of fs.readFileSync(0, "utf8").match(/^https:\S+/gm) || [])
			lock = lock.split(folder(usual)).join(folder(process.env.npm_config_registry));
		fs.writeFileSync("yarn.lock", lock);'
}

berry_install() {
	export YARN_NODE_LINKER=node-modules YARN_ENABLE_TELEMETRY=0 YARN_ENABLE_IMMUTABLE_CACHE=0
	if [ -s yarn.lock ]; then
		attempt yarn install --immutable && return
		failed_with YN0028 || return 1
		stale yarn.lock
	fi
	touch yarn.lock
	YARN_ENABLE_IMMUTABLE_INSTALLS=0 yarn install
	sed -i 's/::__archiveUrl=[^"]*//' yarn.lock
	keep yarn.lock
}

# patch_packages DIR PATCHES runs patch-package, which cannot write in the box.
patch_packages() (
	PATH=$1/node_modules/.bin:$PWD/node_modules/.bin:$PATH
	cd "$1"
	if command -v patch-package >/dev/null; then
		patch-package --patch-dir "$2"
	else
		npx --yes patch-package --patch-dir "$2"
	fi
)
