# shellcheck shell=sh disable=SC2154
# Runs an install script in $shell, and notes for the report its package and the bait that
# was read meanwhile. Its address of the guard tells the guard whose requests these are.
[ -n "$npm_package_name" ] || exec "$shell" "$@"
package=$npm_package_name@$npm_package_version
echo "$package" >>/tmp/scripts-ran

if [ -n "$CA_SANDBOX_PIPE" ]; then
	guard=http://package:$(printf '%s' "$package" | od -An -v -tx1 | tr -d ' \n')@${all_proxy##*[/@]}
	export http_proxy="$guard" https_proxy="$guard" HTTP_PROXY="$guard" HTTPS_PROXY="$guard"
fi

bait_times() { sed '1d; s/ .*//' /tmp/bait | (cd "$HOME" && xargs stat -c '%n %x %z') 2>/dev/null; }

before=$(bait_times)
"$shell" "$@"
status=$?
after=$(bait_times)
[ "$before" = "$after" ] || printf '%s\n' "$before" | grep -vxF "$after" | while read -r file _; do
	# shellcheck disable=SC2088 # the report spells it so
	echo "~/$file $package" >>/tmp/bait-readers
done
exit $status
