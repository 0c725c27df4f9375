# shellcheck shell=sh disable=SC2046,SC2154
# uv resolves as of $day. $TMPDIR/later has a line of flags for each package that goes by another day.

# uv_as_of follows start and as_of. A tool may be as new as this Python, or this way of building, needs it to be.
uv_as_of() {
	[ -n "$day" ] || return 0
	if ! has_uv || ! uv pip install --help | grep -q exclude-newer-package; then
		undated "only a recent uv can, and neither the index nor the base has one"
		return
	fi
	year=$((minor > 6 ? 2011 + minor : 2016))
	{
		no_earlier_than "$year-12-31" pytest pluggy py pip
		no_earlier_than "$([ $year -gt 2018 ] && echo "$year-12-31" || echo 2019-03-01)" setuptools wheel
	} >$TMPDIR/later
}

no_earlier_than() {
	floor=$1
	shift
	is_before "$day" "$floor" || return 0
	for name; do echo "--exclude-newer-package=$name=$floor"; done
}

date_flags() { [ -z "$day" ] || { echo "--exclude-newer=$day" && cat $TMPDIR/later; }; }

# move NAME DAY gives a package another day, which may be false for none, or empty for $day.
move() {
	sed -i "/^--exclude-newer-package=$1=/d" $TMPDIR/later
	[ -z "$2" ] || echo "--exclude-newer-package=$1=$2" >>$TMPDIR/later
}

# dated_uv ARGUMENT... is `attempt uv` for `pip install` and `pip compile`. A package that has no
# fitting release by $day, or one that does not build, takes its earliest that does.
dated_uv() {
	attempt uv "$@" $(date_flags) && return
	[ -n "$day" ] && may_do_without || return 1
	if failed_with 'is missing an upload date'; then
		undated "the index gives no dates"
		attempt uv "$@"
		return
	fi
	[ -z "${only_of_the_day-}" ] || return 1
	cp $TMPDIR/later $TMPDIR/later.before
	cp /tmp/attempt.log $TMPDIR/first.log
	if find_later "$@" >$TMPDIR/moved && attempt uv "$@" $(date_flags); then
		while read -r name at; do
			note "$name had no release by ${day%T*} that can be installed here, so it has its earliest, of $at"
		done <$TMPDIR/moved
		return
	fi
	mv $TMPDIR/later.before $TMPDIR/later
	attempt cat $TMPDIR/first.log >/dev/null
	return 1
}

resolves() { uv "$@" $(date_flags) $([ "$2" != install ] || echo --dry-run) >$TMPDIR/trial.log 2>&1 </dev/null; }

# find_later frees the packages that uv blames until it is content, and then holds each
# to the first day that will do. It prints their names and days.
find_later() {
	freed=
	cp /tmp/attempt.log $TMPDIR/trial.log
	for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do
		# shellcheck disable=SC2016 # the marks are uv's
		blamed=$(sed -nE 's/.*`([a-z0-9-]+)` was filtered by `exclude-newer`.*/\1/p' $TMPDIR/trial.log)
		if [ -z "$blamed" ] && blamed=$(unbuilt $TMPDIR/trial.log) && blamed=${blamed%%==*}; then
			echo "--only-binary=$blamed" >>$TMPDIR/later
		fi
		known=$freed
		for name in $blamed; do
			case " $freed " in *" $name "*) ;; *) freed="$freed $name" && move "$name" false ;; esac
		done
		[ "$freed" != "$known" ] || return 1
		! resolves "$@" || break
	done
	for name in $freed; do
		move "$name" ""
		! resolves "$@" || continue
		early=$(($(date -ud "${day%T*}" +%s) / 86400)) late=$(($(date +%s) / 86400 + 1))
		while [ $((late - early)) -gt 1 ]; do
			middle=$(((early + late) / 2))
			move "$name" "$(date -ud @$((middle * 86400)) +%F)T23:59:59Z"
			if resolves "$@"; then late=$middle; else early=$middle; fi
		done
		at=$(date -ud @$((late * 86400)) +%F)
		move "$name" "${at}T23:59:59Z"
		echo "$name $at"
	done
}

# unbuilt LOG prints the pin of a package that a manager could not build, and fails if there is none.
unbuilt() {
	sed -nE 's/.*Failed to (download and )?build `([A-Za-z0-9._-]+==[A-Za-z0-9.!+]+)`.*/\2/p
		s/.*a problem with ([A-Za-z0-9._-]+) \(([A-Za-z0-9.!+]+)\) not supporting PEP 517.*/\1==\2/p' "$1" |
		head -n 1 | grep .
}

# ask_for_older_python ends the install if a pin does not build here, and has wheels for one of $older_pythons.
ask_for_older_python() {
	has_uv && pin=$(unbuilt /tmp/attempt.log) || return 0
	for line in ${older_pythons-}; do
		[ "${line#3.}" -lt "$minor" ] || continue
		if echo "$pin" |
			uv pip compile -q --no-config --no-deps --only-binary :all: --python-version "$line" - >/dev/null 2>&1; then
			printf '\nca-sandbox-report: runtime python %s %s\n' "$line" "$pin"
			exit 1
		fi
	done
}
