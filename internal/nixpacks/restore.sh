# Puts back what keep.sh took. Tools write to these folders, so they are copies.
for path in /deps/home/* /deps/home/.[!.]*; do
	[ -e "$path" ] && [ ! -e "$HOME/${path##*/}" ] || continue
	cp -a "$path" "$HOME/"
done
while IFS= read -r path; do
	[ -e "/deps/tree/$path" ] && [ ! -e "$path" ] && [ ! -L "$path" ] || continue
	mkdir -p "${path%/*}"
	cp -a "/deps/tree/$path" "$path"
	if [ -d .git ]; then
		mkdir -p .git/info
		printf '%s\n' "${path#.}" | sed 's/[][*?\\ ]/\\&/g' >>.git/info/exclude
	fi
done </deps/added
