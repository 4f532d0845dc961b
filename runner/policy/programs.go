package policy

const readOnlyPrograms = "cat cd cut date df dmesg docker du echo env find free grep head hostname id ip journalctl last ls lsblk " +
	"lscpu md5sum mount netstat nproc pgrep printenv ps pwd sha256sum sort ss stat systemctl tail test tr true uname uniq uptime w wc which who whoami"

// readOnlyUsage returns what the read-only policy admits of a program. Each
// comment names the main things that the entry leaves out.
func readOnlyUsage(program string) (usage, bool) {
	var u usage
	switch program {
	case "cat", "cd", "cut", "df", "du", "echo", "free", "grep", "head", "id", "last", "ls", "lsblk", "lscpu", "md5sum", "nproc",
		"pgrep", "printenv", "ps", "pwd", "sha256sum", "stat", "tail", "tr", "true", "uptime", "w", "wc", "which", "who", "whoami":
		u = usage{operands: anyArguments}
	case "date": // -s, and an operand such as 0101, set the clock
		u = usage{short: "juRd:r:v:I::", long: "--utc --universal --date= --reference= --iso-8601 --rfc-email --rfc-2822 --rfc-3339= --help --version",
			operands: plusOperands}
	case "dmesg": // -C and -c clear the buffer; -D, -E and -n change the console
		u = usage{short: "adehHkpPrStTuVwWxJf:l:s:L::", long: "--ctime --reltime --human --kernel --userspace --nopager --raw --notime --decode " +
			"--force-prefix --noescape --show-delta --follow --follow-new --json --color --facility= --level= --since= --until= --time-format= --buffer-size= --help --version"}
	case "env": // an operand or -S runs a program
		u = usage{short: "0", long: "--null --help --version"}
	case "find":
		u = findUsage()
	case "hostname": // an operand, -F and -b set the name
		u = usage{short: "aAdfiIsyV", long: "--alias --all-fqdns --domain --fqdn --long --ip-address --all-ip-addresses --short --help --version"}
	case "mount": // an operand or -a mounts
		u = usage{short: "lvVt:", long: "--show-labels --verbose --types= --help --version"}
	case "netstat": // -z resets counters on the BSDs
		u = usage{short: "46aAbcCdeFghiIlLmMnNoprsStTuUvVwWxf:", long: "--all --listening --numeric --numeric-hosts --numeric-ports --program --programs --route " +
			"--interfaces --groups --statistics --tcp --udp --raw --unix --inet --inet6 --extend --timers --wide --verbose --help --version",
			operands: anyOperands}
	case "sort": // -o and -T write; --compress-program runs a program
		u = usage{short: "bcCdfghiMmnRrsuVzk:t:S:", long: "--ignore-leading-blanks --check --dictionary-order --ignore-case --general-numeric-sort " +
			"--human-numeric-sort --ignore-nonprinting --month-sort --merge --numeric-sort --random-sort --reverse --stable --unique --version-sort " +
			"--zero-terminated --key= --field-separator= --sort= --buffer-size= --parallel= --help --version", operands: anyOperands}
	case "ss": // -K closes sockets; -D writes a file
		u = usage{short: "046abdeEhHilmMnoOprsStTuVwxZzA:f:N:", long: "--all --listening --numeric --resolve --options --extended --memory --processes --info " +
			"--summary --no-header --oneline --ipv4 --ipv6 --packet --tcp --udp --raw --unix --sctp --threads --cgroup --tos --family= --query= --net= --help --version",
			operands: anyOperands}
	case "test", "[": // in bash, -v and -R evaluate a subscript, which can hold a command
		u = usage{long: "-a -b -c -d -e -f -g -G -h -k -L -n -o -O -p -r -s -S -t -u -w -x -z -eq -ne -lt -le -gt -ge -nt -ot -ef", operands: condition}
	case "uname": // -S names the system on Solaris and AIX
		u = usage{short: "abiKmnoprsUv", long: "--all --kernel-name --nodename --kernel-release --kernel-version --machine --processor " +
			"--hardware-platform --operating-system --help --version"}
	case "uniq":
		u = usage{short: "cdDiuzf:s:w:", long: "--count --repeated --all-repeated --group --ignore-case --unique --zero-terminated " +
			"--skip-fields= --skip-chars= --check-chars= --help --version", operands: oneOperand}
	case "journalctl":
		u = journalctlUsage()
	case "systemctl":
		u = systemctlUsage()
	case "ip":
		u = ipUsage()
	case "docker":
		u = dockerUsage()
	default:
		return u, false
	}
	return u, true
}

// findUsage leaves out -delete, -exec, -execdir, -ok, -okdir, -fls and the -fprint family.
func findUsage() usage {
	return usage{operands: expression, long: "-H -L -P -E -a -and -o -or -not -true -false " +
		"-maxdepth -mindepth -depth -xdev -mount -follow -daystart -noleaf -regextype -ignore_readdir_race -nowarn -warn " +
		"-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype -fstype -size -empty -links -inum -samefile " +
		"-perm -readable -writable -executable -user -group -uid -gid -nouser -nogroup " +
		"-amin -atime -cmin -ctime -mmin -mtime -used -newer -anewer -cnewer -newermt -newerat -newerct -newerBt -context " +
		"-print -print0 -printf -ls -prune -quit --help --version"}
}

