# shellcheck shell=sh
# Takes the port.
set -- --port "$1" --dir "$HOME" --appendonly yes --appendfsync no --save ''
# From Redis 8 on, the official image's entry point loads these: JSON, search and more.
for module in /usr/local/lib/redis/modules/*.so; do
	[ ! -s "$module" ] || set -- "$@" --loadmodule "$module"
done
exec redis-server "$@"
