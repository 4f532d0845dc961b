# shellcheck shell=sh disable=SC2154,SC2012,SC2046,SC3067
# Replaces file $1 with $3 bytes, staged under the name $2, with mode $4 if that
# is not empty. The bytes are the input. For an edit they are the first $6 bytes
# of the file, the input, and the file from byte $7 on, and the file must still
# have the checksum $5. Where the file cannot be renamed over, this falls through
# to write_in_place.sh with the new content whole in $stage.
# Every sh in use has the -O and -G of test, which POSIX lacks.

name=$2 size=$3 mode=$4 checksum=${5-} keep=${6-} resume=${7-}
resolve "$1"
file=$resolved directory=${resolved%/*}/
stage=$directory$name in_place='' owner='' certain=${hm_has_input-}
# ls prints a name in a way of its own, so only its first fields are read.
set -f

abandon() {
	rm -f "$stage"
	exit 1
}
check_unchanged() {
	[ -z "$checksum" ] || [ "$(checksum "$file")" = "$checksum" ] ||
		(fail "changed since it was read") || abandon
}
create() {
	set -C
	true >"$stage" || return
	set +C
}
# The shell's own printf does not say why it could not write; cat does.
input() {
	if [ "${hm_has_input-}" ]; then hm_input | cat; else cat; fi
}
trap abandon HUP INT TERM PIPE
# Past a size limit, a write should fail and not be killed.
trap '' XFSZ

if [ -e "$file" ]; then
	need_file "$file"
	[ -w "$file" ] || fail "permission denied"
	umask 077
	if create 2>/dev/null; then
		# GNU's cp takes ACLs and labels too, and spares the copy.
		cp --attributes-only --preserve=all "$file" "$stage" 2>/dev/null &
		set -- $(ls -dn "$file")
		permissions=$1 owner="$3 $4"
		wait $! || cp -p "$file" "$stage" 2>/dev/null || certain=
		[ -O "$file" ] && [ -G "$file" ] && [ -G "$stage" ] && [ ! -u "$file" ] && [ ! -g "$file" ] || certain=
		[ "$2" = 1 ] && [ -w "$stage" ] || in_place=1
	else
		in_place=1
	fi
	if [ "$in_place" ]; then
		rm -f "$stage" 2>/dev/null
		stage=${TMPDIR:-/tmp}/$name
		create || exit
	fi
else
	[ -z "$checksum" ] || fail "changed since it was read"
	[ -d "$directory" ] || mkdir -p "$directory" || exit
	[ -z "$mode" ] || umask 077
	create || exit
fi

# Only what is not certain to have the right length and owner is looked at again.
if [ "$checksum" ] || [ -z "$certain" ] || ! hm_input 2>/dev/null >"$stage"; then
	if [ "$checksum" ]; then
		{ [ "$keep" = 0 ] || head -c "$keep" "$file"; } && input && tail -c "+$resume" "$file"
	else
		input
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
fi

if [ -z "$in_place" ]; then
	[ -z "$mode" ] || chmod "$mode" "$stage" || abandon
	check_unchanged
	# A file that is a mount point cannot be renamed over.
	mv -f "$stage" "$file" 2>/dev/null && exit
	[ -f "$file" ] || { mv -f "$stage" "$file" && exit; } || abandon
fi
