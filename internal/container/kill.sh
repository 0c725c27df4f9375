# Kills the processes of the exec whose token is $1, whose wrapper is process $2
# and started at $3. Exits 0 only if none is left and none can have slipped away.
# Exit 3 says that it looked, and is not sure.
token=$1 leader=$2 since=$3 ours=' '
mark=$((0x1${token##*-} * 1024))
read -r self rest </proc/self/stat

# stat sets state, parent, session and start for the process in $dir.
stat() {
	line=
	{ while read -r part; do line=$part; done <"$dir/stat"; } 2>/dev/null
	set -- ${line##*) }
	[ $# -ge 20 ] && state=$1 parent=$2 session=$4 start=${20} && [ "$state" != Z ]
}

# scan freezes each process that has our token, our mark, our session or a parent of ours.
scan() {
	grew='' alive=''
	marked=$(grep -ls -e "CA_SANDBOX_EXEC=$token" -e "^Max resident set  *$mark " /proc/[0-9]*/environ /proc/[0-9]*/limits)
	for dir in /proc/[0-9]*; do
		pid=${dir#/proc/}
		[ "$pid" != "$self" ] && stat || continue
		case $ours in *" $pid "*) alive="$alive $pid" && continue ;; esac
		case $marked in *"$dir/"*) session=$leader ;; esac
		case $ours in *" $parent "*) session=$leader ;; esac
		[ "$session" = "$leader" ] || continue
		kill -STOP "$pid" 2>/dev/null
		ours="$ours$pid " alive="$alive $pid" grew=1
	done
}

command -v grep >/dev/null || exit 3
round=0
while scan && [ -n "$alive" ]; do
	[ $((round += 1)) -le 200 ] || exit 3
	[ -n "$grew" ] || { kill -KILL $alive 2>/dev/null; sleep 0.01; }
done

# An orphan with no token and no mark, younger than the command, may be the command's.
# One that is just starting or ending shows neither, so it gets a second look.
owned() { grep -ls -e CA_SANDBOX_EXEC= -e '^Max resident set  *[0-9]\{13,\} ' "$@"; }
marked=$(owned /proc/[0-9]*/environ /proc/[0-9]*/limits)
for dir in /proc/[0-9]*; do
	stat && [ "$parent" = 1 ] && [ "$start" -ge "$since" ] && [ "$session" != 1 ] || continue
	case $marked in *"$dir/"*) continue ;; esac
	sleep 0.5
	[ -n "$(owned "$dir/environ" "$dir/limits")" ] || ! stat || exit 3
done
exit 0
