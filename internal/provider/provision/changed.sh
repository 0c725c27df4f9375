# shellcheck shell=sh
# Lists the tracked files that differ from the baseline. The first command only
# finds those that may, which takes no reading of the others.
baseline=refs/ca-sandbox/baseline
mkdir -p "$HOME/.ca-sandbox"
git -c core.quotePath=false -c core.fsmonitor= diff --name-only --no-ext-diff $baseline 2>/dev/null | head -n 1000 |
	while IFS= read -r file; do
		was=$(git rev-parse --quiet --verify "$baseline:$file") || continue
		git --literal-pathspecs ls-files --error-unmatch -- "$file" >/dev/null 2>&1 || continue
		[ -L "$file" ] || [ "$was" = "$(git hash-object --no-filters -- "$file" 2>/dev/null)" ] || printf '%s\n' "$file"
	done >"$HOME/.ca-sandbox/changed-by-setup"
git rev-parse --quiet --verify $baseline >/dev/null 2>&1 || rm -f "$HOME/.ca-sandbox/changed-by-setup"
