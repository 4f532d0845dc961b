# shellcheck shell=sh
# Prints at most $3 bytes of file $1 from line $2. A negative line counts from
# the end, and then the number of lines from there on comes first.

need_file "$1"
[ -r "$1" ] || fail "permission denied"
case $2 in
1) exec head -c "$3" "$1" ;;
-*)
	echo "$(tail -n "${2#-}" "$1" | sed -n '$=')" ""
	tail -n "${2#-}" "$1" | head -c "$3"
	;;
*) tail -n "+$2" "$1" | head -c "$3" ;;
esac
