# shellcheck shell=sh
# Each step has one project, and runs in its folder.
venv=$PWD/.venv
tools=/deps/tools
own=/work/repo/.sandbox-install
# With the box's PATH, python3 would be another project's.
python=$(PATH=$(printf '%s' "$PATH" | sed -E 's,(/work/repo|/deps)/[^:]*:,,g') command -v python3)
minor=$("$python" -Ic 'import sys; print(sys.version_info[1])')

# Downloads wait in TMPDIR, and /tmp is memory.
export TMPDIR=/deps/tmp
mkdir -p $TMPDIR $tools/bin /deps/wheels
trap 'list_builds >>/tmp/scripts-ran; rm -rf $TMPDIR' EXIT
export VIRTUAL_ENV="$venv" PATH="$venv/bin:$PATH" XDG_CACHE_HOME=$TMPDIR/cache NO_COLOR=1
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1 PIP_PROGRESS_BAR=off
export UV_PYTHON=3 UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy UV_NO_PROGRESS=1
[ -z "${PIP_FIND_LINKS-}" ] || export UV_FIND_LINKS="${UV_FIND_LINKS:-$(echo "$PIP_FIND_LINKS" | tr -s ' ' ,)}"

# This replaces the common one, which would take the name of pytest-timeout for a fault.
network_fault() {
	grep -Eq -e 'error sending request|Request failed after|(error|status) \((5[0-9][0-9]|429)|Server error .5' \
		-e '(5[0-9][0-9]|429) (Server|Client) Error|HTTP error 5|Could not fetch URL|Max retries exceeded' \
		-e 'All attempts to connect|Connect(ion)?(Reset)?Error|[Cc]onnection (reset|broken|closed)|timed out' \
		-e 'network timeout|error decoding response|Could not resolve host|unable to access .http' "$1"
}

wrong_hash() {
	failed_with 'Hash mismatch|HashMismatch|Invalid hash|DO NOT MATCH THE HASHES|not found in known hashes' ||
		failed_with 'not in poetry.lock metadata'
}

# may_do_without tells whether the last attempt failed for the sake of what it asked for.
may_do_without() { ! wrong_hash && ! network_fault /tmp/attempt.log; }

# lost TEXT is note, or degraded if the last attempt failed on the network.
lost() {
	if network_fault /tmp/attempt.log; then degraded "$*"; else note "$*"; fi
}

# as_packages turns lines of NAME-VERSION, or of NAME alone, into the report's spelling.
as_packages() {
	awk '{ at = match($0, /-[0-9][^-]*$/); name = tolower(at ? substr($0, 1, at - 1) : $0)
		gsub(/[_.]/, "-", name); print name (at ? "@" substr($0, at + 1) : "") }'
}

# list_builds prints the packages that came as source, and so ran their own code. Not every manager
# says so, but each leaves a trace: a wheel or a source archive in its cache, or a record in the environment.
list_builds() {
	{
		cache=$XDG_CACHE_HOME
		find "$cache"/uv/sdists-v* "$cache"/uv/built-wheels-v* "$HOME"/.cache/uv/sdists-v* "$cache"/*/wheels \
			-name src -prune -o -name '*.whl' -prune -print | sed -E 's,.*/([^-/]+-[^-/]+)-[^/]*$,\1,'
		find "$cache"/pypoetry/artifacts -type f \( -name '*.tar.*' -o -name '*.zip' \) |
			sed -E 's,.*/,,; s/\.(tar\.[a-z0-9]+|zip)$//'
		grep -l '"vcs_info"' "$venv"/lib/*/site-packages/*.dist-info/direct_url.json | sed -E 's,.*/([^/]+)\.dist-info/.*,\1,'
	} 2>/dev/null | as_packages
}

# pip_of PYTHON ARGUMENT... runs pip, which takes an index that fails for an empty one.
pip_of() (
	log=$(mktemp) interpreter=$1 status=0
	shift
	"$interpreter" -I -m pip --log "$log" "$@" || status=$?
	sed -nE 's/.* egg_info for package ([A-Za-z0-9._-]+).*/\1/p
		s/.*Source in .* has version ([^ ,]+), which satisfies requirement ([A-Za-z0-9._-]+).*/\2-\1/p' "$log" |
		as_packages >>/tmp/scripts-ran
	if grep -o 'Could not fetch URL.*' "$log" | grep -v ' 40[34] Client Error' && [ $status = 0 ]; then
		degraded "a package index did not answer, so pip went on without it"
	fi
	exit $status
)

has_uv() { [ -x $tools/bin/uv ]; }

