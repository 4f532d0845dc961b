# shellcheck shell=sh disable=SC2086,SC2016
# Sends signal $1 to the processes of command $3, if supervisor $2 is still the
# process born at $4, and prints their ids. Signal 0 only prints. If $5 is not
# empty the command is under sudo, and what leads up to sudo is spared: it has
# to live to pass on the exit status.

export LC_ALL=C
signal=$1 supervisor=$2 command=$3 sudo=$5
hm_lives "$supervisor" "$4" || exit 0

# Prints "pid parent group session name" for each live process.
processes() {
	if [ -r /proc/self/stat ]; then
		printf '%s\n' /proc/[0-9]*/stat | xargs cat 2>/dev/null |
			sed -n 's/^\([0-9]*\) (\(.*\)) [^Z] \([0-9]* [0-9]* [0-9]*\) .*/\1 \3 \2/p'
	else
		ps -A -o pid= -o ppid= -o pgid= -o pgid= -o comm=
	fi
}

# A process is the job's if it descends from the command, or from an orphan in
# the command's group or session.
targets() {
	processes | awk -v supervisor="$supervisor" -v command="$command" -v sudo="$sudo" '
	{ parent[$1] = $2; member[$1] = $3 == command || $4 == command; is_sudo[$1] = $5 ~ /(^|\/)sudo$/; all[NR] = $1 }
	END {
		if (command != supervisor && command in parent && parent[command] != supervisor) exit
		for (i in all) {
			pid = all[i]
			orphan = under_sudo = steps = 0
			for (p = pid; p != command && p in parent && steps++ < NR; p = parent[p]) {
				orphan += member[p]
				under_sudo += is_sudo[p]
			}
			if (pid != supervisor && !is_sudo[pid] && (p == command ? !sudo || under_sudo : orphan)) print pid
		}
	}'
}

found=$(targets)
[ "$found" ] || exit 0
echo $found
[ "$signal" = 0 ] && exit 0
if [ "$signal" = KILL ]; then
	# Stopped processes cannot fork between a look at the table and the signal.
	kill -s STOP $found 2>/dev/null
	found="$found $(targets)"
fi
for pid in $found; do
	kill -s "$signal" "$pid" && sent=1
done
# What has ended meanwhile needs no signal.
[ "${sent-}" ] || [ -z "$(targets)" ]
