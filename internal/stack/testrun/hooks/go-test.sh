#!/bin/sh
# shellcheck disable=SC2154
# go's -exec: runs a test binary verbosely, and prints what it would have printed.
case ${1%.exe} in *.test) ;; *) exec "$@" ;; esac
[ -d "${CA_SANDBOX_REPORTS-}" ] && command -v awk >/dev/null || exec "$@"
_binary=$1 _asked=''
shift
for _arg; do
	shift
	case $_arg in
	-test.v=false) continue ;;
	-test.v | -test.v=*) _asked=1 ;;
	esac
	set -- "$@" "$_arg"
done
case " $*" in *" -test.list"*) exec "$_binary" "$@" ;; esac
# shellcheck source=/dev/null
. "$CA_SANDBOX_HOOKS/wrap.sh"
claim records
_folder=$(pwd -P)
printf 'begin\t%s\t\t\tgo\t\n' "$_folder" >"$_report"
grep -nE '^func (Test|Example|Fuzz)' /dev/null ./*_test.go >"$_report-index" 2>/dev/null
if [ -n "$_asked" ]; then
	{ (exec "$_binary" "$@" 2>&1); echo "$_mark$?"; } 2>/dev/null | relay "$_report-output" ''
else
	# Since Go 1.20 this marks the lines that are the runner's own.
	if grep -q test2json "$_binary"; then _verbose=test2json; else _verbose=true; fi
	{ (exec "$_binary" "-test.v=$_verbose" "$@" >>"$_report-output" 2>&1); } 2>/dev/null
fi
_code=$?
LC_ALL=C awk -v report="$_report" -v code="$_code" -v shown="$_asked" \
	-f "$_hooks/go-test.awk" "$_report-index" "$_report-output"
rm -f "$_report-index" "$_report-output"
finish "$_code"
