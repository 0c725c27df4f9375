# What is there already stays, except for links that no longer lead anywhere.
[ -f /deps/links/.list ] || exit 0
while IFS= read -r modules; do
	if [ -d "$modules" ]; then
		find "./$modules" -maxdepth 2 -type l -exec sh -c \
			'for link; do [ -e "$link" ] || rm "$link"; done' sh {} +
		cp -RPn "/deps/links/$modules/." "./$modules" || true
	elif [ -d "./${modules%node_modules}" ]; then
		[ ! -L "$modules" ] || rm "./$modules"
		cp -RP "/deps/links/$modules" "./$modules"
	fi
done </deps/links/.list
ignore node_modules/
