# shellcheck shell=sh
# A sync puts the folders of dependencies aside, so that a failure can put them back.
aside=/work/repo/.sandbox-aside
cd /work/repo || exit

remove() { rm -rf "$@" 2>/dev/null || { chmod -R u+rwX "$@" && rm -rf "$@"; }; }

put_aside() {
	remove $aside && mkdir $aside && echo '*' >$aside/.gitignore || return
	n=0
	grep -sE '/(node_modules|\.venv)$' /deps/added | while IFS= read -r path; do
		[ -z "$(git --literal-pathspecs ls-files -- "$path" 2>/dev/null | head -n 1)" ] || continue
		n=$((n + 1))
		printf '%s %s\n' $n "$path" >>$aside/list
		[ ! -e "$path" ] && [ ! -L "$path" ] || mv "$path" $aside/$n || { chmod u+rwx "$path" && mv "$path" $aside/$n; } || exit
	done
}

put_back() {
	[ ! -e $aside/list ] || while read -r n path; do
		remove "$path"
		[ ! -e "$aside/$n" ] && [ ! -L "$aside/$n" ] || mv "$aside/$n" "$path"
	done <$aside/list
	remove $aside
}

# unpack_again FOLDER... empties those in HOME, apart from a store that lies within.
unpack_again() {
	for dir; do
		for entry in "$HOME/$dir"/*; do
			[ "${entry##*/}" = cache ] || remove "$entry"
		done
	done
}
