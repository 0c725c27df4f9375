# shellcheck shell=sh disable=SC2086,SC2154
# Unpacks the packages in $required and $optional, with all that they depend on,
# into the current folder. Nothing runs as root, so no package's own script runs.

note() { printf '\n%s%s\n' "$note_prefix" "$*"; }

# lacking NAME... prints those that the base does not have.
lacking() {
	for name; do
		grep -qsxF "Package: $name" /var/lib/dpkg/status || command -v "${name%-build}" >/dev/null || printf '%s ' "$name"
	done
}
required=$(lacking $required) optional=$(lacking $optional)
[ -n "$required$optional" ] || exit 0
command -v apt-get >/dev/null || { echo "the base has no apt-get, and lacks $required$optional" && exit 1; }

mkdir -p "$HOME/lists/partial" "$HOME/cache/archives/partial"
apt() {
	apt-get -q -y --no-install-recommends -o Dir::State::Lists="$HOME/lists" -o Dir::Cache="$HOME/cache" \
		-o Dir::Cache::pkgcache=packages.bin -o Dir::State::extended_states=/tmp/states -o Dir::Log=/tmp \
		-o Debug::NoLocking=1 -o APT::Cmd::Pattern-Only=true \
		-o APT::Update::Error-Mode=any -o Acquire::Languages=none -o Acquire::Retries=1 -o Acquire::http::Timeout=20 \
		${SSL_CERT_FILE:+-o "Acquire::https::CAInfo=$SSL_CERT_FILE"} "$@"
}
apt update || { echo "the base's package sources cannot be reached" && exit 1; }

# fits NAME... tells whether they can be installed together, in a download of 400 MB.
fits() {
	apt install --print-uris "$@" >/tmp/uris 2>/dev/null &&
		awk '/^\047/ { total += $3 } END { exit total > 4e8 }' /tmp/uris
}
wanted="$required$optional"
if ! fits $wanted; then
	wanted=$required left=
	for name in $optional; do
		if fits $wanted $name; then wanted="$wanted $name"; else left="$left $name"; fi
	done
	[ -z "$left" ] || note "the repository names system packages that the base's sources lack," \
		"or that are too large, and they were left out:$left"
fi
[ -n "$wanted" ] || exit 0
apt install --download-only $wanted

: >/tmp/defaults
for package in "$HOME"/cache/archives/*.deb; do
	[ -e "$package" ] || continue
	dpkg-deb --extract "$package" .
	# What most scripts do is to name a default, such as the libblas that programs load.
	dpkg-deb --info "$package" postinst 2>/dev/null | sed -e :a -e '/\\$/{N; s/\\\n//; ba' -e '}' |
		grep -Eo -e '--(install|slave)[[:space:]]+/(usr|bin|lib)/[^$ "]+[[:space:]]+[^ ]+[[:space:]]+/[^$ "]+' \
			>>/tmp/defaults || :
done
while read -r _ link _ target; do
	[ -e ".$link" ] || [ ! -e ".$target" ] || { mkdir -p ".${link%/*}" && ln -sf "$target" ".$link"; }
done </tmp/defaults || :

for dir in bin sbin lib lib64; do
	if [ -L /$dir ] && [ -d $dir ] && [ ! -L $dir ]; then
		mkdir -p usr/$dir && cp -a $dir/. usr/$dir && rm -rf $dir
	fi
done
find . -mindepth 1 -maxdepth 1 ! -name usr ! -name etc ! -name opt ! -name bin ! -name sbin ! -name lib \
	-exec rm -rf {} +
rm -rf usr/share/doc usr/share/man usr/share/locale
# The base's own files stay as they are.
find . -mindepth 1 | while IFS= read -r path; do
	there=${path#.}
	[ -d "$there" ] && [ ! -L "$there" ] && [ -d "$path" ] && [ ! -L "$path" ] && continue # the two folders merge
	if [ -e "$there" ] || [ -L "$there" ]; then printf '%s\0' "$path"; fi
done >/tmp/present
xargs -0 rm -rf </tmp/present
