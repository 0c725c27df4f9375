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
		[ ! -e "$path" ] && [ ! -L "$path" ] || mv "$path" $aside/$n ||
			{ chmod u+rwx "$path" && mv "$path" $aside/$n; } || exit
	done
}

has_sum() { [ "$(sha256sum 2>/dev/null <"$1")" = "$2  -" ]; }

# unedited FILE SUM ends the script unless the file has that content, or is as absent as
# a lockfile that an install added.
unedited() {
	if [ "$2" = absent ]; then
		[ -z "$(find "./$1" -prune ! \( -perm -1000 -mtime +18000 \) 2>/dev/null)" ]
	else
		has_sum "./$1" "$2"
	fi || { printf '%s\n' "$1" && exit 93; }
}

# rewrite FILE OLD NEW N replaces a manifest with stdin. OLD and NEW are sums.
rewrite() {
	copy=$aside/edit-$4
	[ ! -e "./$1" ] || { cp -p "./$1" "$copy.old" && cp -p "./$1" "$copy.draft"; } || exit
	cat >"$copy.draft" && has_sum "$copy.draft" "$3" || exit
	printf '%s %s %s\n' "$4" "$3" "$1" >>$aside/edits || exit
	unedited "$1" "$2"
	mv -f "$copy.draft" "./$1"
}

# put_back spares a manifest that has been edited since we wrote it.
put_back() {
	[ ! -e $aside/ready ] || { remove $aside; return; }
	spared=$HOME/.ca-sandbox/spared.tar
	[ ! -e "$spared" ] || { tar -xpf "$spared" -C "$HOME" && rm "$spared"; }
	[ ! -e $aside/edits ] || while read -r n sum path; do
		has_sum "./$path" "$sum" || cmp -s "./$path" "/deps/changed/$path" || continue
		if [ -e "$aside/edit-$n.old" ]; then mv -f "$aside/edit-$n.old" "./$path"; else rm -f "./$path"; fi
	done <$aside/edits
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
