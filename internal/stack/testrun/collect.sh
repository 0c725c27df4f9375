# shellcheck shell=sh
# Prints the reports of the suite whose folder is $1, and removes that. Each has a heading of
# its format, size, folder and source file, with tabs between.
reports=$1
trap 'rm -rf "$reports"' EXIT
[ -e "$reports/began" ] || exit 0

emit() {
	size=$(($(wc -c <"$2")))
	printf '%s\t%s\t%s\t%s\n' "$1" "$size" "${3-}" "${4-}"
	[ "$size" = 0 ] || head -c "$size" "$2"
}

emit_class() {
	class=${2##*/TEST-} class=${class%.xml}
	for source in "$3"/src/*/*/"$(printf %s "${class%%\$*}" | tr . /)".*; do break; done
	[ -f "$source" ] || source=
	emit "$1" "$2" "$3" "$source"
}

for format in go records cargo steps parts; do
	# shellcheck disable=SC2045 # the names are ours
	for file in $(cd "$reports" && ls -tr -- *."$format" 2>/dev/null); do emit "$format" "$reports/$file"; done
done

for file in "$reports"/googletest/*.xml; do [ ! -f "$file" ] || emit googletest "$file" .; done

# A build within a build's output was started by a test.
find . \( -name node_modules -o -name .git -o -name .venv \) -prune -o \
	-type f \( -name 'TEST-*.xml' -o -name '*.trs' \) -newer "$reports/began" -print 2>/dev/null |
	sort | while IFS= read -r file; do
	[ -f "$file" ] || continue
	case $file in
	*.trs) emit automake "$file" "${file%/*}" "${file%.trs}" ;;
	*/target/*/target/* | */build/tmp/* | */build/resources/* | */target/*classes/* | */junitreports/*) ;;
	*/target/surefire-reports/* | */target/failsafe-reports/*) emit_class maven "$file" "${file%/target/*}" ;;
	*/surefire-reports/* | */failsafe-reports/*) emit_class maven "$file" "${file%/*/*-reports/*}" ;;
	*/build/test-results/*)
		module=${file%/build/test-results/*}
		# Other runners are often told to write here too.
		[ ! -d "${file%/*}/binary" ] || emit_class gradle "$file" "$module"
		;;
	esac
done
printf 'end\t0\t\t\n'
