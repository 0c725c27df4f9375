# shellcheck shell=sh disable=SC2016,SC2046,SC2086,SC2120,SC2154
# ALL and TESTS are lists of flags: for all that was chosen, and for the tests alone.

# choose COMMAND ALL TESTS falls back on the second list.
choose() {
	$1 $2 && return
	ask_for_older_python
	[ "$2" != "$3" ] && may_do_without && $1 $3 || return 1
	note "some development dependencies in $(here "$lockfile") could not be installed," \
		"so only the groups and extras that are named for tests were"
}

# hashes LOCKFILE prints the name and the hash of each file.
hashes() { sed -nE 's,.*["/]([^"/]+)"\, hash = "([^"]+)".*,\1 \2,p' "$1"; }

versions() { grep -E '^(name|version) = "' "$1" | grep -vxF 'version = "0"'; }

# relock COMMAND... brings the installer's lockfile up to date. That reads the
# hashes from the index again, so it checks them against the old ones.
relock() {
	cp "$lockfile" $TMPDIR/old.lock
	attempt "$@" || return 1
	hashes $TMPDIR/old.lock >$TMPDIR/old.hashes
	hashes "$lockfile" | attempt awk 'FILENAME != "-" { old[$1] = $2; next }
		$1 in old && substr(old[$1], 1, 6) == substr($2, 1, 6) && old[$1] != $2 { print "Hash mismatch for " $1; bad = 1 }
		END { exit bad }' $TMPDIR/old.hashes - || return 1
	[ "$(versions $TMPDIR/old.lock)" = "$(versions "$lockfile")" ] || stale "$lockfile"
}

# uv_install ALL TESTS OWN ELSEWHERE also takes the names of the repository's own
# packages, and of those that the lockfile does not take from the default index.
uv_install() {
	lockfile=uv.lock skipped='' direct=''
	has_uv || { echo "uv is needed, and neither the index nor the base has it" && return 1; }
	for name in $3; do skipped="$skipped --no-install-package $name"; done
	for name in $3 $4; do direct="$direct --no-emit-package $name"; done
	export UV_CACHE_DIR="$HOME/.cache/uv"
	if [ ! -e uv.lock ]; then
		first_lock uv_lock_as_of uv_lock || return 1
	elif ! (unset UV_DEFAULT_INDEX UV_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS &&
		uv lock -q --locked --offline 2>/dev/null) && ! relock uv_lock; then
		may_do_without || return 1
		note "$(here uv.lock) could not be checked against its manifest, and was installed as it is"
	fi
	choose uv_sync "$1" "$2" || return 1
	keep_uv_cache
	[ ! -e $TMPDIR/stand-in ] || rm uv.lock
}

# first_lock DATED COMMAND... makes a lockfile: by the function DATED if there is a day and that works.
first_lock() {
	if [ -n "$day" ]; then
		attempt "$1" && return
		may_do_without || return 1
		undated "${lockfile%.lock} could not resolve those"
	fi
	shift
	attempt "$@"
}

# uv in the box would not accept a lockfile that records a day.
uv_lock_as_of() {
	uv_lock $(date_flags) && sed -i '/^\[options.exclude-newer-package/,/^$/d; /^exclude-newer = /d' uv.lock
}

poetry_lock_as_of() {
	age=$((($(date +%s) - $(date -ud "${day%T*}" +%s)) / 86400 - 1))
	poetry config solver.min-release-age >/dev/null && POETRY_SOLVER_MIN_RELEASE_AGE=$age poetry lock
}

pdm_lock_as_of() { pdm lock $pdm_groups --exclude-newer "$day"; }

# uv_lock FLAG... locks without the source, from which a backend would read the version.
uv_lock() {
	uv lock "$@" 2>$TMPDIR/lock.log && return
	if ! grep -Eq 'Failed to (build|generate package metadata)' $TMPDIR/lock.log; then
		cat $TMPDIR/lock.log
		return 1
	fi
	: >$TMPDIR/stand-in
	find /work/repo -name .venv -prune -o -name pyproject.toml -exec "$python" -Ic '
import pathlib, re, sys
dynamic = re.compile(rb"(?m)^(dynamic *= *\[[^]]*?).version. *,?")
for file in map(pathlib.Path, sys.argv[1:]):
    file.write_bytes(dynamic.sub(b"version = \"0\"\n\\1", file.read_bytes()))' {} +
	uv lock "$@"
}

uv_sync() {
	# uv fetches from the addresses in its lockfile, whatever the index is.
	if [ -n "${UV_DEFAULT_INDEX-}" ] && ! grep -qF "${UV_DEFAULT_INDEX%/}" uv.lock; then
		attempt uv export -q --frozen --all-packages --no-emit-workspace $direct "$@" -o $TMPDIR/locked.txt &&
			attempt uv pip install --no-config --no-deps -r $TMPDIR/locked.txt || return 1
	fi
	attempt uv sync --frozen --all-packages --no-install-workspace $skipped "$@"
}

