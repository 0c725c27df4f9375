
command -v git >/dev/null && tree=$(repo_git rev-parse --quiet --verify "$baseline") || exit 0
[ -e $tips ] || repo_git rev-list --no-walk --all --reflog >$tips
rm -rf "$saved" && mkdir -p "$saved" && printf '%s\n' "$top" >"$saved/top" || exit
echo "$tree" | git pack-objects --quiet --revs --stdout --window=0 --compression=0 >"$saved/pack" &&
	echo "$tree" >"$saved/tree"
