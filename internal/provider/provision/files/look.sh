# Looks at the folder $1 before a copy into it. A call follows for each entry of the copy, and then `finish`.
# Each line of the output starts with its kind. Given: ready ledger
top=$1
echo "now $(date +%s.%N)"
[ ! -e "$ready" ] || echo "ready $(date -r "$ready" +%s)"
written=$(mktemp) && exec 3>"$written" || exit
trap 'rm -f "$written"' EXIT

refuse() { printf '%s is %s in the sandbox, and %s here; nothing was copied\n' "$1" "$2" "$3" >&2; exit 1; }

folder() {
	[ ! -L "$top/$1" ] || refuse "$1" 'a link' 'a folder'
	[ -d "$top/$1" ] || [ ! -e "$top/$1" ] || refuse "$1" 'a file' 'a folder'
}

# file NAME NUMBER notes a file that has been written since the sandbox was ready.
file() {
	[ ! -L "$top/$1" ] || return 0
	[ ! -d "$top/$1" ] || refuse "$1" 'a folder' 'a file'
	# shellcheck disable=SC3013 # Every sh has -nt.
	[ -f "$top/$1" ] && [ ! "$ready" -nt "$top/$1" ] || return 0
	echo "written $2"
	printf '%s\0' "$top/$1" >&3
}

repository() { [ ! -e "$top/$1" ] || echo "repository $2"; }

# finish prints the sum of each written file, in order, and those of all that puts have brought.
finish() {
	[ -s "$written" ] || return 0
	sum=$(command -v sha256sum || echo shasum -a 256)
	# shellcheck disable=SC2086 # It is a command with its flags.
	xargs -0 $sum <"$written" | sed -n 's/^\\\{0,1\}\([0-9a-f]\{64\}\) .*/sum \1/p'
	[ ! -e "$ledger" ] || sort -u "$ledger" | sed 's/^/given /'
}
