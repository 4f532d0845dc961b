package config

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// A node is a value that has passed its shape. A nil node is an absent value,
// and reads as zero.
type node struct {
	parent *node
	// spelling is the key as the file has it, and key is hostmux's own name for
	// it. Both are empty for an element of a list, which has an index.
	spelling, key string
	index         int

	kind hujson.Kind
	// raw is a string as written, and text is the same after substitution.
	raw, text string
	number    int
	items     []string
	members   []*node
}

func (n *node) get(key string) *node {
	for _, member := range n.all() {
		if member.key == key {
			return member
		}
	}
	return nil
}

func (n *node) all() []*node {
	if n == nil {
		return nil
	}
	return n.members
}

func (n *node) asText() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) asList() []string {
	if n == nil {
		return nil
	}
	return n.items
}

func (n *node) isTrue() bool { return n != nil && n.kind == 't' }

func (n *node) boolOr(fallback bool) bool {
	if n == nil {
		return fallback
	}
	return n.isTrue()
}

func (n *node) numberOr(fallback int) int {
	if n == nil {
		return fallback
	}
	return n.number
}

func (n *node) substituted() bool { return n != nil && n.raw != n.text }

// path is the node's JSON path, such as hosts.web.tags[0].
func (n *node) path() string {
	if n == nil || n.parent == nil {
		return ""
	}
	above := n.parent.path()
	switch {
	case n.parent.kind == '[':
		return above + "[" + strconv.Itoa(n.index) + "]"
	case n.spelling == "" || len(n.spelling) > maxHostName || strings.ContainsFunc(n.spelling, needsQuotes):
		return above + "[" + quoteShort(n.spelling) + "]"
	case above == "":
		return n.spelling
	}
	return above + "." + n.spelling
}

func needsQuotes(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`."[]`, r) }

// quoteShort makes a stranger's text safe for a terminal, and bounds it.
func quoteShort(text string) string {
	const limit = 80
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return strconv.Quote(text)
}

// tiers are the objects that a host's settings come from, the highest first.
type tiers []*node

func (t tiers) first(key string) *node {
	for _, tier := range t {
		if found := tier.get(key); found != nil {
			return found
		}
	}
	return nil
}

// sum joins the lists of all tiers. Hosts with no list of their own share the
// one of their defaults.
func (t tiers) sum(key string) []string {
	var sum []string
	for _, tier := range t {
		if items := tier.get(key).asList(); len(sum) == 0 {
			sum = slices.Clip(items)
		} else {
			sum = append(sum, items...)
		}
	}
	return sum
}

// merge joins the objects of all tiers, key by key.
func merge[K ~string, V any](t tiers, key string, value func(*node) V) map[K]V {
	var merged map[K]V
	for _, tier := range slices.Backward(t) {
		for _, member := range tier.get(key).all() {
			if merged == nil {
				merged = map[K]V{}
			}
			merged[K(member.key)] = value(member)
		}
	}
	return merged
}
