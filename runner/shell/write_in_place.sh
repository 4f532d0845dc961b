# shellcheck shell=sh disable=SC2154,SC2012,SC2046
# The end of write.sh: copies $stage over $file, and prints "in place".

check_unchanged
# From here on, stopping would do more harm than finishing.
trap '' HUP INT TERM PIPE
shorten() {
	dd if=/dev/null of="$file" bs=1 seek="$1" 2>/dev/null
}
[ -z "$mode" ] || chmod "$mode" "$file" || abandon
# The file grows first, so that a full disk is met while the old bytes are whole.
set -- $(ls -dn "$file")
if [ "$size" -gt "$5" ] && ! tail -c "+$(($5 + 1))" "$stage" >>"$file"; then
	shorten "$5"
	abandon
fi
{ if [ -r "$file" ]; then cat "$stage" 1<>"$file"; else cat "$stage" >"$file"; fi && shorten "$size"; } ||
	fail "it is partly overwritten; the whole new content is in $stage"
rm -f "$stage"
echo "in place"
