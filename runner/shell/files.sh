# shellcheck shell=sh
# What the scripts of the file tools share.

# Output and messages are parsed, and names are bytes.
export LC_ALL=C
unset BLOCK_SIZE LS_BLOCK_SIZE CLICOLOR_FORCE GREP_OPTIONS

fail() {
	echo "$1" >&2
	exit 1
}

# Many builds of BusyBox leave out POSIX's cksum.
checksum() {
	if command -v cksum >/dev/null; then cksum; else md5sum; fi <"$1"
}

# Says why $1 is no regular file. ls tells "missing" from "not allowed to look".
need_file() {
	[ -f "$1" ] && return
	[ -d "$1" ] && fail "is a directory"
	ls -dL "$1" >/dev/null && fail "not a regular file"
	exit 1
}
