# shellcheck shell=sh disable=SC2154
export CI=true npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
export npm_config_engine_strict=false pnpm_config_pm_on_fail=ignore YARN_IGNORE_PATH=1
# A log repeats npm's settings, so none goes where it would be kept.
export npm_config_cache="$HOME/.npm" npm_config_logs_dir=/tmp/npm-logs

# With the headers that come with Node, node-gyp has nothing to download.
node_home=$(dirname "$(dirname "$(readlink -f "$(command -v node)")")")
[ ! -f "$node_home/include/node/node.h" ] || export npm_config_nodedir="$node_home"

# box_setting LINE adds a line to the .npmrc in each box's home.
box_setting() {
	mkdir -p /deps/home
	grep -qsxF "$1" /deps/home/.npmrc || printf '%s\n' "$1" >>/deps/home/.npmrc
}

# get_manager HOME NAME VERSION PACKAGE [HASH CHECKER] puts that manager first on
# PATH. It uses the base's if that is the one wanted, or if the wanted one cannot
# be fetched and the major version is the same.
get_manager() {
	mkdir -p "$1/bin"
	PATH=$1/bin:$PATH
	[ ! -e "$1/bin/$2" ] || return 0
	present=$(command -v "$2" || command -v "${2}pkg" || true)
	have=$(cd / && COREPACK_ENABLE_NETWORK=0 "$present" --version 2>/dev/null || true)
	case $have. in
	"$3".*) ;;
	*)
		if fetch_manager "$@"; then
			hash -r
			return 0
		fi
		[ "${have%%.*}" = "${3%%.*}" ] && [ ! -e /tmp/wrong-hash ] || return 1
		degraded "$2 $3 could not be fetched, so $2 $have is used"
		;;
	esac
	ln -s "$present" "$1/bin/$2"
}

