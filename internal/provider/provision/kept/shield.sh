# shellcheck shell=sh
# $1 is save, compare or restore. They keep a workflow's preparing steps from costing the user a file.
PATH=/usr/bin:/bin:$PATH
store=$HOME/.ca-sandbox/shielded
each_saved() { [ ! -d "$store/files" ] || (cd "$store/files" && find . -type f); }
sum() { [ ! -f "$1" ] || cksum <"$1"; }
git_lists() { git -c core.quotePath=false -c core.fsmonitor= ls-files --exclude-standard "$@" 2>/dev/null; }

case $1 in
save) # what git cannot bring back, apart from whole folders that it ignores
	mkdir -p "$store/files"
	{ git_lists --modified --others && git_lists --others --ignored --directory; } | while IFS= read -r file; do
		[ ! -f "$file" ] || [ -L "$file" ] || [ -e "$store/files/$file" ] || printf './%s\n' "$file"
	done | tar -cf - -T - | tar -xf - -C "$store/files"
	;;
compare)
	each_saved | while IFS= read -r file; do
		if cmp -s "$store/files/$file" "$file"; then
			rm "$store/files/$file"
		else
			mkdir -p "$store/sums/${file%/*}" && sum "$file" >"$store/sums/$file"
		fi
	done
	;;
restore) # a file that has changed again since the steps is newer work, and stays
	each_saved | while IFS= read -r file; do
		if [ -e "$store/sums/$file" ] && [ "$(sum "$file")" = "$(cat "$store/sums/$file")" ]; then
			mkdir -p "${file%/*}" && cp "$store/files/$file" "$file" || exit
		fi
	done && rm -rf "$store"
	;;
esac
