package config

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tailscale/hujson"
)

const whitespace = " \t\r\n"

// A style is how a file lays out its lines. A file on one line has no newline.
type style struct{ newline, step string }

// A block is an object of the file, changed so that the result looks as its
// author would have typed it. hujson's Patch keeps what is there, but puts
// what it adds on one line.
type block struct {
	*hujson.Object
	style
	// indent is that of the line on which the block opens.
	indent string
}

// rootBlock takes a tree from parseJSON, which is always an object.
func rootBlock(tree hujson.Value) block {
	object, _ := tree.Value.(*hujson.Object)
	root := block{Object: object, style: style{step: "  "}}
	if text := tree.Pack(); bytes.Contains(text, []byte("\r\n")) {
		root.newline = "\r\n"
	} else if len(object.Members) == 0 || bytes.ContainsRune(bytes.TrimSpace(text), '\n') {
		root.newline = "\n"
	}
	if len(object.Members) > 0 {
		root.step = cmp.Or(root.indentAt(0), root.step)
	}
	return root
}

func (b block) find(name string) int {
	return slices.IndexFunc(b.Members, func(member hujson.ObjectMember) bool { return unquote(member.Name) == name })
}

// gap is the space and comments before member i, or before the closing brace.
func (b block) gap(i int) *hujson.Extra {
	if i == len(b.Members) {
		return &b.AfterExtra
	}
	return &b.Members[i].Name.BeforeExtra
}

func (b block) indentAt(i int) string {
	for ; i >= 0; i-- {
		gap := *b.gap(i)
		if at := bytes.LastIndexByte(gap, '\n'); at >= 0 {
			line := gap[at+1:]
			return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
		}
	}
	return b.indent
}

// child returns the object under name, which it adds if need be.
func (b block) child(name string) block {
	object, ok := b.get(name).(*hujson.Object)
	if !ok {
		object = &hujson.Object{}
		b.set(name, object)
	}
	return block{Object: object, style: b.style, indent: b.indentAt(b.find(name))}
}

func (b block) get(name string) hujson.ValueTrimmed {
	if i := b.find(name); i >= 0 {
		return b.Members[i].Value.Value
	}
	return nil
}

func (b block) set(name string, value hujson.ValueTrimmed) {
	if i := b.find(name); i >= 0 {
		b.Members[i].Value.Value = value
		return
	}
	if len(b.Members) == 0 && b.newline != "" && !bytes.ContainsRune(b.AfterExtra, '\n') {
		b.AfterExtra = slices.Concat(bytes.TrimRight(b.AfterExtra, whitespace), []byte(b.newline+b.indent))
	}
	b.insert(len(b.Members), hujson.ObjectMember{
		Name:  hujson.Value{Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	})
}

func (b block) unset(name string) {
	if i := b.find(name); i >= 0 {
		b.remove(i)
	}
}

func (b block) insert(i int, member hujson.ObjectMember) {
	last, gap := len(b.Members)-1, *b.gap(i)
	separator := ""
	switch multiline := bytes.ContainsRune(gap, '\n'); {
	case last < 0 && multiline:
		separator = b.newline + b.indent + b.step
	case multiline || last >= 0 && bytes.ContainsRune(*b.gap(min(i, last)), '\n'):
		separator = b.newline + b.indentAt(min(i, last))
	case i > 0:
		separator = " "
	}
	// Comments stay with the members they stand by.
	stays := endOfLineComment(gap)
	if i > last {
		stays = len(bytes.TrimRight(gap, whitespace))
		if last >= 0 && b.Members[last].Value.AfterExtra != nil {
			member.Value.AfterExtra = hujson.Extra{} // A trailing comma.
		}
	}
	member.Name.BeforeExtra = slices.Concat(gap[:stays], []byte(separator))
	if *b.gap(i) = gap[stays:]; i <= last && len(gap) == stays {
		*b.gap(i) = []byte(" ")
	}
	b.Members = slices.Insert(b.Members, i, member)
}

// remove drops a member with the comment that ends its line. Comments above it
// stay, since they may head a whole group.
func (b block) remove(i int) {
	before, after := *b.gap(i), *b.gap(i + 1)
	after = after[endOfLineComment(after):]
	wasLast, comma := i == len(b.Members)-1, b.Members[i].Value.AfterExtra != nil
	b.Members = slices.Delete(b.Members, i, i+1)

	comments := bytes.TrimRight(before, whitespace)
	if startsLine(after) || wasLast && len(comments) == 0 {
		*b.gap(i) = slices.Concat(comments, after)
	} else {
		*b.gap(i) = slices.Concat(before, bytes.TrimLeft(after, " \t"))
	}
	if !wasLast || i == 0 {
		return
	}
	if previous := &b.Members[i-1].Value; !comma {
		b.AfterExtra, previous.AfterExtra = slices.Concat(previous.AfterExtra, b.AfterExtra), nil
	} else if previous.AfterExtra == nil {
		previous.AfterExtra = hujson.Extra{}
	}
}

func startsLine(gap []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(gap, " \t\r"), []byte("\n"))
}

// endOfLineComment measures the comment with which gap ends the line before it.
func endOfLineComment(gap []byte) int {
	start := len(gap) - len(bytes.TrimLeft(gap, " \t"))
	if length := commentLength(gap[start:]); length > 0 && startsLine(gap[start+length:]) {
		return start + length
	}
	return 0
}

// list returns the strings under name as they are written.
func (b block) list(name string) []string {
	var items []string
	if array, ok := b.get(name).(*hujson.Array); ok {
		for _, element := range array.Elements {
			items = append(items, unquote(element))
		}
	}
	return items
}

// setList changes only the items that differ, so the others keep their comments.
func (b block) setList(name string, wanted []string) {
	have := b.list(name)
	array, ok := b.get(name).(*hujson.Array)
	if !ok {
		array = &hujson.Array{}
		b.set(name, array)
	}
	// A list is laid out like an object whose members have no names.
	items := block{Object: &hujson.Object{AfterExtra: array.AfterExtra}, style: b.style, indent: b.indentAt(b.find(name))}
	for _, element := range array.Elements {
		items.Members = append(items.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: element.BeforeExtra}, Value: element})
	}
	for i := 0; i < len(wanted) || len(have) > 0; {
		switch {
		case len(have) > 0 && i < len(wanted) && have[0] == wanted[i]:
			have, i = have[1:], i+1
		case len(have) > 0 && !slices.Contains(wanted[i:], have[0]):
			items.remove(i)
			have = have[1:]
		default:
			items.insert(i, hujson.ObjectMember{Value: hujson.Value{Value: hujson.String(wanted[i])}})
			i++
		}
	}
	array.Elements, array.AfterExtra = nil, items.AfterExtra
	for _, member := range items.Members {
		member.Value.BeforeExtra = member.Name.BeforeExtra
		array.Elements = append(array.Elements, member.Value)
	}
}
