# Moves to /deps what the install added to the repository and to the home folder.
mkdir -p /deps/tree /deps/home
find . | awk '
	NR == FNR { before[$0]; next }
	{ parent = $0; sub("/[^/]*$", "", parent) }
	!($0 in before) && parent in before
' /tmp/nixpacks-before - >/deps/added
while IFS= read -r path; do
	[ -e "$path" ] || [ -L "$path" ] || continue
	mkdir -p "/deps/tree/${path%/*}"
	cp -a "$path" "/deps/tree/$path"
done </deps/added
rm -rf "$HOME/.npm"
cp -a "$HOME/." /deps/home
