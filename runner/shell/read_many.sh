# shellcheck shell=sh
# Prints at most $2 bytes of each further argument, the way head prints several
# files. $1 is a spelling of /dev/null that no content can guess, so its heading
# ends each file's part.

divider=$1 limit=$2
shift 2

# One head serves all files, but cannot say which of them a message is about.
together() {
	for path; do
		case $path in *'<=='*) return 1 ;; esac
		[ -f "$path" ] && [ -r "$path" ] || return
		shift
		set -- "$@" "$path" "$divider"
	done
	[ $# = 0 ] || head -c "$limit" "$@" 2>/dev/null
}
together "$@" && exit

printf 'again %s' "$divider"
for path; do
	echo '==> file <=='
	if [ -f "$path" ]; then head -c "$limit" "$path"; else (need_file "$path"); fi
	printf '\n==> %s <==\n' "$divider"
	printf %s "$divider" >&2
done
