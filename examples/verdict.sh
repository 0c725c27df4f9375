#!/bin/sh
# Runs a command in a new sandbox, and has jq boil the result down to a verdict.
#
#   verdict.sh <url|folder> <cmd> [args...]
set -eu

created=$(sandbox create "$1")
id=$(printf '%s' "$created" | jq -r .id)
trap 'sandbox destroy "$id" >/dev/null' EXIT
trap 'exit 130' INT TERM
shift

sandbox exec "$id" --timeout 10m --keep tail -- "$@" | jq -ec '{
	verdict: (if .timedOut then "too slow" elif .oomKilled then "out of memory" elif .exitCode == 0 then "passed" else "failed" end),
	seconds: (.durationMs / 1000),
	lastLine: (.stdout + .stderr | rtrimstr("\n") | split("\n") | last)
}'
