# Prints a line for each thing that has happened since the install and the build,
# an empty line, and the manifests of the install.
PATH=/usr/bin:/bin:$PATH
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
cat "$manifests" 2>/dev/null || :
