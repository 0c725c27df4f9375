# Functions for every install step.

note() { printf '\n%s%s\n' "$note_prefix" "$*"; }

# here NAME prints the path of a file in this folder, as the repository knows it.
here() {
	set -- "$PWD/$1"
	printf '%s' "${1#/work/repo/}"
}

# optional WHAT SCRIPT turns the script's failure into a note. It tests the
# status afterwards because set -e has no effect within a condition.
optional() {
	set +e
	(
		set -e
		eval "$2"
	)
	status=$?
	set -e
	[ "$status" = 0 ] || note "$1 failed and was left out; --rebuild --verbose tries again and shows why"
}

# attempt COMMAND... keeps the command's output for failed_with.
attempt() {
	rm -f /tmp/attempt.ok
	{ "$@" 2>&1 && : >/tmp/attempt.ok; } | tee /tmp/attempt.log
	[ -e /tmp/attempt.ok ]
}

failed_with() { grep -Eq "$1" /tmp/attempt.log; }

stale() { note "$(here "$1") does not match its manifest, so versions were resolved afresh"; }

# keep FILE saves a file of this folder for link.sh's restore.
keep() {
	mkdir -p "/deps/made/$(here .)"
	cp "$1" "/deps/made/$(here "$1")"
}
