# Prints a line for each thing that has happened since the install and the build,
# an empty line, and the manifests of the install.
PATH=/usr/bin:/bin:$PATH

# redate gives the present time to each source that has been moved or copied in with an old one since
# the last test, which make and its like would pass over. $tested is from then, and lists the inodes.
redate() {
	inodes() { git_files --cached --others | each stat -c '%i %n'; }
	{
		walk -type f -cnewer "$tested"
		# Moving a folder changes no time within it.
		if [ -s "$tested" ]; then inodes | except "$tested" | cut -d ' ' -f 2-; else git_files --modified; fi
	} | each stat -c '%Y %Z %A %n' | # a sticky file is an install's, and is known by its date
		awk -v last="$(stat -c %Y "$tested")" '$3 ~ /^-.*[^tT]$/ && ($1 < last || $2 - $1 > 1)' |
		cut -d ' ' -f 4- >"$records/moved"
	# What git does not track may be a build's output. So only text is taken, and the rest ends up newer.
	git_files --others | among "$records/moved" | each grep -Il '' | each touch -c
	[ ! -s "$records/moved" ] || sleep 0.02
	git_files --cached | among "$records/moved" | each touch -c
	inodes >"$tested"
}
tested=$records/tested
mkdir -p "$records" && { [ -e "$tested" ] || touch -t 197001020000 "$tested"; } && redate 2>/dev/null

[ ! -e "$records/installed" ] || echo "base $(cat "$records/installed")"
git_files --others --ignored --directory | sed 's/^/ignored /'
if [ -e "$state/ended" ]; then
	sed 's/^/made /' "$state/made"
	sed 's/^/stale /' "$state/stale"
	{ walk ! -type d -cnewer "$state/ended" || [ -n "$(walk -cnewer "$state/began")" ] || echo .; } |
		sed 's/^/changed /'
	walk | awk -v list="$state/files" '{ has[$0] }
		END { while ((getline line <list) > 0) if (!(line in has)) print "gone " line }'
else
	echo 'changed .'
fi
echo
cat "$records/manifests.tar" 2>/dev/null || :
