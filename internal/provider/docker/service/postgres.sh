# shellcheck shell=sh
# Takes the port, statements for a new database, one on a line, and the image's name.
set -e
PATH=$PATH:$(printf '%s:' /usr/lib/postgresql/*/bin)
data=$HOME/data
if [ ! -e "$HOME/made" ]; then
	rm -rf "$data"
	# The official images sort in en_US.utf8. Where that is missing, ICU comes nearest.
	sorting=
	[ "${LANG:=C.UTF-8}" != C.UTF-8 ] || ! initdb --help | grep -q icu-locale ||
		sorting='--locale-provider=icu --icu-locale=en-US'
	# shellcheck disable=SC2086 # a list of flags
	initdb --pgdata "$data" --username postgres --auth trust --encoding UTF8 --locale "$LANG" $sorting --no-sync
	if [ "${3-}" = postgis ]; then # as its image does
		for database in template1 postgres; do
			printf 'CREATE EXTENSION %s;\n' postgis postgis_topology fuzzystrmatch | postgres --single -F -D "$data" $database
		done
	fi
	printf '%s' "$2" | postgres --single -F -D "$data" -c exit_on_error=off postgres
	: >"$HOME/made"
fi
# After a stop, another process may have the number in it.
rm -f "$data/postmaster.pid"
exec postgres -D "$data" -p "$1" -k /tmp -F -c listen_addresses=localhost
