# shellcheck shell=sh
# Prints at most $2 bytes of "PATH NUL LINE:TEXT" for the matches under $1, in
# files named like $3, under locale $4. The rest are grep's flags and pattern.

root=$1 limit=$2 include=$3 LC_ALL=$4
shift 4
[ -e "$root" ] || need_file "$root"
[ -r "$root" ] || fail "permission denied"
# The slash has grep and find follow a root that is a link.
[ -d "$root" ] && root=${root%/}/

{ said=$({ grep -rnHI --null -D skip --include="$include" "$@" "$root" | head -c "$limit" >&3; } 2>&1); } 3>&1
status=$?
[ "$said" ] || exit $status
# The complaint is of some files, or else of the flags or the pattern.
grep --null "$@" /dev/null 2>/dev/null
if [ $? = 1 ]; then
	printf '%s\n' "$said" >&2
	exit $status
fi
echo | grep -q "$@"
[ $? -le 1 ] || exit 2

# BusyBox's grep cannot set a file's name apart from its line.
# shellcheck disable=SC2016
find "$root" -type f -name "$include" -exec sh -c '
	flags=$1 pattern=$3
	shift 3
	for file; do
		grep -q "$flags" -e "$pattern" "$file" || continue
		[ "$(head -c 4096 "$file" | tr -dc "\\000" | wc -c)" -eq 0 ] || continue
		grep -n "$flags" -e "$pattern" "$file" | while IFS= read -r line; do
			printf "%s\\0%s\\n" "$file" "$line"
		done || exit
	done' sh "$@" {} + | head -c "$limit"
