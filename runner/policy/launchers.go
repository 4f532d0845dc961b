package policy

// A launcher is a program that runs a command given in its arguments. Knowing
// where that command starts is what keeps "sudo grep shutdown log" apart from
// "sudo shutdown".
type launcher struct {
	// valued lists the flags that take a value, and attached those that take
	// one only within the same word.
	valued, attached string
	// scripted lists the flags whose value is a command line.
	scripted string
	// inert lists the flags with which nothing is run.
	inert string
	// operands is how many operands come before the command.
	operands int
	// runs says what the words after those are.
	runs runs
	// bareShell means that with no command it starts a shell.
	bareShell bool
	// elevates means that rules written as "sudo ..." apply to what it runs.
	elevates bool
}

type runs int

const (
	runsArguments runs = iota // a program and its arguments
	runsLine                  // joined with blanks, a command line
	runsFirst                 // the first is a command line
	runsNothing               // only scripted flags carry a command
)

func findLauncher(program string) (launcher, bool) {
	var l launcher
	switch program {
	case "sudo", "doas", "pkexec", "run0":
		l = launcher{valued: "-a -C -c -D -g -h -p -R -r -T -t -U -u --close-from --chdir --group --host --prompt --chroot --role --type " +
			"--command-timeout --other-user --user --setenv --unit --property", inert: "-l --list -v --validate", bareShell: true, elevates: true}
	case "su":
		l = launcher{valued: "-g -G -s -w --group --supp-group --shell --whitelist-environment", scripted: "-c --command --session-command",
			runs: runsNothing, bareShell: true, elevates: true}
	case "runuser":
		l = launcher{valued: "-u -g -G -s -w --user --group --supp-group --shell --whitelist-environment", scripted: "-c --command --session-command",
			bareShell: true, elevates: true}
	case "sg":
		l = launcher{scripted: "-c", operands: 1, runs: runsFirst, bareShell: true}
	case "script":
		l = launcher{scripted: "-c --command", runs: runsNothing, bareShell: true}
	case "newgrp", "at", "batch":
		l = launcher{inert: "-l -r -d -c", runs: runsNothing, bareShell: true}
	case "env":
		l = launcher{valued: "-u -C -P -a --unset --chdir --argv0", scripted: "-S --split-string"}
	case "nohup", "setsid", "builtin", "busybox", "toybox", "chronic", "unbuffer", "eatmydata", "noglob", "nocorrect":
	case "fakeroot":
		l = launcher{valued: "-l -i -s -b --lib --faked", bareShell: true}
	case "command":
		l = launcher{inert: "-v -V"}
	case "exec":
		l = launcher{valued: "-a"}
	case "time":
		l = launcher{valued: "-f -o --format --output"}
	case "timeout":
		l = launcher{valued: "-k -s --kill-after --signal", operands: 1}
	case "nice":
		l = launcher{valued: "-n --adjustment"}
	case "ionice":
		l = launcher{valued: "-c -n --class --classdata", inert: "-p -P -u --pid --pgid --uid"}
	case "chrt", "taskset":
		l = launcher{valued: "-T -P -D --sched-runtime --sched-period --sched-deadline", inert: "-p --pid", operands: 1}
	case "stdbuf":
		l = launcher{valued: "-i -o -e --input --output --error"}
	case "prlimit":
		l = launcher{valued: "-p -o --pid --output"}
	case "setpriv":
		l = launcher{valued: "--reuid --regid --ruid --rgid --euid --egid --groups --inh-caps --ambient-caps --bounding-set --securebits --pdeathsig"}
	case "gosu", "su-exec":
		l = launcher{operands: 1}
	case "flock":
		l = launcher{valued: "-w -E --wait --timeout --conflict-exit-code", scripted: "-c --command", operands: 1}
	case "chroot":
		l = launcher{valued: "--userspec --groups", operands: 1, bareShell: true}
	case "nsenter":
		l = launcher{valued: "-t -S -G -W --target --setuid --setgid", attached: "-m -u -i -n -p -C -U -T -r -w", bareShell: true}
	case "unshare":
		l = launcher{valued: "-R -w -S -G --root --wd --setuid --setgid --map-user --map-group --propagation --setgroups", bareShell: true}
	case "systemd-run":
		l = launcher{valued: "-u -p -E -H -M --unit --property --setenv --host --machine --description --slice --uid --gid --nice " +
			"--working-directory --service-type --on-active --on-boot --on-calendar --timer-property", bareShell: true}
	case "strace", "ltrace":
		l = launcher{valued: "-a -b -e -E -I -o -O -p -P -s -S -u -U -X --output --attach --user --env"}
	case "xargs":
		l = launcher{valued: "-a -d -E -I -J -L -n -P -R -S -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var",
			attached: "-e -i -l"}
	case "watch":
		l = launcher{valued: "-n -q --interval --equexit", attached: "-d", runs: runsLine}
	case "ssh":
		l = launcher{valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w", inert: "-G -N -V", operands: 1, runs: runsLine, bareShell: true}
	case "eval":
		l = launcher{runs: runsLine}
	case "trap":
		l = launcher{inert: "-l -p", runs: runsFirst}
	default:
		return l, false
	}
	return l, true
}

// shells lists the programs that take a script as "-c SCRIPT", as a file or on stdin.
const shells = "sh bash rbash dash ash hush zsh ksh ksh93 mksh yash posh fish csh tcsh"