// journalctlUsage leaves out --vacuum-*, --rotate, --flush, --sync, --relinquish-var,
// --setup-keys, --update-catalog, --cursor-file and --image.
func journalctlUsage() usage {
	return usage{operands: anyOperands, short: "0123456789aefhIklmNqrWxb::n::c:D:F:g:o:p:S:t:T:u:U:",
		long: "--all --pager-end --follow --dmesg --full --no-full --merge --quiet --reverse --catalog --boot --lines --no-tail --no-pager " +
			"--no-hostname --utc --system --user --list-boots --disk-usage --header --fields --show-cursor --case-sensitive " +
			"--verify --list-catalog --list-invocations --list-namespaces --truncate-newline --invocation= --exclude-identifier= " +
			"--unit= --user-unit= --identifier= --priority= --facility= --grep= --since= --until= --output= --output-fields= --field= " +
			"--cursor= --after-cursor= --directory= --file= --namespace= --help --version"}
}

// systemctlUsage leaves out -H, which runs ssh, and -M, --root and --image.
func systemctlUsage() usage {
	flags := usage{short: "ahlqrn:o:p:P:t:",
		long: "--all --full --quiet --recursive --failed --system --user --no-pager --no-legend --no-ask-password --plain --value --reverse " +
			"--after --before --show-types --with-dependencies --type= --state= --property= --lines= --output= --timestamp= --legend= --help --version"}
	verb := flags
	verb.operands = anyOperands
	flags.subcommands = []subcommand{{"status show cat is-active is-enabled is-failed is-system-running get-default show-environment " +
		"list-units list-unit-files list-timers list-sockets list-jobs list-dependencies list-paths list-automounts list-machines", verb}}
	return flags
}

// ipUsage leaves out -batch and -force. ip takes any prefix for a verb, and "s"
// means show after addr or route but set after link.
func ipUsage() usage {
	verbs := func(names string) usage {
		return usage{subcommands: []subcommand{{names, usage{operands: anyArguments}}}}
	}
	return usage{
		long: "-4 -6 -0 -s -stats -statistics -d -details -o -oneline -r -resolve -br -brief -c -color -j -json -p -pretty -h -human -t -ts -N -V " +
			"--brief --color --json --details --oneline --stats -f= -family= -n= -netns=",
		subcommands: []subcommand{
			{"address addr add ad a", verbs("show sh s list ls l")},
			{"route rou ro r", verbs("show sh s list ls l get g")},
			{"neighbour neighbor neigh n", verbs("show sh s list ls get")},
			{"link li l rule ru maddress maddr mroute tunnel tuntap vrf nexthop netconf addrlabel", verbs("show sh list ls l")},
			{"netns", verbs("show list ls identify pids")},
		},
	}
}

// dockerUsage leaves out the flags that choose another daemon or config, since
// those can start ssh, a plugin or a credential helper.
func dockerUsage() usage {
	listing := usage{operands: anyOperands, short: "alqsvf:n:",
		long: "--all --latest --quiet --size --verbose --digests --no-trunc --no-stream --human --services --filter= --format= --last= --status= --help"}
	inspect := usage{operands: anyOperands, short: "svf:", long: "--size --verbose --pretty --format= --type= --help"}
	logs := usage{operands: anyOperands, short: "ftn:",
		long: "--follow --timestamps --details --no-color --no-log-prefix --no-trunc --raw --tail= --since= --until= --help"}
	events := usage{short: "f:", long: "--filter= --format= --since= --until= --help"}
	// The daemon hands further arguments of top to ps.
	top := usage{operands: anyOperands}
	group := func(subcommands ...subcommand) usage { return usage{subcommands: subcommands} }

	// -o and --lock-image-digests write a file.
	config := usage{operands: anyOperands, short: "q", long: "--quiet --services --volumes --images --profiles --no-interpolate --format= --help"}
	compose := group(subcommand{"ps ls images port stats version", listing}, subcommand{"logs", logs}, subcommand{"top", top}, subcommand{"config", config})
	compose.short, compose.long = "f:p:", "--file= --project-name= --project-directory= --profile= --env-file="
	return usage{short: "v", long: "--version --help", subcommands: []subcommand{
		{"ps images stats history port diff", listing},
		{"inspect info version", inspect},
		{"logs", logs},
		{"events", events},
		{"top", top},
		{"container", group(subcommand{"ls list ps stats port diff", listing}, subcommand{"inspect", inspect}, subcommand{"logs", logs}, subcommand{"top", top})},
		{"image", group(subcommand{"ls list history", listing}, subcommand{"inspect", inspect})},
		{"network volume plugin", group(subcommand{"ls list", listing}, subcommand{"inspect", inspect})},
		{"context", group(subcommand{"ls list show", listing}, subcommand{"inspect", inspect})},
		{"stack", group(subcommand{"ls list ps services", listing})},
		{"service node", group(subcommand{"ls list ps", listing}, subcommand{"inspect", inspect}, subcommand{"logs", logs})},
		{"system", group(subcommand{"df", listing}, subcommand{"info", inspect}, subcommand{"events", events})},
		{"compose", compose},
	}}
}
