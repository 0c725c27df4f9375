# shellcheck shell=sh disable=SC2154
# Functions for every install step.

note() { printf '\n%s%s\n' "$note_prefix" "$*"; }

# degraded is note for what a network fault left out. It keeps the install out of the cache.
degraded() { printf '\n%s%s\n' "$degraded_prefix" "$*"; }

# unwatched tells the report that a manager may run code of a package that it does not name.
unwatched() { printf '\nca-sandbox-report: unwatched\n'; }

# here NAME prints the path of a file in this folder, as the repository knows it.
here() {
	set -- "$PWD/$1"
	printf '%s' "${1#/work/repo/}"
}

# attempt COMMAND... keeps the command's output for failed_with. An error looks for its cause in the last attempt.
attempt() {
	printf '\nca-sandbox-report: attempt\n' >&2
	rm -f /tmp/attempt.ok
	{ "$@" 2>&1 && : >/tmp/attempt.ok; } | tee /tmp/attempt.log
	[ -e /tmp/attempt.ok ]
}

failed_with() { grep -Eq "$1" /tmp/attempt.log; }

# network_fault LOG tells whether a log shows a failure that may not happen again.
network_fault() {
	grep -Eiq -e 'ECONN[A-Z]+|ETIMEDOUT|ESOCKETTIMEDOUT|EAI_AGAIN|ENOTFOUND|E(HOST|NET)UNREACH|socket hang up' \
		-e 'FailedToOpenSocket|timed? ?out|connection ?(refused|reset|closed|aborted|broken|error)' \
		-e '(resolve|no such|lookup) host|name resolution|dns error|dial tcp|unreachable|unexpected EOF' \
		-e 'failed to (fetch|download)|spurious network|Bad Gateway|Service Unavailable|Server Error|Too Many Requests' \
		-e '(E|FETCH_|HTTP |status:? |got |- )(429|5[0-9][0-9])\b' "$1"
}

# optional WHAT SCRIPT turns the script's failure into a note. It tests the
# status afterwards because set -e has no effect within a condition.
optional() {
	optional_log=$(mktemp)
	{
		set +e
		(
			set -e
			eval "$2"
		)
		echo $? >"$optional_log.status"
	} 2>&1 | tee "$optional_log"
	if [ "$(cat "$optional_log.status")" = 0 ]; then
		return 0
	elif network_fault "$optional_log"; then
		degraded "$1 failed on the network and was left out"
	else
		note "$1 failed and was left out; --rebuild --verbose tries again and shows why"
	fi
}

# is_before A B compares two days or times.
is_before() { expr "$1" \< "$2" >/dev/null; }

# as_of TIME sets day, as of which a step resolves what nothing pins. It stays empty if nothing can be newer.
day=
as_of() { ! is_before "$1" "$(date -u +%FT%TZ)" || day=$1; }

# undated WHY has the rest of a step take today's versions.
undated() {
	folder=$(here .)
	note "the dependencies in ${folder%/.} are today's, and not those of ${day%T*}: $1"
	day=
}

stale() { note "$(here "$1") does not match its manifest, so what differs was resolved afresh; its other pins hold"; }

# keep_changed FILE has each box take this version of one of the repository's files.
keep_changed() {
	mkdir -p "/deps/changed/$(here .)"
	cp "$1" "/deps/changed/$(here "$1")"
}
