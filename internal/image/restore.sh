# shellcheck shell=sh
# Gives a box what the install added to the repository and to HOME. With CA_SANDBOX_SHARING it fills an image's
# shared layers instead, and a new box on those then copies only the rest.

remove() { rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1" && rm -rf "$1"; }; }

# merge FROM TO copies the files that TO lacks: with no input, -i spares each that it has.
# BusyBox's cp -n would copy none, and its tar -k would stop at the first.
merge() { cp -ai "$1/." "$2" </dev/null 2>/dev/null || :; }

# hide has git pass over the paths that stdin lists.
hide() { sed 's/^\.//; s/[][*?\\ ]/\\&/g' >>"$excludes"; }

# contents FOLDER lists its files one by one, so that hiding them hides none that a user adds.
# A folder that is a tool's alone stands for all that it holds.
contents() {
	find "$1" -name '*
*' -prune -o -type d \( -name node_modules -o -name .venv -o -name __pycache__ \
		-o -exec test -e '{}/CACHEDIR.TAG' \; \) -prune -print -o ! -type d -print
}

# A kept volume has an earlier copy. It stays, with the guest's changes, if it is
# of this install; and nothing but dependencies is ever replaced.
restore() {
	stamp=$1/.sandbox-stamp
	case $1 in
	*/node_modules | */.venv)
		[ "$(cat "$stamp" 2>/dev/null)" != "$(cat /deps/stamp)" ] || return 0
		[ -n "$(git --literal-pathspecs ls-files -- "$1" 2>/dev/null | head -n 1)" ] || remove "$1"
		;;
	*/.pnp.*) git --literal-pathspecs ls-files --error-unmatch -- "$1" >/dev/null 2>&1 || rm -f "$1" ;;
	*) [ -z "$(find "$1" -prune -type f -perm -1000 -mtime +18000 2>/dev/null)" ] || rm -f "$1" ;;
	esac
	# A volume that has lost its overlay has a device for each file that was deleted.
	[ ! -d "$1" ] || find "$1" -type c -exec rm -f {} + 2>/dev/null || :
	if [ -d "$1" ] && [ -d "/deps/repo/$1" ]; then
		merge "/deps/repo/$1" "$1"
	elif [ -f "$1/CACHEDIR.TAG" ] && [ -f "$packed" ]; then # a build's cache must not mix two installs
		tar -xf "$packed" -C "$1" || :
	elif [ -d "$1" ] && [ -f "$packed" ]; then
		unpacked=$(mktemp -d "$HOME/.sandbox-XXXXXX")
		tar -xf "$packed" -C "$unpacked"
		(cd "$unpacked" && contents .) | while IFS= read -r name; do
			[ -e "$1/$name" ] || [ -L "$1/$name" ] || printf '%s\n' "$1${name#.}"
		done | hide
		merge "$unpacked" "$1"
		remove "$unpacked"
	elif [ ! -e "$1" ] && [ ! -L "$1" ]; then
		if [ -f "$packed" ]; then
			mkdir "$1"
			tar -xf "$packed" -C "$1"
		else
			cp -a "/deps/repo/$1" "$1"
		fi
		# Until it is edited, the sticky bit and this date keep a lockfile of ours out of later plans.
		[ ! -f "$1" ] || [ -L "$1" ] || { chmod +t "$1" && touch -t 197101010000 "$1"; }
		contents "$1" | hide
	fi
	case $1 in
	*/node_modules | */.venv)
		[ ! -d "$1" ] || [ -L "$1" ] || cp /deps/stamp "$stamp"
		echo 'ca-sandbox: new dependencies'
		;;
	esac
}

# settings prints the sum, size and name of each file in HOME that may be a tool's settings. Stores lie deeper.
settings() {
	find . .config -maxdepth 2 -name .ca-sandbox -prune -o -type f -size -2048 -exec cksum {} + 2>/dev/null |
		sed 's,^\([0-9]* [0-9]* \)\.config/,\1./.config/,'
}

# except FILE passes on the lines that are not in it.
except() { awk -v list="$1" 'BEGIN { while ((getline line <list) > 0) has[line] } !($0 in has)'; }

# restore_home spares the settings that are not as an install left them. BusyBox's tar
# cannot leave files out, so they are put aside. After a cancel, swap.sh puts them back.
restore_home() (
	packed=$(cd /deps/ && pwd)/home.tar own=.ca-sandbox
	cd "$HOME" && mkdir -p $own && touch $own/settings || exit
	settings | except $own/settings >$own/edited
	if [ -s $own/edited ]; then
		spared=$(tar -tf "$packed" | awk -v list=$own/edited '
			BEGIN { while ((getline line <list) > 0) { sub(/^[0-9]+ [0-9]+ /, "", line); edited[line] } } $0 in edited')
		[ -z "$spared" ] || printf '%s\n' "$spared" | tr '\n' '\000' | xargs -0 tar -cf $own/spared.tar || exit
	fi
	code=0
	tar -xf "$packed" || code=$?
	[ ! -e $own/spared.tar ] || { tar -xpf $own/spared.tar && rm $own/spared.tar; } || exit
	settings | except $own/edited >>$own/settings
	rm $own/edited
	exit $code
)

is_shared() { case $1 in */node_modules | */.venv | */target) ;; *) return 1 ;; esac }

# The layers say what git is to pass over in them, and by that file a box knows that it is new.
shared_excludes=$HOME/.ca-sandbox/shared-excludes
excludes=/dev/null on_layers=
if [ -n "${CA_SANDBOX_SHARING-}" ]; then
	excludes=/tmp/excludes
	echo >$excludes
elif [ -d .git ]; then
	excludes=.git/info/exclude
	mkdir -p .git/info && echo >>$excludes
fi
if [ -z "${CA_SANDBOX_SHARING-}" ] && [ -f "$shared_excludes" ]; then
	on_layers=yes
	cat "$shared_excludes" >>$excludes && rm "$shared_excludes"
fi
[ -n "$on_layers" ] || restore_home &
n=0
while IFS= read -r path; do
	n=$((n + 1))
	packed=/deps/packed/$n.tar
	if [ -n "${CA_SANDBOX_SHARING-}" ]; then
		is_shared "$path" || continue
		mkdir -p "${path%/*}"
	elif [ -n "$on_layers" ] && is_shared "$path" && [ -e "$path" ]; then
		continue
	fi
	if [ -d "${path%/*}" ] && { [ -f "$packed" ] || [ -e "/deps/repo/$path" ] || [ -L "/deps/repo/$path" ]; }; then
		restore "$path" </dev/null
	fi
done </deps/added
[ -n "${CA_SANDBOX_SHARING-}" ] || [ ! -d /deps/changed ] || cp -R /deps/changed/. .
wait $!
[ -z "${CA_SANDBOX_SHARING-}" ] || cp $excludes "$shared_excludes"