fetch_manager() (
	# pnpm 12 and Bun get their programs from install scripts, which npm 12 skips unless told.
	export npm_config_cache=/tmp/npm-tools npm_config_allow_scripts="$4"
	export npm_config_fetch_retry_mintimeout=1000 npm_config_fetch_retry_maxtimeout=3000
	cd "$(mktemp -d)" || exit
	if [ $# -gt 4 ]; then
		npm pack --loglevel=error "$4@$3" || exit
		verdict=$(node "$6" "$5" ./*.tgz) || exit
		case $verdict in
		wrong)
			: >/tmp/wrong-hash
			echo "$2 $3 does not have the hash that packageManager gives"
			exit 1
			;;
		unreadable) note "the hash in packageManager is not a whole one, so it was not checked" ;;
		esac
	fi
	npm install --global --prefix "$1" "$4@$3"
)

# own_yarn HOME RELEASE does the same with the repository's copy of Yarn.
own_yarn() {
	mkdir -p "$1/bin"
	PATH=$1/bin:$PATH
	cp "$2" "$1/yarn.cjs"
	printf '#!/bin/sh\nexec node %s/yarn.cjs "$@"\n' "$1" >"$1/bin/yarn"
	chmod +x "$1/bin/yarn"
}

# watch_scripts has the managers run each install script through watch.sh. Bun looks for
# bash on PATH, and Yarn 2 and later name the scripts in their log.
watch_scripts() {
	mkdir -p /tmp/watch
	for name in sh bash; do
		[ ! -e /tmp/watch/$name ] && real=$(command -v $name) || continue
		printf '#!/bin/sh\nshell=%s\n. /work/repo/.sandbox-install/watch.sh\n' "$real" >/tmp/watch/$name
		chmod +x /tmp/watch/$name
	done
	export npm_config_script_shell=/tmp/watch/sh pnpm_config_script_shell=/tmp/watch/sh
}

# lift_npm_refusals [keep] lifts npm 12's refusal of install scripts, git and URLs, unless the
# repository has a policy of its own. The box is what contains them.
lift_npm_refusals() {
	case $(npm --version) in [0-9].* | 1[01].*) return 0 ;; esac
	for setting in allow-git=all allow-remote=all dangerously-allow-all-scripts=true; do
		name=${setting%=*}
		! grep -qs "^ *$name *=" .npmrc || continue
		[ "$name" != dangerously-allow-all-scripts ] || ! grep -qs '"allowScripts"' package.json || continue
		export "npm_config_$(echo "$setting" | tr - _)"
		[ "${1-}" != keep ] || box_setting "$setting"
	done
}

npm_add() {
	lift_npm_refusals
	set -- install --package-lock-only --ignore-scripts "$@"
	npm "$@" || npm "$@" --legacy-peer-deps
}

# Each *_install takes the name of the lockfile, which is empty if there is none.
# It leaves the frozen install only for a failure that costs no other pin.

npm_install() {
	lift_npm_refusals keep
	watch_scripts
	export npm_config_install_links="${npm_config_install_links-false}"
	check_dates
	npm_attempts "$1" && return
	failed_with ERESOLVE || return 1
	note "peer dependencies in $(here package.json) conflict, so npm ran with --legacy-peer-deps"
	box_setting legacy-peer-deps=true
	export npm_config_legacy_peer_deps=true
	npm_attempts "$1"
}

npm_attempts() {
	if [ -n "$1" ]; then
		attempt npm ci --include=dev && return
		! failed_with ERESOLVE || return 1
		if ! node -e 'JSON.parse(require("fs").readFileSync(process.argv[1], "utf8"))' "$1" 2>/dev/null; then
			echo "$(here "$1") is not JSON, and npm would ignore all its pins"
			return 1
		fi
		failed_with 'EUSAGE|in sync|lockfileVersion|Cannot read propert' || return 1
		attempt npm install --include=dev || return 1
		stale "$1"
		return
	elif [ -n "$day" ]; then
		npm_as_of && return
		! failed_with ERESOLVE && ! network_fault /tmp/attempt.log || return 1
		undated "those could not be installed"
		rm -rf node_modules package-lock.json
	fi
	attempt npm install --include=dev
}

# npm_as_of installs as of $day. npm has one day for all packages. So a dependency with no release by
# then is held back until the others are in place, and one further down moves the day on.
npm_as_of() (
	cp package.json /tmp/whole.json
	trap 'cp /tmp/whole.json package.json' EXIT
	before=$day latest=$day may_hold=yes
	for _ in $(seq 100); do
		if npm_config_before=$before attempt npm install --include=dev; then
			! cmp -s package.json /tmp/whole.json || exit 0
			cp /tmp/whole.json package.json
			before=$latest may_hold=
			continue
		fi
		spec=$(sed -nE 's/.*No matching version found for (.+) with a date before.*/\1/p
			s/.*No versions available for ([^ ]+).*/\1/p' /tmp/attempt.log | head -n 1)
		[ -n "$spec" ] && answer=$(node /work/repo/.sandbox-install/earliest.cjs "$spec" $may_hold) || exit 1
		at=${answer% *}
		is_before "$before" "$at" || exit 1
		is_before "$at" "$latest" || latest=$at
		[ "${answer#* }" = held ] || before=$at
		note "$spec had no release by ${day%T*}, so it has its earliest, of ${at%T*}"
	done
	exit 1
)

# check_dates tells of a mirror with no dates, where npm takes the newest versions without a word.
check_dates() {
	[ -n "$day" ] && [ -n "${npm_config_registry-}" ] || return 0
	name=$(node -p 'const p = require("./package.json"); Object.keys({ ...p.dependencies, ...p.devDependencies })[0]')
	! times=$(npm view --json -- "$name" time 2>/dev/null) || echo "$times" | grep -q '"[0-9]' ||
		undated "the registry gives no dates"
}

pnpm_install() {
	watch_scripts
	# pnpm's own shell goes round ours.
	[ "$(pnpm config get shell-emulator)" != true ] || { unwatched && : >/tmp/scripts-unwatched; }
	# Early releases of pnpm 12 refuse --prod=false, so take away what it would undo.
	unset NODE_ENV
	export npm_config_production=false npm_config_manage_package_manager_versions=false
	# On another file system than HOME, pnpm would put its store in the repository.
	store=$HOME/.local/share/pnpm/store
	mkdir -p "$HOME/.config/pnpm"
	printf '%s\n' "store-dir=$store" confirm-modules-purge=false manage-package-manager-versions=false \
		>"$HOME/.config/pnpm/rc"
	printf 'storeDir: %s\n' "$store" >"$HOME/.config/pnpm/config.yaml"
	if [ -s "$1" ]; then
		attempt pnpm install --frozen-lockfile && return
		failed_with 'ERR_PNPM_OUTDATED_LOCKFILE' || return 1
		stale "$1"
	fi
	attempt pnpm install --no-frozen-lockfile
}

yarn_install() {
	watch_scripts
	mkdir -p /deps/tools
	printf -- '--offline true\n' >/deps/tools/yarn-offline
	if [ -n "$1" ]; then
		mirror_yarn_lock
		attempt watched_yarn install --production=false --non-interactive --ignore-engines --frozen-lockfile && return
		failed_with 'lockfile needs to be updated' || return 1
		stale "$1"
	fi
	attempt watched_yarn install --production=false --non-interactive --ignore-engines
}

# Yarn 1 has no setting for the shell of a dependency's script.
watched_yarn() {
	echo 'delete process.env.NODE_OPTIONS;
		const children = require("child_process"), spawn = children.spawn;
		const watched = (how) => (how && how.shell === true ? { ...how, shell: "/tmp/watch/sh" } : how);
		children.spawn = (program, args, how) => spawn(program, args, watched(how));' >/tmp/watch/yarn.cjs
	NODE_OPTIONS='--require /tmp/watch/yarn.cjs' yarn "$@"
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
	export YARN_ENABLE_TELEMETRY=0 YARN_ENABLE_IMMUTABLE_CACHE=0
	if [ -s yarn.lock ]; then
		attempt yarn install --immutable && return
		failed_with YN0028 && ! failed_with YN0018 || return 1
		stale yarn.lock
	fi
	touch yarn.lock
	YARN_ENABLE_IMMUTABLE_INSTALLS=0 yarn install
	[ -z "$1" ] || keep_changed yarn.lock
}

bun_install() (
	watch_scripts
	PATH=/tmp/watch:$PATH
	# Bun gives the login in .npmrc only to a registry that is named there.
	if [ -L "$HOME/.npmrc" ]; then
		printf 'registry=%s\n' "$npm_config_registry" >>"$HOME/.npmrc"
		unset npm_config_registry
	fi
	if [ -n "$1" ]; then
		attempt bun install --frozen-lockfile && return
		failed_with 'lockfile had changes' && ! failed_with '[Ii]gnoring lockfile' || return 1
		stale "$1"
	fi
	attempt bun install
)

# finish CHECKER follows an install.
finish() {
	missing=$(node "$1")
	[ -z "$missing" ] || degraded "these optional packages for this platform were not installed: $missing"
	# The stores are filed under the registry's address, which here has no password.
	[ -z "${npm_config_registry-}" ] || box_setting "registry=$npm_config_registry"
	[ -e /deps/node_modules ] || [ "$PWD" != /work/repo ] || [ ! -d node_modules ] || ln -s repo/node_modules /deps
	# node-gyp's copy of npm's settings
	find . -path '*/node_modules/*/build/config.gypi' -type f -exec rm -f {} +
}
