#!/bin/sh
# shellcheck disable=SC2154
# cargo's target runner: keeps a copy of what a test program prints. `cargo run` comes here too.
case $1 in
*/deps/* | */examples/*-???????????????? | */build/*/out/*-???????????????? | rustdoc) ;;
*) exec "$@" ;;
esac
case " $* " in *" --list "*) exec "$@" ;; esac
[ -d "${CA_SANDBOX_REPORTS-}" ] || exec "$@"
# shellcheck source=/dev/null
. "$CA_SANDBOX_HOOKS/wrap.sh"
claim cargo
printf 'folder %s\nprogram %s\n' "${CARGO_MANIFEST_DIR:-$PWD}" "${1##*/}" >"$_report"
{
	{
		(exec "$@" 2>&4 >&3 3>&- 4>&-)
		_code=$?
		echo "$_mark$_code"
		echo "$_mark$_code" >&3
	} 4>&1 2>/dev/null | relay "$_report" 'err ' >&2
} 3>&1 | relay "$_report" 'out '
_code=$?
echo "exit $_code" >>"$_report"
finish "$_code"
