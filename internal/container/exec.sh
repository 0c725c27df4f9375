# Runs the command that the host sends in answer to our first report, and reports
# its end. A report is a line that starts with RS and the exec's token.
unset CA_SANDBOX_WRAPPER
_token=$CA_SANDBOX_EXEC _mark=
# A command may leave our output non-blocking, so a full pipe fails the write.
report() {
	until printf "\036%s $1\n" "$_token"; do sleep 0.1 || break; done
}
if relay_up; then
	_mark=0
	[ ! -r /run/sandbox-egress/state/log ] || read -r _mark </run/sandbox-egress/state/log
fi
started 1
_boot=$_started
started $$
ooms
printf '\036%s begin %s %s %s %s %s\n' "$_token" $$ "$_started" "$_boot" "$_ooms" "$_mark" >&2
IFS=' ' read -r _padding _setup || exit 125
# From here on our own stderr is shut, or we would announce a child's signal.
exec 3>&2 2>/dev/null
# We outlive a command's `kill 0` or `pkill sh`.
trap : HUP INT QUIT TERM USR1 USR2
_watchdog=
trap 'echo "ca-sandbox: the box is at its process limit; stop it to end them all" >&3; [ -z "$_watchdog" ] || kill -ALRM "$_watchdog"; report "end 126 0"; report "end 126 0" >&3; exit 126' EXIT
[ "$_limit" = 0 ] || {
	watchdog </dev/null >/dev/null 3>&- &
	_watchdog=$!
}
(
	trap - EXIT
	exec 2>&3 3>&-
	unset -f report started ooms disk pause watchdog kill_command
	become
)
_code=$?
trap - EXIT
[ -z "$_watchdog" ] || kill -ALRM "$_watchdog"
ooms
disk "$_token"
report "end $_code $_ooms $_disk"
report "end $_code $_ooms $_disk" >&3
while [ $((_padding -= 1)) -ge 0 ]; do
	report 'pad%3900s'
	report 'pad%3900s' >&3
done
exit $_code
