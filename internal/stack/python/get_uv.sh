# shellcheck shell=sh
# Fetches uv once for all the repositories on a base. It is a wheel, so none of the index's code runs.
export PIP_DISABLE_PIP_VERSION_CHECK=1 TMPDIR="$PWD/tmp"
mkdir tmp
get() { python3 -m pip install -q --retries 1 --no-cache-dir --no-compile --no-deps --only-binary :all: "$@"; }
# The pip of Python 3.6 is too old to know uv's wheels.
if python3 -c 'import sys; sys.exit(sys.version_info >= (3, 7))'; then
	get --target tmp/pip pip
	export PYTHONPATH="$PWD/tmp/pip"
fi
get --ignore-requires-python --target tmp/uv uv
mv tmp/uv/bin/uv uv
rm -rf tmp
