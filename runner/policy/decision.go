package policy

import (
	"fmt"
	"strings"

	"hostmux/runner"
)

// Err returns the refusal as a coded error, or nil if d is not a refusal.
func (d Decision) Err() error {
	if d.Verdict == Allowed || d.Verdict == MustAsk {
		return nil
	}
	code := runner.PolicyDenied
	if d.tooLarge {
		code = runner.TooLarge
	}
	// A hint follows the message as a sentence of its own.
	first := min(1, len(d.Instead))
	return runner.Errorf(code, "%s", d.Reason).WithHint("%s%s", strings.ToUpper(d.Instead[:first]), d.Instead[first:])
}

func allow(reason string) Decision {
	return Decision{Verdict: Allowed, Reason: reason}
}

func deny(part, rule, reason, instead string) Decision {
	return Decision{Verdict: Denied, Part: shorten(part), Rule: rule, Reason: reason, Instead: instead}
}

// stricter returns the stricter of two decisions, and the first of equals.
func stricter(first, second Decision) Decision {
	parsed := first.Parsed || second.Parsed
	if first.Verdict != Denied && second.Verdict != Allowed && second.Verdict != first.Verdict {
		first = second
	}
	first.Parsed = parsed && first.Verdict != Denied
	return first
}

// shorten keeps a refusal readable when the part refused is a whole script.
func shorten(text string) string {
	const limit = 200
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// cite sets a piece of a command or a rule off from the sentence around it.
func cite(text string) string {
	return "`" + shorten(text) + "`"
}

func citeAll(patterns []string) string {
	const limit = 30
	cited := make([]string, 0, limit+1)
	for _, pattern := range patterns[:min(len(patterns), limit)] {
		cited = append(cited, cite(pattern))
	}
	if len(patterns) > limit {
		cited = append(cited, fmt.Sprintf("and %d more", len(patterns)-limit))
	}
	return strings.Join(cited, ", ")
}
