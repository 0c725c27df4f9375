# shellcheck shell=sh
# build VENV NAME [FLAG] installs the package in this folder as editable, by its own backend.
build() {
	venv=$1 name=$2
	shift 2
	export VIRTUAL_ENV="$venv" PATH="$venv/bin:$PATH"
	export PIP_NO_INDEX=1 PIP_FIND_LINKS=/deps/wheels UV_OFFLINE=1 UV_FIND_LINKS=/deps/wheels
	[ -d "$venv" ] || { echo "its dependencies were not installed" && return 1; }
	if git describe --tags >/dev/null 2>&1; then
		editable "$@" && return
	else
		untagged "$@" && return
	fi
	# Poetry's backend words some ranges in a way that only Poetry reads.
	[ ! -e poetry.lock ] || ! poetry install --only-root || return 0
	forget_build
	for site in "$venv"/lib/*/site-packages; do printf '%s\n' "$PWD/src" "$PWD" >>"$site/repository.pth"; done
	echo "The package is not installed. Its modules are imported from the source."
	return 1
}

# develop is build for the setuptools of a time when only pip could do that.
develop() { with_pip=1 && build "$@"; }

# forget_build removes what an earlier build installed, which a new box would not have.
forget_build() {
	grep -qs '"editable": *true' "$venv"/lib/*/site-packages/"$name"-*.dist-info/direct_url.json || return 0
	uv pip uninstall "$name" >/dev/null 2>&1 || python -m pip uninstall --yes "$name" >/dev/null 2>&1
}

editable() {
	if [ -d "$venv/lib/python3.6" ]; then
		with_pip=1
		[ "$*" != --config-settings=editable_mode=compat ] || shift # its pip has no such flag
	fi
	if [ -z "${with_pip-}" ] && command -v uv >/dev/null && [ -e /deps/tools/bin/uv ]; then
		uv pip install --no-deps --no-index --no-sources "$@" -e .
	else
		python -m pip install --no-deps "$@" -e .
	fi
}

# untagged builds where no tag gives the version. The backends would make up one
# near zero, which the package's own plugins refuse.
untagged() (
	version=$(last_release)
	[ -z "$version" ] || export SETUPTOOLS_SCM_PRETEND_VERSION="$version" PDM_BUILD_SCM_VERSION="$version"
	log=$(editable "$@" 2>&1) && return
	printf '%s\n' "$log" | grep -Eiq '\b(tags?|git|scm|vcs|shallow)\b' || { printf '%s\n' "$log" && return 1; }
	# Others insist on a tag, so they see one for the time of the build.
	version=${version:-0.0.0}
	! git tag "v$version" 2>/dev/null || trap 'git tag -d "v$version" >/dev/null' EXIT
	SETUPTOOLS_SCM_PRETEND_VERSION=$version editable "$@"
)

# last_release prints the version of the release that this package replaces in the
# environment, or else the first in its change logs.
last_release() {
	{
		find "$venv"/lib/*/site-packages -maxdepth 1 -iname "$name-*.dist-info" | sed 's/.*-\([^-]*\)\.dist-info$/\1/'
		find . -maxdepth 3 -name '.?*' -prune -o -type f \
			\( -iname 'change*' -o -iname 'history*' -o -iname 'news*' \) -print | sort | while IFS= read -r log; do
			sed -nE 's/^(#+ *)?([A-Za-z_-]+ )?\[?v?([0-9]+\.[0-9]+\.[0-9]+)([] ].*)?$/\3/p' "$log"
		done
	} | head -n 1
}
