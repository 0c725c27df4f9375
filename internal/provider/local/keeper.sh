# Kills the process group $1 at the Unix time $2, if it lasts until then. For a
# job, $3 is its folder. The shell that we start dies with us, and the loop does not.
(
	while kill -0 "-$1" && [ ! -e "${3:-/dev/null}/exit" ]; do
		if [ "$(date +%s)" -ge "$2" ]; then
			[ -z "$3" ] || : >"$3/timed-out"
			kill -9 "-$1"
			exit
		fi
		sleep 1
	done
) >/dev/null 2>&1 &
[ -n "$3" ] || wait
