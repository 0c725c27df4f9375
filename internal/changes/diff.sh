
enter_repo() { :; }

fail() {
	printf 'ca-sandbox: cannot diff: %s\nhint: `sandbox cp` copies files out\n' "$1" >&2
	exit 1
}

command -v git >/dev/null || fail "the sandbox's image has no git"
repo_git rev-parse --git-dir >/dev/null 2>&1 || fail "the sandbox's .git is missing or damaged"
open_scratch
objects=$scratch/objects
mkdir "$objects/info" && printf '%s\n' "$top/.git/objects" >"$objects/info/alternates" || exit

for start in "$baseline" '@{upstream}' refs/remotes/origin/HEAD HEAD ''; do
	[ -n "$start" ] || fail 'no starting point was recorded, and there is no commit to compare with'
	tree=$(repo_git rev-parse --quiet --verify "$start^{tree}" 2>/dev/null) && break
done
if [ "$start" != "$baseline" ]; then
	echo "ca-sandbox: no starting point was recorded for this sandbox; comparing with" \
		"$(repo_git rev-parse --abbrev-ref "$start")" >&2
	# A commit holds files as git converted them, so convert these in the same way.
	echo '* !diff' >"$scratch/info/attributes"
fi

take_snapshot "$tree"

# With no Git LFS in the sandbox, git can put a pointer in a file's place. As a
# patch, that would destroy the user's copy.
pointer='version https://git-lfs'
scratch_git diff-index --cached --raw --diff-filter=M "-S$pointer" "$tree" -- "$@" | while IFS= read -r change; do
	new=${change#* * * }
	[ "$(scratch_git cat-file blob "${new%% *}" </dev/null | head -c ${#pointer} | tr -d '\000')" != "$pointer" ] || printf '%s\n' "$change"
done | leave_out 'git has replaced them with Git LFS pointers' || exit

# shellcheck disable=SC2086 # format is a list of flags.
scratch_git diff-index --cached --find-renames --ignore-submodules $format "$tree" -- "$@"
