
# enter_repo makes `git commit` work in the current directory, and notes what a nested repository starts with.
enter_repo() {
	[ "$PWD" = "$top" ] || repo_git rev-list --no-walk --all --reflog >>"$top/$nested_tips" 2>/dev/null
	[ -d .git ] || return 0
	[ -f .git/HEAD ] || make_repo >/dev/null || return
	# A clone with no template has no such file.
	mkdir -p .git/info && touch .git/info/exclude || return
	printf '[user]\n\tname = sandbox\n\temail = sandbox@sandbox.invalid\n' >>.git/config || return
	[ -n "$exact" ] || keep_lfs_files
}

# keep_lfs_files has git pass over the Git LFS files that are checked out. With
# no filter here it would call them changed, and put pointers in their place.
keep_lfs_files() {
	repo_git diff-files -z --name-only --diff-filter=M -- ':(attr:filter=lfs)' 2>/dev/null |
		git -c core.fsmonitor= -c core.hooksPath=/dev/null update-index --skip-worktree -z --stdin
}

make_repo() {
	(unset GIT_DIR GIT_WORK_TREE && repo_git -c init.defaultBranch=main init --quiet --template=) || return
	mkdir -p .git/info && echo "$dependencies" >>.git/info/exclude || return
	set --
	[ "$PWD" != "$top" ] || [ ! -f "$shared_excludes" ] || set -- --exclude-from="$shared_excludes"
	# Ignored files did not travel, so a file here is wanted even if a rule matches it.
	# shellcheck disable=SC2046,SC2086 # These are plain words.
	repo_git ls-files -z --others "$@" $(printf ' -x %s' $dependencies) |
		git update-index --add -z --stdin 2>/dev/null || return
	repo_git -c user.name=sandbox -c user.email=sandbox@sandbox.invalid -c commit.gpgSign=false \
		-c gc.auto=0 -c maintenance.auto=false commit --quiet --allow-empty --message='Start of the sandbox'
}

exact=
command -v git >/dev/null || exit 0
[ -e .git ] || mkdir .git || exit
# Whoever brought the files in leaves this mark when the index holds exactly
# their bytes, or will after the first commit. Then no file needs reading.
if [ -f .git/ca-sandbox-exact ]; then
	exact=yes
	rm .git/ca-sandbox-exact && enter_repo && tree=$(repo_git write-tree) || exit
else
	[ -f .git/HEAD ] || make_repo >/dev/null || exit
	objects=$top/.git/objects
	open_scratch
	take_snapshot
	tree=$(scratch_git write-tree) || exit
fi
# A ref keeps the tree from gc, and `git log --all` does not show a ref to a tree.
repo_git update-ref "$baseline" "$tree"
