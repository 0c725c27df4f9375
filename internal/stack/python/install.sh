export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1 PIP_NO_CACHE_DIR=1 PIP_PROGRESS_BAR=off

# pip holds every wheel in TMPDIR until it installs them, and /tmp is memory.
export TMPDIR="$HOME/tmp"
mkdir -p "$TMPDIR"

# base_python is the interpreter from outside our environment.
base_python() {
	PATH=$(printf '%s' "$PATH" | sed 's,/deps/[^:]*:,,g') python3 "$@"
}

# make_venv ROOT... makes the environment. The import path is recorded in it for
# the programs that drop PYTHONPATH.
make_venv() {
	[ -x /deps/python/bin/python ] || base_python -m venv /deps/python
	for site in /deps/python/lib/*/site-packages; do
		printf '%s\n' "$@" >"$site/repository.pth"
	done
}

pip_install() { /deps/python/bin/python -I -m pip install --src /deps/python/src "$@"; }

# pip_install_locked REQUIREMENTS CONSTRAINTS LOCKFILE
pip_install_locked() {
	attempt pip_install -r "$1" -c "$2" && return
	failed_with 'ResolutionImpossible|conflicting dependencies|No matching distribution' || return 1
	pip_install -r "$1"
	note "the versions in $(here "$3") do not fit its manifest or this Python, so they were resolved afresh"
}

undeclared_pytest() {
	[ ! -x /deps/python/bin/pytest ] || return 0
	if pip_install --retries 1 pytest; then
		note "pytest is used but not declared, so it was added"
	else
		note "pytest is used but not declared, and could not be fetched"
	fi
}

# get_manager NAME provides uv, Poetry or Pipenv, apart from the project's packages.
get_manager() {
	! command -v "$1" >/dev/null || return 0
	base_python -m venv "/deps/tools/$1"
	"/deps/tools/$1/bin/python" -I -m pip install --retries 1 "$1"
	mkdir -p /deps/tools/bin
	# With -I, the repository's modules on PYTHONPATH cannot shadow the manager's.
	printf '#!/bin/sh\nexec /deps/tools/%s/bin/python -I -m %s "$@"\n' "$1" "$1" >"/deps/tools/bin/$1"
	# uv's module only starts its program, and changes the environment on the way.
	[ "$1" != uv ] || ln -sf /deps/tools/uv/bin/uv /deps/tools/bin/uv
	chmod +x "/deps/tools/bin/$1"
}
