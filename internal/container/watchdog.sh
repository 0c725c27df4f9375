# Ends the command after $_limit seconds, for when the host is no longer there to.
# The wrapper calls it off with ALRM.
watchdog() {
	trap - EXIT
	trap '' HUP INT QUIT TERM USR1 USR2
	trap 'kill -KILL $!; exit' ALRM
	PATH=/usr/bin:/bin:$PATH
	pause "$_limit"
	trap '' ALRM
	# This needs no new process, and does what the host's stop would.
	trap '[ $? = 0 ] || kill -KILL -1' EXIT
	kill_command "$_token" $$ "$_started"
}
