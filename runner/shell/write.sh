# shellcheck shell=sh disable=SC2154,SC2012,SC2046
# Replaces file $1 with $3 bytes, staged under the name $2, with mode $4 if that
# is not empty. The bytes are the input. For an edit they are the first $6 bytes
# of the file, the input, and the file from byte $7 on, and the file must still
# have the checksum $5. Prints "in place" if the file could not be renamed over.

name=$2 size=$3 mode=$4 checksum=${5-} keep=${6-} resume=${7-}
resolve "$1"
file=$resolved directory=${resolved%/*}/
stage=$directory$name in_place='' owner=''
# ls prints a name in a way of its own, so only its first fields are read.
set -f

abandon() {
	rm -f "$stage"
	exit 1
}
create() {
	(set -C && umask "$1" && : >"$stage")
}
check_unchanged() {
	[ -z "$checksum" ] || [ "$(checksum "$file")" = "$checksum" ] ||
		(fail "changed since it was read") || abandon
}
trap abandon HUP INT TERM PIPE
# Past a size limit, a write should fail and not be killed.
trap '' XFSZ

if [ -e "$file" ]; then
	need_file "$file"
	[ -w "$file" ] || fail "permission denied"
	if create 077 2>/dev/null; then
		# GNU's cp takes ACLs and labels too, and spares the copy.
		cp --attributes-only --preserve=all "$file" "$stage" 2>/dev/null ||
			cp -p "$file" "$stage" 2>/dev/null
		set -- $(ls -dn "$file")
		permissions=$1 owner="$3 $4"
		[ "$2" = 1 ] && [ -w "$stage" ] || in_place=1
	else
		in_place=1
	fi
	if [ "$in_place" ]; then
		rm -f "$stage" 2>/dev/null
		stage=${TMPDIR:-/tmp}/$name
		create 077 || exit
	fi
else
	[ -z "$checksum" ] || fail "changed since it was read"
	[ -d "$directory" ] || mkdir -p "$directory" || exit
	if [ "$mode" ]; then create 077; else (set -C && : >"$stage"); fi || exit
fi

if [ "$checksum" ]; then
	{ [ "$keep" = 0 ] || head -c "$keep" "$file"; } && cat && tail -c "+$resume" "$file"
else
	cat
fi >"$stage" || abandon

# A cut link looks like the end of the input.
set -- $(ls -dn "$stage")
if [ "$5" != "$size" ]; then
	check_unchanged
	(fail "the content arrived incomplete") || abandon
fi
if [ -z "$in_place" ] && [ "$owner" ]; then
	# Writing clears the set-id bits.
	if [ "$owner" = "$3 $4" ] && [ "$permissions" != "$1" ]; then
		[ -u "$file" ] && chmod u+s "$stage"
		[ -g "$file" ] && chmod g+s "$stage"
		set -- $(ls -dn "$stage")
	fi
	# What the account cannot give a new file is kept by not renaming.
	[ "$permissions $owner" = "$1 $3 $4" ] || in_place=1
fi

if [ -z "$in_place" ]; then
	[ -z "$mode" ] || chmod "$mode" "$stage" || abandon
	check_unchanged
	# A file that is a mount point cannot be renamed over.
	mv -f "$stage" "$file" 2>/dev/null && exit
	[ -f "$file" ] || mv -f "$stage" "$file" || abandon
fi

# From here on, stopping would do more harm than finishing.
check_unchanged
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
if [ -r "$file" ]; then cat "$stage" 1<>"$file"; else cat "$stage" >"$file"; fi ||
	fail "it is partly overwritten; the whole new content is in $stage"
shorten "$size"
rm -f "$stage"
echo "in place"
