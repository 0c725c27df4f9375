# Each sets a variable without forking, so that it works at the process limit.

# _started: when process $1 started, in clock ticks; the 22nd field of its stat.
started() {
	_started=0
	[ ! -r "/proc/$1/stat" ] || read -r _x _x _x _x _x _x _x _x _x _x _x _x _x _x _x _x _x _x _x _x _x _started _x <"/proc/$1/stat"
}
# _ooms: how many processes of the box the kernel has killed for memory.
ooms() {
	_ooms=0
	for _file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
		[ ! -r $_file ] || while read -r _key _value; do
			[ "$_key" != oom_kill ] || _ooms=$_value
		done <$_file
	done
}
# _disk: 1 if the disk limit has killed the command whose token is $1, or else empty.
disk() {
	_disk=
	[ ! -e "/dev/shm/.ca-sandbox-disk-$((0x1${1##*-} * 1024))" ] || _disk=1
}
