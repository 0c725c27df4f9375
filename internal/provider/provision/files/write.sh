# Replaces the file $1 with stdin, which is whole only if it ends in the mark $2.
# $3 is the mode, if one was asked for.
target=$1 mark=$2 mode=$3
[ ! -L "$target" ] || target=$(readlink -f "$target") || exit
case $target in */) exit 21 ;; esac
[ ! -d "$target" ] || exit 21
dir=${target%/*}/
[ -d "$dir" ] || mkdir -p "$dir" || exit
draft=$dir.ca-sandbox-$mark
trap 'rm -f "$draft"' EXIT
[ -n "$mode" ] || [ ! -e "$target" ] || mode=$(stat -c %a "$target" 2>/dev/null || stat -f %Lp "$target")
umask 077
cat >"$draft" || exit
[ "$(tail -c ${#mark} "$draft" | tr -d '\000')" = "$mark" ] || { echo 'the data was cut short' >&2; exit 1; }
dd if=/dev/null of="$draft" bs=1 seek=$(($(wc -c <"$draft") - ${#mark})) 2>/dev/null &&
	chmod "${mode:-644}" "$draft" && mv -f "$draft" "$target" && trap - EXIT