# start VERSION makes the environment, and gets that version of uv.
start() {
	"$python" -m venv --without-pip "$venv"
	[ -L /deps/python ] || ln -s "$venv" /deps/python
	if [ -z "$1" ] && [ -x /opt/sandbox/uv ]; then
		has_uv || ln -s /opt/sandbox/uv $tools/bin/uv
		seed
	elif [ "$minor" -ge 8 ] && "$python" -Ic 'import pip' 2>/dev/null; then
		get_uv "$python" "$1"
		seed
	else
		seed
		[ "$minor" -ge 8 ] || attempt pip_of "$venv/bin/python" install --upgrade pip || lost "pip could not be updated"
		get_uv "$venv/bin/python" "$1"
	fi
	# The pip that comes with Python 3.6 does not know most wheels.
	[ "$minor" -ge 7 ] || ! has_uv || attempt uv pip install -q --no-config --upgrade pip ||
		lost "pip could not be updated"
	installed >$TMPDIR/seeds
}

# seed installs the pip that comes with Python. uv does that in a tenth of the time.
seed() {
	bundled=$("$python" -Ic 'import ensurepip; print(ensurepip.__path__[0])')/_bundled
	has_uv && uv pip install -q --no-config --no-index "$bundled"/*.whl 2>/dev/null && return
	"$venv/bin/python" -Im ensurepip --default-pip
}

get_uv() {
	home=$tools/uv$(printf '%s' "$2" | tr -c 'A-Za-z0-9.' _)
	if [ -x "$home/bin/uv" ] || attempt pip_of "$1" install -q --retries 2 --no-compile --ignore-requires-python \
		--only-binary :all: --target "$home" "uv$2"; then
		# The box gets the outermost project's.
		has_uv || ln -s "$home/bin/uv" $tools/bin/uv
		PATH=$home/bin:$PATH
	elif network_fault /tmp/attempt.log; then
		degraded "uv could not be fetched"
		export PIP_RETRIES=0
		: >$TMPDIR/no-index
	fi
	has_uv || ! present=$(command -v uv) || ln -s "$present" $tools/bin/uv
}

# installed prints a pin for each package in the environment.
installed() {
	find "$venv"/lib/*/site-packages -maxdepth 1 -name '*.dist-info' | sed 's,.*/,,; s/\.dist-info$//; s/-\([^-]*\)$/==\1/'
}

# add_to ENVIRONMENT ARGUMENT... installs with uv. It uses pip if there is none, or where uv has refused a package.
add_to() {
	target=$1/bin/python
	shift
	if has_uv && [ "$target" != "${refused_in-}" ]; then
		# The first index that has a fitting version wins.
		dated_uv pip install --python "$target" --index-strategy unsafe-first-match "$@"
	else
		[ -e "${target%/*}/pip" ] || "$target" -Im ensurepip --default-pip
		attempt pip_of "$target" install "$@"
	fi
}

# resolve installs the files that take has named, and its arguments, as one set.
resolve() {
	while IFS= read -r taken; do set -- "$@" "${taken%% *}" "${taken#* }"; done <$TMPDIR/taken
	add_to "$venv" "$@"
}

take() { printf '%s %s\n' "$1" "$2" >>$TMPDIR/taken; }
: >$TMPDIR/taken

# need FILE names requirements that the project cannot do without; wish FILE, others.
need() { take -r "$1"; }
wish() { printf '%s\n' "$1" >>$TMPDIR/wishes; }
: >$TMPDIR/wishes

# hold_pins keeps what follows from changing the versions that a manager installed.
hold_pins() {
	installed | grep -vxFf $TMPDIR/seeds >$TMPDIR/pins.txt || :
	: >$TMPDIR/taken
	take -c $TMPDIR/pins.txt
}

