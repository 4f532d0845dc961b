# shellcheck shell=sh
# Lists $3 entries of directory $1, after the first $2. Prints the count of all
# entries; then type, name and link target of each listed one; every field ended
# by NUL; then a line SIZE/NAME/ for each file.

if ! cd "$1" 2>/dev/null; then
	ls -d "$1/." >/dev/null && fail "permission denied"
	exit 1
fi
[ -r . ] || fail "permission denied"
first=$(($2 + 1)) last=$(($2 + $3)) count=0
set --
for name in .[!.]* ..?* *; do
	[ -e "$name" ] || [ -h "$name" ] || continue
	count=$((count + 1))
	[ $count -ge $first ] && [ $count -le $last ] && set -- "$@" "$name"
done
printf '%s\0' $count $#
for name; do
	shift
	if [ -h "$name" ]; then
		printf 'symlink\0%s\0' "$name"
		readlink "./$name"
		printf '\0'
	elif [ -d "$name" ]; then
		printf 'directory\0%s\0\0' "$name"
	elif [ -f "$name" ]; then
		printf 'file\0%s\0\0' "$name"
		set -- "$@" "./$name"
	else
		printf 'other\0%s\0\0' "$name"
	fi
done
[ $# = 0 ] && exit
# POSIX has no stat. GNU and BusyBox take -c; macOS and the BSDs take -f.
stat -c '%s/%n/' "$@" 2>/dev/null || stat -c %s / >/dev/null 2>&1 || stat -f '%z/%N/' "$@" 2>/dev/null
exit 0
