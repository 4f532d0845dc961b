package policy

import "slices"

func (r Rules) checkCommand(op Operation) Decision {
	if (r.Mode == Open || slices.Contains(r.Allow, "*")) && len(r.Deny)+len(r.Ask) == 0 {
		return allow("the host allows every command")
	}
	return deny(op.Command, string(r.Mode), cite(op.Command)+" cannot be evaluated", "")
}
