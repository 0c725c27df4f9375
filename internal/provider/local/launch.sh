# Runs a command: $1 is its directory, and the rest is its argument list. Its
# variables arrive as CA_SANDBOX_ENV_1, _2 and so on, each holding NAME=value, so
# that they are in no argument list and cannot steer bubblewrap itself.
cd -- "$1" 2>/dev/null || {
	printf 'ca-sandbox: cannot enter the working directory %s\n' "$1" >&2
	exit 126
}
shift
unset OLDPWD
# shellcheck disable=SC1091 # an install wrote it.
[ -z "${CA_SANDBOX_ROOT+set}" ] || [ ! -f "$CA_SANDBOX_ROOT/deps/env" ] || . "$CA_SANDBOX_ROOT/deps/env"
ca_sandbox_n=1
while eval "ca_sandbox_pair=\${CA_SANDBOX_ENV_$ca_sandbox_n-}" && [ -n "$ca_sandbox_pair" ]; do
	unset "CA_SANDBOX_ENV_$ca_sandbox_n"
	# shellcheck disable=SC2163 # it holds NAME=value.
	export "$ca_sandbox_pair"
	ca_sandbox_n=$((ca_sandbox_n + 1))
done
exec "$@"
