
# skip has find's tests for the names that are no one's work. Any run of Python's tests writes these.
skip='-name __pycache__ -o -name .*_cache'
ready=$HOME/.ca-sandbox/baseline/exclude
[ -e "$ready" ] || ready=
export skip ready

# written is a script that prints what is new since the box was ready, at or below the paths $0$1, $0$2...
# With no mark of that moment, all may be. A folder whose entries have changed stands for all
# that it holds, since a file that is moved or unpacked there keeps its old date.
written='set -f; for name; do
	find "$0$name" \( $skip \) -prune -o ${ready:+-newer "$ready"} -prune -print || exit
done'

# ignored_writes prints what is new, and is ignored by git or among the dependencies.
ignored_writes() (
	set -f
	# shellcheck disable=SC2086 # skip is a list of tests.
	find . \( $skip \) -prune -o -name .git -prune -print | while IFS= read -r repo; do
		git -C "${repo%.git}" -c core.fsmonitor= ls-files -z --others --ignored --directory --exclude-standard \
			--exclude=node_modules --exclude=.venv | xargs -0 sh -c "$written" "${repo%.git}" || exit
	done
)
