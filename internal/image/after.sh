# shellcheck shell=sh
# Reports what the install did. Leaves in the repository's folder only what the install added, and lists the
# outermost of those paths for restore.sh.
cd /work/repo || exit
echo
lift_bait
touch /tmp/scripts-ran /tmp/scripts-listed /tmp/bait-readers
sort -u /tmp/scripts-ran | sed 's/^/ca-sandbox-report: script /'
sort -u /tmp/scripts-listed | grep -vxFf /tmp/scripts-ran | sed 's/^/ca-sandbox-report: blocked /'
sort -u /tmp/bait-readers | sed 's/^/ca-sandbox-report: bait /'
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
# The engine copies and commits one archive far faster than its files. Only the
# folder that programs know as /deps/node_modules stays as it is.
pack() { tar -cf "$2" -C "$1" . 2>/dev/null || { chmod -R u+rX "$1" && tar -cf "$2" -C "$1" .; }; }
mkdir -p /deps/packed
n=0
while IFS= read -r path; do
	n=$((n + 1))
	[ -d "$path" ] && [ ! -L "$path" ] && [ "$path" != ./node_modules ] || continue
	pack "$path" /deps/packed/$n.tar </dev/null || exit
	rm -rf "$path" 2>/dev/null || { chmod -R u+rwX "$path" && rm -rf "$path"; } || exit
done </deps/added
if [ -d /deps/home ]; then
	cp -a /deps/home/. "$HOME" && rm -rf /deps/home || exit
fi
pack "$HOME" /deps/home.tar || exit
od -An -N16 -tx1 /dev/urandom | tr -d ' ' >/deps/stamp
