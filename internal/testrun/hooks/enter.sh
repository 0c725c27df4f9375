# shellcheck shell=sh disable=SC2154
# The suite's shell reads this, with $_hooks set, just before its command.
# A command may replace NODE_OPTIONS or PYTHONPATH, so shims on PATH put the hooks back.
_names=
for _name in go cargo node python python3 pytest py.test coverage django-admin tox nox uv poetry pdm pipenv hatch; do
	! command -v "$_name" >/dev/null 2>&1 || _names=$_names+$_name
done
# A build may remember where it found a program, so the folder's name is the same each time.
_bin=$_hooks/bin$_names
if [ ! -e "$_bin/.whole" ]; then
	mkdir -p "$_bin"
	for _name in $(echo "$_names" | tr + ' '); do ln -s ../shim.sh "$_bin/$_name" 2>/dev/null || :; done
	: >"$_bin/.whole"
fi
export PATH="$_bin:$PATH" PYTHONPATH="$_hooks/python${PYTHONPATH:+:$PYTHONPATH}"
export NODE_OPTIONS="--require=$_hooks/node/preload.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}"
unset _names _name _bin _hooks
