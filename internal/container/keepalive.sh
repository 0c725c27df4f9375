# A box's first process. Nothing in the box can signal it, and it reaps orphans:
# the kernel does that for a parent that ignores SIGCHLD, and so does `wait`.
[ $# -eq 0 ] || "$@" &
env --ignore-signal=CHLD true 2>/dev/null && exec env --ignore-signal=CHLD sleep 2147483647
while :; do
	sleep 2147483647 &
	wait
done
