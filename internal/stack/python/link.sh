# ignore RULE hides new files from git status and from diff.
ignore() {
	[ -d .git ] || return 0
	[ -d .git/info ] || mkdir .git/info
	grep -qsxF -- "$1" .git/info/exclude || printf '\n%s\n' "$1" >>.git/info/exclude
}

# exclude PATH is ignore for one path.
exclude() { ignore "$(printf '/%s' "$1" | sed 's/[][*?\\]/\\&/g')"; }

# restore PATH supplies a lockfile that the installer had to make.
restore() {
	if [ -f "/deps/made/$1" ] && [ ! -s "$1" ]; then
		cat "/deps/made/$1" >"./$1"
		exclude "$1"
	fi
}

# supply PATH CONTENT writes a file that a build would have made.
supply() {
	[ -e "$1" ] || printf '%s' "$2" >"./$1"
	exclude "$1"
}
