#!/bin/sh
# Drives one sandbox over three turns, and cancels the second. Needs jq.
#
#   harness.sh <url|folder>
set -eu

created=$(sandbox create "$1")
id=$(printf '%s' "$created" | jq -r .id)
result=$(mktemp)
finish() {
	rm -f "$result"
	report=$(sandbox destroy "$id")
	printf '%s' "$report" | jq -r '"destroyed, with \(.failureCount) failures"'
}
trap finish EXIT
trap 'exit 130' INT TERM

sandbox exec "$id" -- sh -c 'echo "first turn" >notes.txt' >/dev/null
echo "turn 1: wrote notes.txt"

# The user loses patience with a long job, once it has started.
sandbox exec "$id" -- sh -c 'echo started >>starts.txt; sleep 600' >"$result" &
turn=$!
sandbox exec "$id" --timeout 2m -- sh -c 'until [ -s starts.txt ]; do sleep 0.1; done' >/dev/null
sandbox cancel "$id" --reason 'the user pressed Esc' >/dev/null
wait "$turn" || [ $? = 130 ]
jq -r 'select(.aborted) | "turn 2: aborted, because \(.cancelReason)"' "$result"

# The same id works again, with the same files.
notes=$(sandbox exec "$id" --stream -- cat notes.txt)
starts=$(sandbox exec "$id" --stream -- grep -c started starts.txt)
echo "turn 3: notes.txt says \"$notes\", and the long job started $starts time"
