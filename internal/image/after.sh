# shellcheck shell=sh
# Reports what the install did. Leaves in the repository's folder only what the install added, and lists the
# outermost of those paths for restore.sh.
cd /work/repo || exit
echo
lift_bait
sort -u /tmp/scripts-ran 2>/dev/null | sed 's/^/ca-sandbox-report: script /'
rm -rf .git
find . -name node_modules -prune -print -o -print | awk '
	NR == FNR { given[$0]; next }
	{ parent = $0; sub("/[^/]*$", "", parent) }
	!($0 in given) && parent in given
' /tmp/given - >/deps/added || exit
xargs -0 rm -f </tmp/given-files
xargs -0 rmdir </tmp/given-folders 2>/dev/null
# The user's logins are in /tmp, behind these links.
find "$HOME" -maxdepth 1 -type l -lname '/tmp/*' -exec rm {} + 2>/dev/null
# The stores are most of the files, and the engine copies one archive far faster.
if [ -d /deps/home ]; then
	cp -a /deps/home/. "$HOME" && rm -rf /deps/home || exit
fi
tar -cf /deps/home.tar -C "$HOME" . 2>/dev/null || { chmod -R u+rX "$HOME" && tar -cf /deps/home.tar -C "$HOME" .; } || exit
od -An -N16 -tx1 /dev/urandom | tr -d ' ' >/deps/stamp
