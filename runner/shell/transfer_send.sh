# shellcheck shell=sh disable=SC2154
# Prints "KIND SIZE MODE TIME", a newline, where $1 leads and a NUL; then a
# file's bytes or a directory's archive. A tree is measured only if $2 is not 0.
# The content is complete only if the status is 0.

resolve "$1"
# POSIX has no stat. GNU and BusyBox take -c; macOS and the BSDs take -f.
if stat -c %s / >/dev/null 2>&1; then
	flag=-c size_format=%s format='%s %a %Y'
else
	flag=-f size_format=%z format='%z %Lp %m'
fi

if [ -d "$resolved" ]; then
	need_tar
	cd "$resolved" 2>/dev/null || fail "permission denied"
	total=0
	# Past the limit, the rest need not be counted.
	[ "$2" = 0 ] || total=$(find . -type f -exec stat $flag $size_format {} + 2>/dev/null | {
		while [ $total -le "$2" ] && read -r size; do total=$((total + size)); done
		echo $total
	})
	printf 'tree %s 0 0\n%s\0' "$total" "$resolved"
	exec tar -cf - .
fi

need_file "$resolved"
[ -r "$resolved" ] || fail "permission denied"
before=$(stat $flag "$format" "$resolved") || exit
printf 'file %s\n%s\0' "$before" "$resolved"
cat "$resolved" || exit
[ "$(stat $flag "$format" "$resolved")" = "$before" ] || fail "the file changed as we read it"
