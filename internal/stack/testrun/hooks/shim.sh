#!/bin/sh
# Runs the next program on PATH that has the name of this link, with the hooks that it needs.
_name=${0##*/} _hooks=${0%/*/*} _real='' _rest=$PATH:
while [ -z "$_real" ] && [ -n "$_rest" ]; do
	_dir=${_rest%%:*} _rest=${_rest#*:}
	case $_dir in */.ca-sandbox-hooks-*) continue ;; esac
	[ ! -f "${_dir:-.}/$_name" ] || [ ! -x "${_dir:-.}/$_name" ] || _real=${_dir:-.}/$_name
done
[ -n "$_real" ] || { echo "sh: $_name: not found" >&2; exit 127; }
[ -d "${CA_SANDBOX_REPORTS-}" ] || exec "$_real" "$@"

case $_name in
go)
	case ${GOARCH-}:${1-} in
	wasm:*) ;;
	*:test | *:run | *:tool | *:-C*)
		# The path is new for each suite, so no result comes from the cache, while builds still do.
		ln -s "$_hooks/go-test.sh" "$CA_SANDBOX_REPORTS/go-test" 2>/dev/null
		[ "$1" != test ] ||
			"$_real" list -m -f '{{.Path}} {{.Dir}}' >>"$CA_SANDBOX_REPORTS/modules.go" 2>/dev/null </dev/null
		_flags=${GOFLAGS:-$("$_real" env GOFLAGS 2>/dev/null </dev/null)}
		export CA_SANDBOX_HOOKS="$_hooks" GOFLAGS="-exec=$CA_SANDBOX_REPORTS/go-test${_flags:+ $_flags}"
		;;
	esac
	;;
cargo)
	case $(uname -sm) in
	Darwin\ arm64) _host=AARCH64_APPLE_DARWIN ;;
	Darwin*) _host=X86_64_APPLE_DARWIN ;;
	*aarch64) _host=AARCH64_UNKNOWN_LINUX ;;
	*) _host=X86_64_UNKNOWN_LINUX ;;
	esac
	# A runner of the repository's own stays.
	_dir=$PWD
	while [ -n "$_dir" ]; do
		grep -Ehs -A3 "^\[target\..?((x86_64|aarch64)-unknown-linux|cfg\((unix|all\(\)|.*linux))" \
			"$_dir/.cargo/config" "$_dir/.cargo/config.toml" | grep -q '^runner' && exec "$_real" "$@"
		_dir=${_dir%/*}
	done
	for _target in "$_host" "${_host}_GNU" "${_host}_MUSL"; do
		eval "export CARGO_TARGET_${_target}_RUNNER=\"\${CARGO_TARGET_${_target}_RUNNER:-\$_hooks/cargo-test.sh}\""
	done
	export CA_SANDBOX_HOOKS="$_hooks" RUSTDOC="${RUSTDOC:-$_hooks/rustdoc.sh}"
	;;
node)
	case ${NODE_OPTIONS-} in
	*"$_hooks"*) ;;
	*) export NODE_OPTIONS="--require=$_hooks/node_modules/preload.cjs${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
	esac
	;;
*)
	case ${PYTHONPATH-} in
	"$_hooks"*) ;;
	*) export PYTHONPATH="$_hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
	esac
	;;
esac
exec "$_real" "$@"
