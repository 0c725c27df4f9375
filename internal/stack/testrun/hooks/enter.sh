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
export PATH="$_bin:$PATH"
# A Makefile's default for a variable would give way to ours. The shims do without.
_defaults=$(grep -Ehs '(PYTHONPATH|NODE_OPTIONS) *\?=' Makefile makefile GNUmakefile) || :
case $_defaults in *PYTHONPATH*) ;; *) export PYTHONPATH="$_hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac
case $_defaults in
*NODE_OPTIONS*) ;;
*) export NODE_OPTIONS="--require=$_hooks/node_modules/preload.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
unset _defaults _names _name _bin _hooks
