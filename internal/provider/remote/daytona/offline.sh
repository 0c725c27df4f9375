# offline STAMP URL HOST PORT says whether egress is blocked. The answer is kept
# for as long as STAMP, the time of the sandbox's last change, stays the same.
offline() {
	if [ -n "$1" ] && [ "$(cat "$root/offline" 2>/dev/null)" = "$1" ]; then
		say blocked
		return
	fi
	if command -v curl; then
		curl -q -k -s -o /dev/null -m 3 -w '%{http_code}' "$2" | grep -qv 000
	elif command -v bash && command -v timeout; then
		timeout 3 bash -c ': <"/dev/tcp/$0/$1"' "$3" "$4"
	elif command -v nc; then
		nc -w 3 "$3" "$4"
	else
		say unknown
		return
	fi && say open && return
	printf %s "$1" >"$root/offline"
	say blocked
}
