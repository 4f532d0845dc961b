package policy

import (
	"regexp"
	"strings"
	"testing"
)

func FuzzCheck(f *testing.F) {
	for _, line := range append(readLines(f, "read-only-allowed.txt"), readLines(f, "read-only-denied.txt")...) {
		f.Add(line, "rm -rf *")
	}
	f.Add("sudo -u a env -S 'xargs -I{} sh -c' <<E\n{a,b}\nE", "* ~/x")
	f.Fuzz(func(t *testing.T, line, rule string) {
		readOnly := Rules{Mode: ReadOnly}.Check(exec(line))
		guarded := Rules{Mode: ReadOnly, Deny: []string{rule}}.Check(exec(line))
		if readOnly.Verdict == Denied && guarded.Verdict != Denied {
			t.Errorf("the deny rule %q admits %q", rule, line)
		}
		if readOnly.Verdict == Allowed && (Rules{Mode: ReadOnly}).Check(exec(line+"\ntouch x")).Verdict != Denied {
			t.Errorf("%q hides the line after it", line)
		}
		if open(rule, "halt").Check(exec("halt\n"+line)).Verdict != Denied {
			t.Errorf("%q hides the line before it", line)
		}
		for _, decision := range []Decision{readOnly, guarded, open(rule).Check(exec(line))} {
			if decision.Reason == "" || (decision.Verdict == Denied) != (decision.Err() != nil) {
				t.Errorf("%q: %+v", line, decision)
			}
		}
		if (Rules{DeniedPaths: []string{rule}}).PathGuard(nil).Check(line).Reason == "" {
			t.Errorf("rule %q gives no reason for path %q", rule, line)
		}
	})
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	all := []string{""}
	for i := 0; len(all[i]) < 5; i++ {
		all = append(all, all[i]+"a", all[i]+"?", all[i]+"*")
	}
	for _, pattern := range all {
		expr := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		for _, text := range all {
			if got := matchGlob(pattern, text); got != expr.MatchString(text) {
				t.Fatalf("matchGlob(%q, %q) = %t", pattern, text, got)
			}
		}
	}
}
