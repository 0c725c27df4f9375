# The record of the repository's own build. Each list holds a path on a line:
#   files   all that was there when the build ended
#   made    what the build made, to be removed before the next
#   edited  what it made and something has changed since, which is never removed
#   stale   the edited files, when a build that once worked has failed and left them in place
records=$HOME/.ca-sandbox state=.git/ca-sandbox-build
[ -d .git ] || state=$records/build

# walk TEST... lists the repository, but for what managers and compilers keep track of themselves.
walk() {
	find . \( -name .git -o -name '*
*' -o -type d \( -name node_modules -o -name .venv -o -name __pycache__ -o -name .tox -o -name .sandbox-build \
		-o \( -name target -exec test -e '{}/CACHEDIR.TAG' \; \) \) \) -prune -o "$@" -print 2>/dev/null
}

# These pass on the lines that are in a file, or are not.
member() { awk -v want="$1" -v list="$2" 'BEGIN { while ((getline line <list) > 0) has[line] } ($0 in has) == want'; }
among() { member 1 "$1"; }
except() { member 0 "$1"; }

# In a list, \001 stands for a newline in a name. each runs a command on a list's files.
as_lines() { tr '\n\000' '\001\n'; }
each() { tr '\001\n' '\n\000' | xargs -0 -r "$@"; }

git_files() { git -c core.fsmonitor= ls-files -z --exclude-standard "$@" 2>/dev/null | as_lines | sed 's,^,./,'; }

# begin_build removes what the last build made, which a new box would not have.
begin_build() (
	PATH=/usr/bin:/bin:$PATH
	mkdir -p "$state" && touch "$state/made" "$state/edited" || exit
	git_files --cached --others >"$state/seen"
	if [ -s "$state/made" ]; then
		walk ! -type d -newer "$state/began" ! -newer "$state/ended" | among "$state/made" | except "$state/seen" |
			each rm -f
		walk -type d | among "$state/made" | sort -r | each rmdir 2>/dev/null
		walk ! -type d | among "$state/made" | except "$state/seen" >>"$state/edited"
		: >"$state/made"
	fi
	rm -f "$state/failed" "$state/ended"
	walk >"$state/files"
	: >"$state/began"
)

fail_build() { : >"$state/failed"; }

# end_build [hide] records the build. With hide, every new file is the build's, and git
# is told to pass over it. Without, a user may have been at work, and only what git ignores is.
end_build() (
	PATH=/usr/bin:/bin:$PATH
	if [ $# = 1 ] && [ -d .git/info ]; then
		git_files --others -x node_modules -x .venv -x __pycache__ | except "$state/seen" | except "$state/files" |
			sed 's/^\.//; s/[][*?\\ ]/\\&/g' | tr '\001' '?' >>.git/info/exclude
	fi
	git_files --cached --others >"$state/seen"
	walk -newer "$state/began" | among "$state/edited" >"$state/again"
	walk >"$state/now"
	except "$state/files" <"$state/now" | cat - "$state/again" | except "$state/seen" >"$state/made"
	among "$state/edited" <"$state/now" | except "$state/again" >"$state/stale"
	cp "$state/stale" "$state/edited" && mv "$state/now" "$state/files"
	[ -e "$state/failed" ] || : >"$state/worked"
	[ -e "$state/failed" ] && [ -e "$state/worked" ] || : >"$state/stale"
	rm -f "$state/seen" "$state/again"
	: >"$state/ended"
)
