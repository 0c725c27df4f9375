# exclude PATH hides a path from git status and from diff.
exclude() {
	[ -d .git ] || return 0
	mkdir -p .git/info
	rule=$(printf '/%s' "$1" | sed 's/[][*?\\]/\\&/g')
	grep -qsxF -- "$rule" .git/info/exclude || printf '\n%s\n' "$rule" >>.git/info/exclude
}

# restore PATH supplies a lockfile that the installer had to make.
restore() {
	if [ -f "/deps/made/$1" ] && [ ! -s "$1" ]; then
		cat "/deps/made/$1" >"./$1"
		exclude "$1"
	fi
}
