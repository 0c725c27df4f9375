# Lays out each node_modules from $from: /deps/links for links, /deps for copies.
# What is there already stays, except for links that no longer lead anywhere, and
# a folder whose stamp says that it is of the other form or of another install.
[ -f /deps/links/.list ] || exit 0
while IFS= read -r modules; do
	stamp=$modules/.sandbox-stamp
	if [ -f "./$stamp" ] && [ "$(cat "./$stamp")" != "$(cat "$from/$stamp")" ]; then
		rm -rf "./$modules"
	fi
	if [ -d "$modules" ]; then
		find "./$modules" -maxdepth 2 -type l -exec sh -c \
			'for link; do [ -e "$link" ] || rm "$link"; done' sh {} +
		cp -RPn "$from/$modules/." "./$modules" || true
	elif [ -d "./${modules%node_modules}" ]; then
		[ ! -L "$modules" ] || rm "./$modules"
		cp -RP "$from/$modules" "./$modules"
	fi
done </deps/links/.list
ignore node_modules/
