# Runs a job, outside the sandbox: $1 is its folder, and the rest is its argument
# list. Its output goes to log.1, log.2 and so on, of which four full ones stay.
dir=$1
shift
exec </dev/null >/dev/null 2>&1
{
	"$@" 2>&1
	echo $? >"$dir/exit.new" && mv "$dir/exit.new" "$dir/exit"
} | {
	# This lets our caller go. An & would have the job ignore SIGINT.
	kill -9 $$
	n=1 before=0
	while dd bs=16384 count=64 >>"$dir/log.$n" && size=$(($(wc -c <"$dir/log.$n"))) && [ "$size" -gt "$before" ]; do
		before=$size
		[ "$size" -ge 1048576 ] || continue
		n=$((n + 1)) before=0
		rm -f "$dir/log.$((n - 5))"
	done
	: >"$dir/drained"
	cat # after a full disk, the job still runs
}
