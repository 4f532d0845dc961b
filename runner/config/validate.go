package config

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"hostmux/runner"
)

const trustHint = "If you have read this config and trust it, pass it as a file with --config"

// A validator checks a syntax tree against its shape and turns it into nodes.
type validator struct {
	*report
	// lenient is for other programs' files, which may hold keys and nulls that
	// their manuals do not list.
	lenient   bool
	untrusted bool
}

func (v validator) value(n *node, value hujson.Value, s *shape) {
	n.kind = value.Value.Kind()
	if !s.admits(n.kind) {
		text := "must be " + s.describe() + ", not " + describeKind(n.kind)
		if n.kind == '"' && strings.Contains(unquote(value), "${") {
			text += " (${VAR} always gives a string)"
		}
		v.invalid(n, text)
		return
	}
	switch tree := value.Value.(type) {
	case *hujson.Object:
		v.object(n, tree, s)
	case *hujson.Array:
		n.items = make([]string, len(tree.Elements))
		for i, element := range tree.Elements {
			item := &node{parent: n, index: i}
			v.value(item, element, s.element)
			n.items[i] = item.text
			n.members = append(n.members, item)
		}
	case hujson.Literal:
		switch n.kind {
		case '"':
			v.text(n, unquote(value), s)
		case '0':
			v.number(n, string(tree), s)
		}
	}
}

func (v validator) text(n *node, raw string, s *shape) {
	n.raw, n.text = raw, substitute(raw)
	switch {
	case strings.ContainsRune(n.text, 0):
		v.invalid(n, "must not hold a NUL character")
	case len(s.choices) > 0 && !slices.Contains(s.choices, n.text):
		v.invalid(n, "must be "+s.describe())
	case s.check != nil:
		if demand := s.check(n.text); demand != "" {
			v.invalid(n, demand)
		}
	}
}

func (v validator) number(n *node, literal string, s *shape) {
	number, err := strconv.ParseFloat(literal, 64)
	if err != nil || number != math.Trunc(number) || number < float64(s.min) || number > float64(s.max) {
		v.invalid(n, "must be "+s.describe())
		return
	}
	n.number = int(number)
}

func (v validator) object(n *node, tree *hujson.Object, s *shape) {
	seen := make(map[string]bool, len(tree.Members))
	n.members = make([]*node, 0, len(tree.Members))
	for _, member := range tree.Members {
		if len(v.problems) > maxProblems {
			return
		}
		name := unquote(member.Name)
		child := &node{parent: n, spelling: name, key: name}
		inner := v.memberShape(child, s)
		if inner == nil || v.lenient && member.Value.Value.Kind() == 'n' && !inner.admits('n') {
			continue
		}
		if seen[name] {
			v.add(child, runner.InvalidConfigShape, "is given twice", "Merge the two, since one would hide the other")
			continue
		}
		seen[name] = true
		v.value(child, member.Value, inner)
		n.members = append(n.members, child)
	}
}

// memberShape returns nil for a member that is to be passed over.
func (v validator) memberShape(member *node, parent *shape) *shape {
	if rule := parent.names; rule != nil {
		if !rule.valid(member.spelling) {
			v.add(member, rule.code, "is not a valid name: it "+rule.demand, "Rename it")
		}
		return parent.element
	}
	f := parent.field(member.spelling)
	if f == nil {
		v.unknown(member, parent)
		return nil
	}
	if f.local && v.untrusted {
		v.add(member, runner.UntrustedConfig, "can run programs or reach files on this machine, and this config may come from a stranger", trustHint)
		return nil
	}
	member.key = cmp.Or(f.key, f.name)
	return f.shape
}

func (v validator) unknown(member *node, parent *shape) {
	if v.isFull() && v.lenient {
		return
	}
	text := "is not a known key (the nearest is " + strconv.Quote(parent.nearest(member.spelling)) + ")"
	if v.lenient {
		v.warn("%s %s and is ignored", member.path(), text)
	} else {
		v.invalid(member, text)
	}
}
