#!/bin/sh
# Runs a command in a new sandbox, and has jq boil the result down to a verdict.
# It exits 0 only if the verdict is "passed".
#
#   verdict.sh <url|folder> <cmd> [args...]
set -eu

created=$(sandbox create "$1")
id=$(printf '%s' "$created" | jq -r .id)
trap 'sandbox destroy "$id" >/dev/null' EXIT
trap 'exit 130' INT TERM
shift

verdict=$(sandbox exec "$id" --timeout 10m --keep tail -- "$@" | jq -c '{
	verdict: (if .timedOut then "too slow" elif .oomKilled then "out of memory"
		elif .exitCode == 0 then "passed" else "failed" end),
	seconds: (.durationMs / 1000),
	lastLine: (.stdout + .stderr | rtrimstr("\n") | split("\n") | last)
}')
printf '%s\n' "$verdict"
[ "$(printf '%s' "$verdict" | jq -r .verdict)" = passed ]
