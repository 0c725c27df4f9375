# Ends the command after $_limit seconds, for when the host is no longer there to.
# The wrapper calls it off with ALRM.
watchdog() {
	trap - EXIT
	trap '' HUP INT QUIT TERM USR1 USR2
	trap 'kill -KILL $!; exit' ALRM
	PATH=/usr/bin:/bin:$PATH
	pause "$_limit"
	trap '' ALRM
	# These need no new process. If the search could not run, the box's first process
	# is asked to kill; if it could not be sure, we do what the host's stop would.
	trap 'case $? in 0) ;; 3) kill -KILL -1 ;; *) true >"/run/sandbox-init/kill/${_token##*-}" || kill -KILL -1 ;; esac' EXIT
	kill_command "$_token" $$ "$_started"
}
