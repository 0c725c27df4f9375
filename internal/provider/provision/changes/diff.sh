
fail() {
	printf 'ca-sandbox: cannot diff: %s\nhint: `sandbox cp` copies files out\n' "$1" >&2
	exit 1
}

command -v git >/dev/null || fail "the sandbox's image has no git"

# from_saved starts from the copy, for a repository whose .git has been removed or replaced.
from_saved() {
	tree=$(cat "$saved/tree")
	if [ ${#tree} = 64 ]; then open_scratch sha256; else open_scratch sha1; fi
	objects=$scratch/objects
	mkdir "$objects/pack" && scratch_git index-pack --stdin <"$saved/pack" >/dev/null ||
		fail 'the starting point is damaged'
	cat "$saved/exclude" >>"$scratch/dependencies" 2>/dev/null
	echo "ca-sandbox: the sandbox's .git has been removed or replaced;" \
		"the patch has the files' changes, and none of its history" >&2
}

from_repository() {
	repo_git rev-parse --git-dir >/dev/null 2>&1 || fail "the sandbox's .git is missing or damaged"
	open_scratch
	objects=$scratch/objects
	mkdir "$objects/info" && printf '%s\n' "$top/.git/objects" >"$objects/info/alternates" || exit
	# HEAD is where a clone started. In a repository that the guest began, it has the guest's work.
	head=$(! repo_git config remote.origin.url >/dev/null || echo HEAD)
	for start in "$baseline" '@{upstream}' refs/remotes/origin/HEAD "$head"; do
		tree=$(repo_git rev-parse --quiet --verify "$start^{tree}" 2>/dev/null) && break
	done
	[ -n "$tree" ] || fail 'no starting point was recorded, and there is no commit to compare with'
	if [ "$start" != "$baseline" ]; then
		echo "ca-sandbox: no starting point was recorded for this sandbox; comparing with" \
			"$(repo_git rev-parse --abbrev-ref "$start")" >&2
		# A commit holds files as git converted them, so convert these in the same way.
		echo '* !diff' >"$scratch/info/attributes"
	fi
}

# list_other_work names what the repository in the current directory holds that is new, and is not in the files.
list_other_work() {
	if [ "$PWD" != "$top" ] || ! sed 's/^/^/' $tips; then
		sed 's/^/^/' "$top/$nested_tips"
		repo_git for-each-ref --format='^%(objectname)' refs/remotes
	fi >"$scratch/known"
	repo_git rev-parse --quiet --verify '^HEAD' >>"$scratch/known"
	{
		repo_git for-each-ref --format='%(objectname) the branch %(refname:short)' refs/heads
		repo_git show-ref --tags --dereference | sed 's| refs/tags/| the tag |; s/\^{}$//'
		repo_git log -g --format='%H %gd' refs/stash --
		# Only the reflog knows of a detached HEAD that was left behind.
		repo_git log -g --format=%gs HEAD -- |
			sed -n 's/^checkout: moving from \(\([0-9a-f]\{12\}\)[0-9a-f]\{28,\}\) to .*/\1 the commit \2/p'
	} >"$scratch/names"
	cut -d ' ' -f 1 "$scratch/names" | cat "$scratch/known" - | git rev-list --ignore-missing --stdin >"$scratch/new"
	[ ! -s "$scratch/new" ] || grep -Ff "$scratch/new" "$scratch/names" | awk '!seen[$1]++' | cut -d ' ' -f 2-
	repo_git worktree list --porcelain | sed -n '2,$s/^worktree /the work tree /p'
}

enter_repo() {
	place=
	[ "$PWD" = "$top" ] || place=" in ${PWD#"$top"/}"
	list_other_work 2>/dev/null | while IFS= read -r work; do printf '%s\n' "$work$place"; done >>"$scratch/others"
}

# warn_of COUNT WHAT names the first few lines of stdin, if it has any.
warn_of() {
	awk -v count="$1" -v what="$2" '
		NR <= count { names = names (NR > 1 ? ", " : "") $0 }
		END { if (NR) print "ca-sandbox: " what ": " names (NR > count ? " and " (NR - count) " more" : "") }' >&2
}

# name_ignored passes over caches and installed dependencies, and over what is ignored but in the patch.
name_ignored() {
	for name in node_modules .venv vendor '.*cache' .gradle .tox .nox '*.egg-info' '*.pyc' '*.tsbuildinfo'; do
		skip="$skip -o -name $name"
	done
	{ echo / && scratch_git -c core.quotePath=false ls-files; } >"$scratch/patched"
	ignored_writes 2>/dev/null | sed 's|^\./||' | grep -vxFf "$scratch/patched" |
		warn_of 5 'the patch leaves out new files that git ignores, which `sandbox cp` copies'
}

# On a remote provider, sandboxes may share a HOME.
if ! repo_git cat-file -e "$baseline" 2>/dev/null && [ -s "$saved/tree" ] && [ "$(cat "$saved/top")" = "$top" ]; then
	from_saved
else
	from_repository
fi
take_snapshot "$tree"
warn_of 20 'the patch has only the files as they are checked out, and not the work in' <"$scratch/others"
[ $# != 0 ] || name_ignored

# With no Git LFS in the sandbox, git can put a pointer in a file's place. As a
# patch, that would destroy the user's copy.
pointer='version https://git-lfs'
scratch_git diff-index --cached --raw --diff-filter=M "-S$pointer" "$tree" -- "$@" | while IFS= read -r change; do
	new=${change#* * * }
	[ "$(scratch_git cat-file blob "${new%% *}" </dev/null | head -c ${#pointer} | tr -d '\000')" != "$pointer" ] ||
		printf '%s\n' "$change"
done | leave_out 'git has replaced them with Git LFS pointers' || exit

# A change to a file that is not UTF-8 can travel as text only in git's binary form. The patterns
# have a ? for each character of a name that would be special.
[ -z "$utf8" ] || scratch_git diff-index --cached --find-renames --ignore-submodules --patch "$tree" -- "$@" | awk '
	BEGIN {
		t = "[\200-\277]"
		valid = "[\302-\337]" t "|(\340[\240-\277]|[\341-\354\356\357]" t "|\355[\200-\237])" t
		valid = valid "|(\360[\220-\277]|[\361-\363]" t "|\364[\200-\217])" t t
		high = "[\200-\377]"
	}
	/^diff --git / { header = 1; patterns = ""; next }
	header && /^(---|[+][+][+]) "?[ab]/ {
		name = substr($0, 5)
		sub(/\t$/, "", name)
		if (sub(/^"/, "", name)) sub(/"$/, "", name)
		gsub(/\\\\|[][*]/, "?", name)
		patterns = patterns "\"" substr(name, 2) "\" -diff\n"
	}
	/^@@/ { header = 0 }
	$0 ~ high { gsub(valid, ""); if ($0 ~ high) { printf "%s", patterns; patterns = "" } }
' >"$scratch/binary" || exit
[ -z "$utf8" ] || cat "$scratch/binary" >>"$scratch/info/attributes" || exit

# shellcheck disable=SC2086 # format is a list of flags.
scratch_git diff-index --cached --find-renames --ignore-submodules $format "$tree" -- "$@"
