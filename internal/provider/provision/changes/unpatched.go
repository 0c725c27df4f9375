package changes

// Unpatched is one shell command that prints what may be work, though no patch has it: what has been
// written since the box was ready, and is ignored by git, among the dependencies, or in sight in HOME.
// A folder whose entries have changed stands for all that it holds, since a file that is moved or unpacked
// there keeps its old date. Python's caches, which any run of its tests writes, do not count.
const Unpatched = `export ready="$HOME/.ca-sandbox/baseline/exclude"
[ -e "$ready" ] || exit 0
written='for name; do
	find "$0$name" \( -name __pycache__ -o -name ".*_cache" \) -prune -o -newer "$ready" -prune -print || exit
done'
find . -name .git -prune | while IFS= read -r repo; do
	git -C "${repo%.git}" -c core.fsmonitor= ls-files -z --others --ignored --directory \
		--exclude-standard --exclude=node_modules --exclude=.venv | xargs -0 sh -c "$written" "${repo%.git}" || exit
done || exit
for name in "$HOME"/*; do [ ! -e "$name" ] || sh -c "$written" "" "$name" || exit; done`
