# shellcheck shell=sh
# What the wrappers of test programs share.

# claim FORMAT names a new report in $_report, and takes the hooks out of the
# environment: whatever the tests start is no part of the suite.
claim() {
	_report=$(mktemp "$CA_SANDBOX_REPORTS/XXXXXXXX") || exit
	_report=$_report.$1 _hooks=$CA_SANDBOX_HOOKS
	_runners=$(env | sed -n 's/^\(CARGO_TARGET_[A-Z0-9_]*_RUNNER\)=.*/\1/p')
	for _name in PATH PYTHONPATH NODE_OPTIONS GOFLAGS RUSTDOC $_runners; do
		case $_name in *PATH) _gap=: ;; *) _gap=' ' ;; esac
		eval "_rest=\${$_name-}"
		case $_rest in *"$_hooks"* | *"$CA_SANDBOX_REPORTS"*) ;; *) continue ;; esac
		_kept='' _rest=$_rest$_gap
		while [ -n "$_rest" ]; do
			_part=${_rest%%"$_gap"*} _rest=${_rest#*"$_gap"}
			case $_part in *"$_hooks"* | *"$CA_SANDBOX_REPORTS"*) ;; *) _kept=$_kept$_gap$_part ;; esac
		done
		if [ -n "$_kept" ]; then export "$_name=${_kept#?}"; else unset "$_name"; fi
	done
	unset CA_SANDBOX_REPORTS CA_SANDBOX_HOOKS
}

# relay FILE PREFIX copies its input to stdout and to FILE, up to $_mark and an exit code, which
# it returns. Unlike tee, it does not wait for a process that a test has left running.
_mark="ca-sandbox-exit-$$:"
relay() {
	while IFS= read -r _line; do
		case $_line in *"$_mark"*)
			printf %s "${_line%"$_mark"*}"
			printf '%s%s\n' "$2" "${_line%"$_mark"*}" >&5
			return "${_line##*:}"
			;;
		esac
		printf '%s\n' "$_line"
		printf '%s%s\n' "$2" "$_line" >&5
	done 5>>"$1"
	return 1
}

# finish CODE ends as the program did, by its signal if one killed it.
finish() {
	case $1 in 132 | 134 | 135 | 136 | 137 | 139 | 143) kill "-$(($1 - 128))" $$ ;; esac
	exit "$1"
}
