# shellcheck shell=sh disable=SC2154
# A lane: runs one request after another, each a line of its input.
#
#   input -> hm_watch -> a worker, which becomes the command -> hm_relay -> stdout
#                                                           \-> hm_relay -> stderr
#
# The worker, its session and its pipes are made before the request arrives.
# Each stream gets "MARK STATUS SIGNAL" when the command has ended, with " last"
# if the lane can take no other, and "MARK ready" once nothing holds its pipes.
# "MARK gone" says that the worker ended without taking a request. The end of
# input ends the lane and the command that it is running.

# hm_detach gives the worker a group of its own.
if command -v setsid >/dev/null; then
	hm_detach=setsid
elif command -v perl >/dev/null; then
	# macOS has no setsid. The program has no blanks, as hm_detach is split.
	# shellcheck disable=SC2016
	hm_detach='env PERL_BADLANG=0 perl -e delete$ENV{PERL_BADLANG};setpgrp;exec{$ARGV[0]}@ARGV'
else
	hm_detach=
fi
hm_note_definitions

hm_watch() {
	hm_idle=
	trap 'hm_idle=1' USR1
	hm_find_self
	echo "$hm_self"
	cat
	exec >&-
	# An idle lane says so within this pause, which saves a look at every process.
	[ "$hm_idle" ] || sleep 0.02
	if [ -z "$hm_idle" ]; then
		# Where commands get no group of their own, the lane's is theirs.
		[ "$hm_detach" ] || set -- $$
		hm_end_tree $$ "$@"
	fi
	kill $$
}

# What a command left running may hold its pipes for longer than the lane
# lives, and must not die of writing to them.
hm_relay() {
	trap '' TERM
	LC_ALL=C cat || exec cat >/dev/null
}

# A command can leave its pipes non-blocking and full.
hm_say() {
	until printf '%s %s\n' "$hm_mark" "$*"; do sleep 0.01; done
}

# Runs with the command's pipes on 4 and 5. The report is the worker's "taken"
# and then any word from this shell of a death by signal, which tells that from
# "exit 137". bash has no such word here, so there both count as a signal.
hm_serve() {
	hm_report=$(
		exec 2>&1
		hm_offer_definitions
		$hm_detach sh -c "$hm_worker" sh "$hm_flag" "$hm_replay" "$hm_nl" "$hm_detach"
		exit
	)
	set -- $? ""
	case $hm_report${BASH_VERSION:+.} in
	taken) ;;
	taken*) [ "$1" -gt 128 ] && set -- "$1" "$(kill -l "$1")" ;;
	*)
		# Another worker could run the rest of a line that this one began.
		kill -USR1 "$hm_watcher"
		kill "$hm_loop"
		hm_say gone >&4
		return
		;;
	esac
	[ "$hm_detach" ] || {
		kill -USR1 "$hm_watcher"
		set -- "$@" last
	}
	hm_say "$@" >&4
	hm_say "$@" >&5
}

# The shells report each other's ends on stderr, so the lane's own moves to 3.
exec 3>&2 2>/dev/null
hm_watch 3>&- | {
	hm_find_self
	hm_loop=$hm_self
	read -r hm_watcher
	while :; do
		{ hm_serve 5>&1 3>&- | hm_relay >&3 3>&- 4>&-; } 4>&1 | hm_relay 3>&-
		hm_say ready
		hm_say ready >&3
	done
}