# install_files installs all that is needed and wished for, or else as much as fits.
install_files() {
	set --
	while IFS= read -r file; do set -- "$@" -r "$file"; done <$TMPDIR/wishes
	if [ $# -gt 0 ]; then
		resolve "$@" && return
		! wrong_hash || return 1
	fi
	if grep -q '^-r' $TMPDIR/taken && ! resolve; then
		has_uv && may_do_without || return 1
		ask_for_older_python
		if [ -z "$day" ] || ! { undated "those could not be installed" && resolve; }; then
			# pip accepts some packages that uv refuses as malformed.
			may_do_without || return 1
			refused_in=$venv/bin/python
			resolve || return 1
		fi
	fi
	while IFS= read -r file; do
		if resolve -r "$file" </dev/null; then need "$file"; else salvage "$file"; fi
	done <$TMPDIR/wishes
}

# salvage FILE installs those of its lines that can be installed.
salvage() {
	! wrong_hash || return 1
	options='^(-c|-f|-i|--[^er])'
	if [ -e $TMPDIR/no-index ] || [ "$(grep -Evc "$options" "$1")" -gt 100 ]; then
		first=$(grep -Ev "$options" "$1" | head -n 3 | cut -d ' ' -f 1 | tr '\n' ' ')
		lost "these could not be installed, and were left out: ${first}and the rest of their list"
		return
	fi
	grep -Ev "$options" "$1" >$TMPDIR/lines || :
	# The paths in it are relative to its folder.
	grep -E "$options" "$1" >$TMPDIR/kept || :
	while IFS= read -r line; do
		{ cat $TMPDIR/kept && printf '%s\n' "$line"; } >"$1"
		if resolve -r "$1" </dev/null; then
			cp "$1" $TMPDIR/kept
		else
			! wrong_hash || return 1
			lost "${line%% --hash*} could not be installed with the other dependencies, and was left out"
		fi
	done <$TMPDIR/lines
	cp $TMPDIR/kept "$1"
	need "$1"
}

# guess FILE installs those of its names that the index had, and that fit and work.
guess() {
	only_of_the_day=1 missed=
	hold_pins
	cp "$1" $TMPDIR/guessed
	# uv tells of one name at a time, and far sooner than it tries each.
	while [ -s $TMPDIR/guessed ] && ! resolve -q -r $TMPDIR/guessed; do
		may_do_without || return 1
		name=$(tr -c 'a-z0-9\n-' '\n' </tmp/attempt.log | grep -xFm 1 "$(sed 's/[<>=!].*//' $TMPDIR/guessed)") ||
			name='[^<>=!]*'
		missed="$missed $(grep -E "^$name([<>=!]|$)" $TMPDIR/guessed | xargs)"
		sed -Ei "/^$name([<>=!]|$)/d" $TMPDIR/guessed
	done
	only_of_the_day=
	# One that cannot be imported is another's package of that name, or lacks a library that conda would bring.
	for name in $(sed 's/[<>=!].*//' $TMPDIR/guessed); do
		! grep -qix "$(echo "$name" | tr - .)==.*" $TMPDIR/pins.txt || continue
		"$venv/bin/python" -Ic 'import importlib.util, sys; name = sys.argv[1].replace("-", "_")
importlib.util.find_spec(name) and __import__(name)' "$name" >/dev/null 2>&1 </dev/null && continue
		pip_of "$venv/bin/python" uninstall -qy "$name"
		missed="$missed $name"
	done
	[ -z "$missed" ] || note "these of conda's packages could not be had from the index:$missed"
}

ensure_pytest() {
	[ ! -x "$venv/bin/pytest" ] || return 0
	hold_pins
	if resolve pytest; then
		note "the tests need pytest, which was not among the installed dependencies, so it was added"
	else
		lost "the tests need pytest, which could not be added"
	fi
}

# import_from FOLDER... lets the modules of a project that is no package be imported.
import_from() {
	for site in "$venv"/lib/*/site-packages; do printf '%s\n' "$@" >>"$site/repository.pth"; done
}

# get_tool NAME REQUIREMENT... installs a program apart from the project's packages.
get_tool() {
	tool=$1
	shift
	[ ! -e "$tools/bin/$tool" ] || return 0
	"$python" -m venv --without-pip "$tools/$tool"
	if ! (day= && UV_NO_CONFIG=1 add_to "$tools/$tool" -q "$@"); then
		rm -rf "${tools:?}/$tool"
		command -v "$tool" >/dev/null || return 1
		lost "$tool could not be fetched, so the base's is used"
		return
	fi
	cp $own/launch.py $tools/launch.py
	# With -I, the repository's modules cannot shadow the tool's.
	printf '#!/bin/sh\nexec %s -I %s %s "$@"\n' "$tools/$tool/bin/python" $tools/launch.py "$tool" >"$tools/bin/$tool"
	chmod +x "$tools/bin/$tool"
	hash -r
}

# get_tox FILE REQUIREMENT... provides tox, and the wheels for an environment of its own.
get_tox() {
	file=$1
	shift
	[ -x "$venv/bin/tox" ] || get_tool tox tox "$@" || lost "tox could not be installed"
	[ ! -s "$file" ] || keep_wheels "$file" ||
		lost "the packages of tox's own environment could not be fetched, so it will not run offline"
}
