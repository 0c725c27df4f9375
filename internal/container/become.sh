# Turns this shell into the command that $_setup prepares.
become() {
	unset -f relay_up become
	# When memory runs out, the command goes before we and the box do.
	[ ! -w /proc/self/oom_score_adj ] || { echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
	# Linux ignores this limit, but every descendant inherits it, even one that
	# leaves our session and clears its variables. So it marks them as ours.
	ulimit -S -m $((0x1${CA_SANDBOX_EXEC##*-})) 2>/dev/null
	_nl='
'
	eval "$_setup"
	case $1 in
	*/*) ;;
	*) command -v -- "$1" >/dev/null || { printf 'ca-sandbox: %s: command not found\n' "$1" >&2; exit 127; } ;;
	esac
	exec "$@"
}
