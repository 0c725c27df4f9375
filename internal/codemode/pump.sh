# Opens a bridge for the servers $2, and prints a line for each ring of its bell.
# $1 names it, $3 and $4 are the clients, $5 is the most bytes that a request
# has, and $6 the most seconds that the bridge lasts, even if the host is killed.
bridge=${TMPDIR:-/tmp}/ca-sandbox-tools.$1
mkdir -m 700 "$bridge" || exit
trap 'rm -rf "$bridge"' EXIT
trap 'exit 1' PIPE
# A guest's `pkill sh` is not meant for us.
trap '' HUP INT TERM
mkdir "$bridge/bin" "$bridge/calls" && mkfifo "$bridge/bell" && echo "$2" >"$bridge/servers" &&
	printf %s "$3" >"$bridge/bin/mcp-client" && chmod 555 "$bridge/bin/mcp-client" &&
	printf %s "$4" >"$bridge/bin/mcp_client.py" || exit
exec 3<>"$bridge/bell"
echo "ready $bridge"
(
	trap - EXIT
	left=$6
	while [ -d "$bridge" ] && [ $((left -= 1)) -gt 0 ]; do sleep 1; done
	echo quit >&3
) >/dev/null 2>&1 &
while read -r what call <&3; do
	case $what in
	ask) echo "ask $call $(head -c $(($5 + 1)) "$bridge/calls/$call/request" | base64 | tr -d '\n')" ;;
	drop) echo "drop $call" ;;
	quit) break ;;
	esac 2>/dev/null
done
