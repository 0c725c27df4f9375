# Waits for $1 seconds, even if its sleep is killed. Meanwhile it reaps orphans,
# takes traps, and has the sleep in $!.
pause() {
	read -r _now _x </proc/uptime
	_until=$((${_now%.*} + $1))
	while [ "${_now%.*}" -lt $_until ]; do
		sleep $((_until - ${_now%.*})) &
		wait $!
		read -r _now _x </proc/uptime
	done
}
