# shellcheck shell=sh disable=SC3067,SC2034
# What the scripts of jobs share. docs/jobs.md describes a job's directory.
# Every sh in use has test's -O, which POSIX lacks.

hm_home_store=$HOME/.local/state/hostmux/jobs-v1

hm_name_spare_store() {
	hm_spare_store=${TMPDIR:-/tmp}/hostmux-jobs-v1-$(id -u)
}

hm_is_ours() {
	[ -d "$1" ] && [ ! -L "$1" ] && [ -O "$1" ]
}

# Sets hm_job to the directory named $1.
hm_find_job() {
	hm_job=$hm_home_store/$1
	hm_is_ours "$hm_home_store" && [ -s "$hm_job/process" ] && return
	hm_name_spare_store
	hm_job=$hm_spare_store/$1
	hm_is_ours "$hm_spare_store" && [ -s "$hm_job/process" ] && return
	echo missing
	exit 0
}

# Sets hm_state to "running", "lost" or the exit status. The supervisor writes
# the status before it ends, so it is looked for first.
hm_read_state() {
	hm_state=lost
	read -r hm_supervisor hm_command hm_born <"$hm_job/process" &&
		hm_lives "$hm_supervisor" "$hm_born" && hm_state=running
	[ -s "$hm_job/exit" ] && read -r hm_state <"$hm_job/exit"
	return 0
}
