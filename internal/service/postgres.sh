# shellcheck shell=sh
# Takes the port, and statements for a new database, one on a line.
set -e
PATH=$PATH:$(printf '%s:' /usr/lib/postgresql/*/bin)
data=$HOME/data
if [ ! -e "$HOME/made" ]; then
	rm -rf "$data"
	initdb --pgdata "$data" --username postgres --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync
	printf '%s' "$2" | postgres --single -F -D "$data" -c exit_on_error=off postgres
	: >"$HOME/made"
fi
# After a stop, another process may have the number in it.
rm -f "$data/postmaster.pid"
exec postgres -D "$data" -p "$1" -k /tmp -F -c listen_addresses=localhost
