# shellcheck shell=sh disable=SC2086,SC2154

# keep_wheels FILE [CONSTRAINTS] fetches what a box can then install offline.
keep_wheels() {
	pins=${2-}
	# pip has no setting for a day, so uv tells it the versions.
	if [ -n "$day" ] && dated_uv pip compile -q --python "$venv/bin/python" --index-strategy unsafe-first-match \
		--upgrade -o $TMPDIR/wheels.txt "$1" ${2:+-c "$2"}; then
		pins=$TMPDIR/wheels.txt
	fi
	attempt pip_of "$venv/bin/python" wheel -q --wheel-dir /deps/wheels -r "$1" ${pins:+-c "$pins"}
}

# get_backend FOLDER BACKEND FILE [CONSTRAINTS] fetches what a package's build needs: the
# requirements in FILE, and those that the backend then asks for.
get_backend() {
	asked=$TMPDIR/asked.txt
	if ! keep_wheels "$3" "$4"; then
		package=${1#/work/repo/}
		[ "$1" != /work/repo ] || package="the project"
		lost "the build requirements of $package could not be fetched"
		return
	fi
	: >$asked
	[ -n "$2" ] || return 0
	"$python" -m venv --clear --without-pip $TMPDIR/build
	(day= && add_to $TMPDIR/build -q --no-index --find-links /deps/wheels -r "$3") || return 0
	PATH=$TMPDIR/build/bin:$PATH $TMPDIR/build/bin/python -I $own/ask.py "$1" "$2" $asked
	[ ! -s $asked ] || keep_wheels $asked ||
		lost "$2 asks for $(tr '\n' ' ' <$asked)to build, which could not be fetched"
}

# keep_backend FILE follows get_backend for a backend that builds in the environment itself.
keep_backend() {
	hold_pins
	resolve -r "$1" -r $TMPDIR/asked.txt || lost "the build requirements could not be installed beside the dependencies"
}

# index_wheels lays the wheels out as an index, which is all that PDM can be pointed at.
index_wheels() {
	for wheel in /deps/wheels/*.whl; do
		name=${wheel##*/}
		page=/deps/wheels/simple/$(printf '%s' "${name%%-*}" | tr 'A-Z_.' 'a-z--')
		mkdir -p "$page"
		printf '<a href="../../%s">%s</a>\n' "$name" "$name" >>"$page/index.html"
	done
}

# ask_setup SCRIPT has it run a copy of setup.py, for its requirements and those of its tests.
ask_setup() {
	"$python" -m venv --clear --without-pip $TMPDIR/build
	mkdir $TMPDIR/copy
	printf '%s\n' "$(here setup.py)" >>/tmp/scripts-ran
	find . -mindepth 1 -maxdepth 1 ! -name .venv -exec cp -R {} $TMPDIR/copy \;
	if add_to $TMPDIR/build -q setuptools &&
		(cd $TMPDIR/copy && attempt $TMPDIR/build/bin/python -I "$1" $TMPDIR/computed.txt) &&
		[ -e $TMPDIR/computed.txt ]; then
		wish $TMPDIR/computed.txt
	else
		lost "$(here setup.py) computes its requirements, and could not run without the rest of the source:" \
			"list them in a requirements.txt"
	fi
}