# keep_uv_cache ends the use of the cache that each box gets.
keep_uv_cache() {
	unset UV_CACHE_DIR
	# The cache and the lockfile name the index, which here has no password.
	if [ -n "${UV_DEFAULT_INDEX-}" ] && grep -qF "${UV_DEFAULT_INDEX%/}" uv.lock; then
		mkdir -p /deps/home/.config/uv
		printf "index-url = '%s'\n" "$UV_DEFAULT_INDEX" >/deps/home/.config/uv/uv.toml
	fi
}

# poetry_install ALL TESTS
poetry_install() {
	lockfile=poetry.lock
	export POETRY_NO_INTERACTION=1 POETRY_KEYRING_ENABLED=false
	poetry_flags=--no-root keep_versions=
	case $(poetry --version) in
	*' 1.'[0-4].*) keep_versions=--no-update ;;
	*' 1.'*) keep_versions=--no-update poetry_flags='--no-root --no-directory' ;;
	*) poetry_flags='--no-root --no-directory' ;;
	esac
	[ -e poetry.lock ] || first_lock poetry_lock_as_of : || return 1
	choose poetry_sync "$1" "$2"
}

poetry_sync() {
	attempt poetry install $poetry_flags "$@" && return
	failed_with 'changed significantly' && relock poetry lock $keep_versions && attempt poetry install $poetry_flags "$@"
}

# pdm_install ALL TESTS installs every group of the lockfile, as PDM does.
pdm_install() {
	lockfile=pdm.lock
	unwatched
	export PDM_NON_INTERACTIVE=1 PDM_LOG_DIR=$TMPDIR/logs
	if [ ! -e pdm.lock ]; then
		pdm_groups=$1
		first_lock pdm_lock_as_of pdm lock $1 || return 1
	elif ! pdm lock --check && ! relock pdm lock --update-reuse; then
		may_do_without || return 1
		note "$(here pdm.lock) does not match its manifest and could not be updated, so it was installed as it is"
	fi
	choose pdm_sync "" "$2"
}

pdm_sync() {
	if ! grep -Eq '^path = ' pdm.lock; then
		attempt pdm sync --no-self "$@"
		return
	fi
	# PDM cannot pass over the repository's own packages, whose source is not here.
	attempt pdm export "$@" -o $TMPDIR/locked.txt &&
		sed -Ei '/\.(whl|zip|gz)/! { /^(-e )?(\.|([^ ]+ @ )?file:)/d; }' $TMPDIR/locked.txt &&
		PROJECT_ROOT=${PWD#/} add_to "$venv" --no-deps -r $TMPDIR/locked.txt
}

pipenv_install() {
	lockfile=Pipfile.lock
	unwatched
	export PIPENV_NOSPIN=1 PIPENV_YES=1
	# Pipenv has its own name for a mirror. It would take pip's for a change to the Pipfile.
	pipenv() { env -u PIP_INDEX_URL pipenv "$@"; }
	fresh=true
	[ ! -e Pipfile.lock ] || pipenv verify || fresh=false
	# Pipenv cannot pass over the repository's own packages, whose source is not here.
	sed -Ei '/\.(whl|zip|gz)"/! { /^[^#]*\{.*(path *= *["'\'']|file *= *["'\''](\.|file:))/d; }' Pipfile
	[ -e Pipfile.lock ] || attempt pipenv lock --dev || return 1
	"$python" -Ic '
import json, os
lock = json.load(open("Pipfile.lock"))
own = [(group, name) for key, group in lock.items() if key != "_meta" for name, entry in group.items()
       if os.path.isdir(entry.get("path") or entry.get("file", "").replace("file:", ""))]
for group, name in own:
    del group[name]
if own:
    json.dump(lock, open("Pipfile.lock", "w"))'
	if ! attempt pipenv sync --dev; then
		# The development packages are one group, so they are tried one by one.
		may_do_without && attempt pipenv sync && pipenv requirements --dev-only --hash >$TMPDIR/develop.txt || return 1
		grep '^[A-Za-z]' $TMPDIR/develop.txt >$TMPDIR/locked.txt || :
		hold_pins
		sed -n 's/ --hash.*//; s/\[.*\]==/==/; /==/p' $TMPDIR/locked.txt >$TMPDIR/develop.txt
		take -c $TMPDIR/develop.txt
		salvage $TMPDIR/locked.txt || return 1
	fi
	$fresh && return
	installed >$TMPDIR/before
	if ! attempt pipenv install --dev --skip-lock; then
		may_do_without || return 1
		note "$(here Pipfile.lock) does not match its manifest, and what differs could not be installed"
	elif [ "$(installed)" != "$(cat $TMPDIR/before)" ]; then
		stale Pipfile.lock
	fi
}
