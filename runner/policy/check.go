package policy

import (
	"cmp"
	"slices"
)

// Strictest returns rules that an operation passes only if it passes all the
// given ones. Its own Mode is the strictest of theirs.
func Strictest(rules ...Rules) Rules {
	if len(rules) == 0 {
		return Rules{}
	}
	sorted := slices.Clone(rules)
	slices.SortStableFunc(sorted, func(a, b Rules) int { return cmp.Compare(a.Mode.looseness(), b.Mode.looseness()) })
	combined := sorted[0]
	combined.also = slices.Concat(combined.also, sorted[1:])
	return combined
}

// looseness is negative for a mode that does not exist.
func (m Mode) looseness() int {
	return slices.Index([]Mode{AllowList, ReadOnly, Open}, m)
}

// Check decides on an operation. The paths of a file operation are a separate
// question, for PathGuard.
func (r Rules) Check(op Operation) Decision {
	decision := r.checkOwn(op)
	for _, other := range r.also {
		decision = stricter(decision, other.Check(op))
	}
	return decision
}

// Permits reports whether any operation of the kind could pass.
func (r Rules) Permits(kind Kind) bool {
	if r.checkKind(kind).Verdict == Denied || (kind == Exec || kind == Spawn) && !r.runsCommands() {
		return false
	}
	return !slices.ContainsFunc(r.also, func(other Rules) bool { return !other.Permits(kind) })
}

func (r Rules) checkOwn(op Operation) Decision {
	decision := r.checkKind(op.Kind)
	if decision.Verdict == Denied {
		return decision
	}
	switch op.Kind {
	case Connect, Disconnect, Tail, ListJobs, Forward:
		return decision
	case Exec, Spawn:
		return r.checkStart(op)
	case SendStdin, Signal, RemoveJob:
		return r.checkJob(op)
	default:
		if op.Sudo && r.Mode != Open {
			return r.needsOpen("sudo on files", "leave out sudo")
		}
		return decision
	}
}

// checkKind decides what can be decided without the operation's details.
func (r Rules) checkKind(kind Kind) Decision {
	if kind == Connect || kind == Disconnect {
		return allow("every policy allows connecting and disconnecting")
	}
	if r.Mode.looseness() < 0 {
		return deny(string(kind), "policy", "the host has no known policy", "the operator can set policy to open, read-only or allow-list")
	}
	switches := kind.switches()
	if len(switches) == 0 {
		return deny(string(kind), "policy", "no policy covers the operation "+cite(string(kind)), "")
	}
	for _, name := range switches {
		if decision, refused := r.refuseBySwitch(kind, name); refused {
			return decision
		}
	}
	switch kind {
	case Write, Edit, Upload, MakeDir:
		if r.Mode == ReadOnly {
			return deny(string(kind), string(r.Mode), string(kind)+" is refused by the read-only policy",
				"this host's files can be read, listed, searched and downloaded")
		}
	case Forward:
		if r.Mode != Open {
			return r.needsOpen("forwarding a port", "run an allowed command on the host instead")
		}
	case Tail, ListJobs, SendStdin, Signal, RemoveJob:
		if !r.runsCommands() {
			return deny(string(kind), string(r.Mode), string(kind)+" is refused because the host's rules allow no command",
				"the operator can change allowedCommands and disallowedCommands")
		}
	default:
	}
	return allow("the " + string(r.Mode) + " policy allows " + string(kind))
}

// switches lists the enabledTools keys that bind the kind.
func (k Kind) switches() []Switch {
	switch k {
	case Exec, Spawn, Forward, Tail, ListJobs, SendStdin, Signal, RemoveJob:
		return []Switch{SwitchExec}
	case Read, Download:
		return []Switch{SwitchReadTextFile}
	case Write, Upload:
		return []Switch{SwitchWriteFile}
	case Edit: // its diff and its near misses show the file's content
		return []Switch{SwitchWriteFile, SwitchReadTextFile}
	case ReadMany:
		return []Switch{SwitchReadMultipleFiles}
	case MakeDir:
		return []Switch{SwitchCreateDirectory}
	case List:
		return []Switch{SwitchListDirectory}
	case Search:
		return []Switch{SwitchSearchFiles}
	default:
		return nil
	}
}

func (r Rules) refuseBySwitch(kind Kind, name Switch) (Decision, bool) {
	on, set := r.Switches[name]
	if on || !set && (r.Mode != AllowList || name == SwitchExec) {
		return Decision{}, false
	}
	rule := "enabledTools." + string(name)
	reason := string(kind) + " is refused because " + rule + " is false"
	if !set {
		reason = string(kind) + " is refused because the allow-list policy admits it only where " + rule + " is true"
	}
	return deny(string(kind), rule, reason, "use another tool, or ask the operator to set "+rule+" to true for this host"), true
}

func (r Rules) needsOpen(part, instead string) Decision {
	return deny(part, string(r.Mode), part+" is refused by the "+string(r.Mode)+" policy: it needs an open host", instead)
}

func (r Rules) runsCommands() bool {
	if slices.Contains(r.Deny, "*") {
		return false
	}
	return r.Mode != AllowList || len(r.Allow)+len(r.Ask) > 0
}

func (r Rules) checkStart(op Operation) Decision {
	switch {
	case r.Mode != Open && op.Env:
		return r.needsOpen("env", "leave out env")
	case r.Mode != Open && op.Terminal:
		return r.needsOpen("pty", "leave out pty")
	}
	return r.checkCommand(op)
}

// checkJob decides on acting on a job, which may have been started under other
// rules. Whoever started it gave any approval that it needed.
func (r Rules) checkJob(op Operation) Decision {
	op.Stdin = op.Kind == SendStdin
	if r.Mode == Open && !op.Stdin {
		return allow("the open policy allows " + string(op.Kind))
	}
	decision := r.checkStart(op)
	if decision.Verdict == Denied {
		decision.Reason = string(op.Kind) + " is refused for this job: " + decision.Reason
		return decision
	}
	return allow("the host's rules allow the job's command")
}
