#!/bin/sh
# Calls the MCP tools that the host offers to this command. It only carries
# messages: the host parses them, and decides what is allowed.
PATH=/usr/bin:/bin:$PATH
bridge=$CA_SANDBOX_TOOLS

usage() {
	echo 'usage: mcp-client call-tool SERVER TOOL ARGS_JSON   (- reads the JSON from stdin)
       mcp-client list-tools SERVER' >&2
	exit 2
}
fail() {
	printf 'mcp-client: %s\n' "$1" >&2
	exit 1
}
closed() { fail 'the bridge is closed: it lasts as long as the command that was given --mcp-config'; }
ring() { echo "$1 ${call##*/}" 1<>"$bridge/bell"; }

# ask sends the request, once, and waits for its reply.
ask() {
	ring ask || closed
	polls=0
	until [ -e "$call/reply" ]; do
		[ -d "$call" ] && [ $((polls += 1)) -lt 4000 ] || closed
		case $polls in ?) sleep 0.005 ;; ??) sleep 0.02 ;; *) sleep 0.2 ;; esac
	done
}

# A reply is an exit code on a line, and then what to print.
answer() {
	read -r code
	if [ "$code" = 0 ]; then cat; else cat >&2; fi
	return "$code"
}

open_call() {
	call=$(mktemp -d "$bridge/calls/XXXXXXXXXX" 2>/dev/null) || closed
	trap 'ring drop; exit 130' HUP INT TERM
	trap 'rm -rf "$call"' EXIT
}

# The cache is JSON in three lines. The first has a checksum of the second, so
# that damage shows without a parser.
cached() {
	[ -f "$cache" ] && IFS=:, read -r _ at _ <"$cache" || return
	case $at in '' | 0* | *[!0-9]* | ????????????*) return 1 ;; esac
	age=$(($(date +%s) - at))
	tools=$(sed -n 2p "$cache")
	[ $age -ge 0 ] && [ $age -lt 600 ] && [ "$(cache_text "$at")" = "$(cat "$cache")" ]
} 2>/dev/null

cache_text() {
	sum=$(printf %s "$tools" | cksum)
	printf '{"fetched_at":%s,"cksum":%s,"tools":\n%s\n}\n' "$1" "${sum%% *}" "$tools"
}

# load sets tools to the server's list. A cache that cannot be written is no failure.
load() {
	cache=${HOME:-/tmp}/.cache/mcp-client/$1.tools.json
	cached && return
	rm -rf "$cache" 2>/dev/null
	open_call
	printf 'list-tools\n%s\n\n' "$1" >"$call/request" || fail 'the request could not be stored'
	ask
	tools=$(answer <"$call/reply") || exit
	draft=$cache.${call##*/}
	{ mkdir -p "${cache%/*}" && cache_text "$(date +%s)" >"$draft" && mv -f "$draft" "$cache" ||
		rm -f "$draft"; } 2>/dev/null
	rm -rf "$call"
}

case $1:$# in list-tools:2 | call-tool:4) ;; *) usage ;; esac
case $2$3 in *'
'*) usage ;; esac
{ read -r servers <"$bridge/servers"; } 2>/dev/null || closed
known=
for name in $servers; do [ "$name" != "$2" ] || known=1; done
[ -n "$known" ] || fail "there is no server '$2'; these are offered: $servers"

load "$2"
if [ "$1" = list-tools ]; then
	printf '{"tools":%s}\n' "$tools"
	exit
fi
open_call
{
	printf 'call-tool\n%s\n%s\n' "$2" "$3"
	if [ "$4" = - ]; then cat; else printf %s "$4"; fi
} >"$call/request" || fail 'the request could not be stored'
ask
answer <"$call/reply"
