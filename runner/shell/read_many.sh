# shellcheck shell=sh
# Prints at most $2 bytes of each further argument. On both streams, $1 ends
# each file's part.

boundary=$1 limit=$2
shift 2
for path; do
	if [ -f "$path" ]; then head -c "$limit" "$path"; else (need_file "$path"); fi
	printf %s "$boundary"
	printf %s "$boundary" >&2
done
