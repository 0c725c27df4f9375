# A snapshot is a git tree of the work tree's exact bytes, nested repositories
# included. It is made in a scratch repository, so the user's index, HEAD, config
# and attributes neither change nor count. The scripts use `|| exit` because a
# caller's `if` or `||` would turn `set -e` off.
set +eu
unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR \
	GIT_DIFF_OPTS GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS CDPATH
# Naming the repository keeps git from finding one further up, or doubting its owner.
export GIT_DIR=.git GIT_WORK_TREE=. GIT_OPTIONAL_LOCKS=0 GIT_NO_REPLACE_OBJECTS=1 LC_ALL=C
baseline=refs/ca-sandbox/baseline
# saved has a copy of the starting point, which outlives the repository's .git.
saved=$HOME/.ca-sandbox/baseline
# tips lists the commits that the repository had at the start, and nested_tips those of the ones inside it.
tips=.git/ca-sandbox-tips
nested_tips=.git/ca-sandbox-nested-tips
cd -P . || exit
top=$PWD
tab='	'
newline='
'
dependencies="node_modules${newline}__pycache__$newline.venv"

# shared_excludes names the dependencies that a new box on overlays has from its start.
shared_excludes=$HOME/.ca-sandbox/shared-excludes

repo_git() {
	git -c core.fsmonitor= -c core.hooksPath=/dev/null -c core.quotePath=false "$@" </dev/null
}

scratch_git() {
	HOME=$scratch XDG_CONFIG_HOME=$scratch GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
		GIT_ATTR_NOSYSTEM=1 GIT_DIR=$scratch GIT_OBJECT_DIRECTORY=$objects git "$@"
}

# open_scratch [FORMAT] makes the scratch repository, on the repository's own disk if it can.
open_scratch() {
	scratch=$(mktemp -d "$top/.git/ca-sandbox.XXXXXX" 2>/dev/null || mktemp -d) || exit
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 1' HUP INT TERM PIPE
	mkdir "$scratch/refs" "$scratch/info" "$scratch/objects" || exit
	echo 'ref: refs/heads/main' >"$scratch/HEAD"
	echo '* -text -ident -filter !eol !diff !working-tree-encoding' >"$scratch/info/attributes"
	{ echo "$dependencies" && cat "$shared_excludes" 2>/dev/null; } >"$scratch/dependencies"
	unknown=1111111111111111111111111111111111111111
	if [ "${1:-$(repo_git rev-parse --show-object-format)}" = sha256 ]; then
		unknown=${unknown}111111111111111111111111
		printf '[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=sha256\n' >"$scratch/config"
	fi
}

# Below, a path is escaped as git escapes it, but has no quote marks around it.

# list_names prints the paths of the repository in the current directory, with a
# slash after each repository inside it. Untracked paths come last, so that they
# replace a tracked one that is in their way.
list_names() {
	enter_repo || exit
	# What is left of a submodule without its .git is all untracked.
	[ -e .git ] && { [ "$PWD" != "$top" ] || repo_git rev-parse --git-dir >/dev/null 2>&1; } ||
		export GIT_DIR="$scratch"
	tracked=$(repo_git ls-files --stage) || exit
	others=$(repo_git ls-files --others --exclude-standard --exclude-from="$scratch/dependencies") || exit
	printf '%s\n' "$tracked" "$others" | sed -e '/^$/d' -e 's/"\(.*\)"$/\1/' \
		-e "/^160000 .*$tab/s|\$|/|" -e "s/^.*$tab//"
}

# list_files PREFIX prints an entry for `git update-index --index-info` for each
# file at or below the current directory, whose own path is PREFIX.
list_files() {
	names=$(list_names) || exit
	prefix=
	[ -z "$1" ] || prefix=$(printf '%s\n' "$1" | sed 's/[\\&|]/\\&/g')
	printf '%s\n' "$names" | sed -n "/[^/]\$/s|.*|100644 $unknown$tab\"$prefix&\"|p" || exit
	case $names$newline in */"$newline"*)
		printf '%s\n' "$names" | sed -n 's|/$||p' | while IFS= read -r name; do
			(list_nested "$1$name" "$name") || exit
		done
		;;
	esac
}

# list_nested PATH NAME lists a submodule or a nested repository.
list_nested() {
	# shellcheck disable=SC2059 # printf undoes the escapes; the dot keeps a last newline.
	dir=$(printf "./$(printf '%s\n' "$2" | sed -e 's/%/%%/g' -e 's/\\"/\\042/g').")
	dir=${dir%.}
	if [ -L "$dir" ] || [ ! -d "$dir" ]; then
		printf '100644 %s\t"%s"\n' "$unknown" "$1"
		return
	fi
	expected=$PWD${dir#.}
	cd -P "$dir" 2>/dev/null || {
		printf 'left out, since it cannot be entered: %s\n' "$1" >&2
		return
	}
	[ "$PWD" != "$expected" ] || list_files "$1/"
}

# take_snapshot [TREE] fills the scratch index. The files of TREE count even if
# they are now ignored. Entries start with no content, and `add` reads them all.
take_snapshot() {
	(list_files "") >"$scratch/files" || exit
	[ $# = 0 ] || scratch_git read-tree "$1" || exit
	scratch_git update-index --add --replace --index-info <"$scratch/files" || exit
	scratch_git add --update --ignore-errors </dev/null 2>"$scratch/errors"
	[ $? -le 1 ] || { cat "$scratch/errors" >&2 && exit 1; }
	[ -s "$scratch/errors" ] || return 0
	[ $# = 1 ] || set -- "$(scratch_git hash-object -t tree /dev/null)"
	scratch_git diff-index --cached --raw "$1" -- | grep " $unknown [A-Z]*$tab" |
		leave_out "they cannot be read ($(sed -n '1s/.*: //p' "$scratch/errors"))" || exit
}

# leave_out WHY undoes, in the scratch index, the changes that stdin lists as
# `git diff-index --raw` does, and names the first few.
leave_out() {
	cat >"$scratch/undo" || exit
	[ -s "$scratch/undo" ] || return 0
	sed "s/^:\([0-7]*\) [0-7]* \([0-9a-f]*\) [^$tab]*/\1 \2/" "$scratch/undo" |
		scratch_git update-index --replace --index-info || exit
	printf 'left out %s file(s), since %s: %s\n' "$(grep -c '' "$scratch/undo")" "$1" \
		"$(sed -n "1,5s/^[^$tab]*$tab//p" "$scratch/undo" | tr '\n' ' ')" >&2
}
