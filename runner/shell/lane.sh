# shellcheck shell=sh disable=SC2154,SC2034
# A lane: runs one request after another, each a line of its input.
#
#   input -> hm_watch -> hm_serve -> the command -> hm_relay -> stdout
#                                               \-> hm_relay -> stderr
#
# Each stream gets "MARK STATUS SIGNAL" when the command has ended, with " last"
# if the lane can take no other, and "MARK ready" once nothing holds its pipes.
# The end of input ends the lane and the command that it is running.

if command -v setsid >/dev/null; then
	hm_detach=setsid
elif command -v perl >/dev/null; then
	# macOS has no setsid. The program has no blanks, as hm_detach is split.
	# shellcheck disable=SC2016
	hm_detach='env PERL_BADLANG=0 perl -e delete$ENV{PERL_BADLANG};setpgrp;exec{$ARGV[0]}@ARGV'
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
	cat 2>/dev/null || exec cat >/dev/null 2>&1
}

# A command can leave its pipes non-blocking and full.
hm_say() {
	until printf '%s %s\n' "$hm_mark" "$*" 2>/dev/null; do sleep 0.01; done
}

hm_finish() {
	[ "$hm_detach" ] || {
		kill -USR1 "$hm_watcher"
		set -- "$@" last
	}
	hm_say "$@" >&4
	hm_say "$@" >&5
}

# Runs with the command's pipes on 4 and 5. Its own stderr gets only the
# shell's report of a death by signal, which tells that from "exit 137".
hm_run() {
	if ! LC_ALL=C IFS= read -r hm_request; then
		kill -USR1 "$hm_watcher"
		kill "$hm_loop"
		exit 0
	fi
	(
		exec </dev/null >&4 2>&5 4>&- 5>&-
		eval "$hm_request"
	)
	hm_status=$?
	[ $hm_status -gt 128 ] && exit $hm_status
	hm_finish $hm_status ""
	exit 0
}

hm_serve() {
	hm_report=$(hm_run 2>&1) && return
	hm_status=$?
	hm_finish $hm_status "${hm_report:+$(kill -l $hm_status 2>/dev/null)}"
}

hm_watch 2>/dev/null | {
	hm_find_self
	hm_loop=$hm_self
	read -r hm_watcher
	while :; do
		{ hm_serve 5>&1 | hm_relay >&2 4>&-; } 4>&1 | hm_relay
		hm_say ready
		printf '%s ready\n' "$hm_mark" >&2
	done
}
