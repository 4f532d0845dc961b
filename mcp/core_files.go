package mcp

import (
	"context"
	"strconv"
	"strings"
	"unicode"

	"hostmux/runner/fleet"
	"hostmux/runner/policy"
)

func fileTools() []*tool {
	return []*tool{
		{
			name: "ssh_read", needs: policy.Read, effect: reads, handler: handle(sshRead),
			description: "Read a remote text file, up to 64 KiB a call. A negative offset reads its last lines, which is fast on huge logs.",
		},
		{
			name: "ssh_write", needs: policy.Write, effect: overwrites, handler: handle(sshWrite),
			description: "Create or replace a whole remote file atomically, making parent directories and keeping mode and owner. To change part of one, use ssh_edit.",
		},
		{
			name: "ssh_edit", needs: policy.Edit, effect: changes, handler: handle(sshEdit),
			description: "Replace exact text in a remote file and get a diff. old_text must occur once, unless replace_all.",
		},
		{
			name: "ssh_list", needs: policy.List, effect: reads, handler: handle(sshList),
			description: "List a remote directory: names, types, sizes and link targets.",
		},
		{
			name: "ssh_search", needs: policy.Search, effect: reads, handler: handle(sshSearch),
			description: "Find matching lines in a remote file or directory tree, as grep -rn does.",
		},
	}
}

type atPath struct {
	Path string `arg:"path,required" help:"~ is the remote home"`
}

type lineRange struct {
	Offset int `arg:"offset" range:":" help:"First line, from 1; negative counts from the end"`
	Limit  int `arg:"limit" help:"Most lines"`
}

type readArguments struct {
	atPath
	onHost
	lineRange
	asRoot
}

func sshRead(ctx context.Context, c *call, a readArguments) (readResult, error) {
	result, err := c.fleet.Read(ctx, fleet.ReadRequest{Host: a.Host, Path: a.Path, Offset: a.Offset, Limit: a.Limit, Sudo: a.Sudo})
	return readResult{result}, err
}

type readResult struct{ fleet.ReadResult }

func (r readResult) text() string {
	var p page
	p.verbatim(r.Content)
	p.notes(when(r.Content == "" && r.NextOffset == 0, "no lines: the file is empty, or ends before the offset"))
	p.afterRead(r.ReadResult)
	return p.String()
}

func (p *page) afterRead(r fleet.ReadResult) {
	p.notes(r.Note, when(r.InvalidUTF8, "bytes that are not UTF-8 are shown as U+FFFD; writing this text back would change them"))
	if r.NextOffset != 0 {
		p.note("the file goes on; read it with offset=%d", r.NextOffset)
	}
}

type writeArguments struct {
	atPath
	Content string `arg:"content,required"`
	onHost
	Mode string `arg:"mode" help:"Octal, such as \"644\""`
	asRoot
}

func sshWrite(ctx context.Context, c *call, a writeArguments) (writeResult, error) {
	result, err := c.fleet.Write(ctx, fleet.WriteRequest{Host: a.Host, Path: a.Path, Content: a.Content, Mode: a.Mode, Sudo: a.Sudo})
	return writeResult{result}, err
}

const writtenInPlace = "written in place, not atomically: the file could not be replaced with its owner and links kept"

type writeResult struct{ fleet.WriteResult }

func (r writeResult) text() string {
	var p page
	p.line("wrote %s", count(r.Bytes, "byte"))
	p.notes(when(r.InPlace, writtenInPlace))
	return p.String()
}

type editArguments struct {
	atPath
	OldText string `arg:"old_text,required"`
	NewText string `arg:"new_text,required"`
	onHost
	ReplaceAll bool `arg:"replace_all"`
	asRoot
}

func sshEdit(ctx context.Context, c *call, a editArguments) (editResult, error) {
	result, err := c.fleet.Edit(ctx, fleet.EditRequest{Host: a.Host, Path: a.Path, OldText: a.OldText, NewText: a.NewText, ReplaceAll: a.ReplaceAll, Sudo: a.Sudo})
	return editResult{result}, err
}

type editResult struct{ fleet.EditResult }

func (r editResult) text() string {
	var p page
	p.line("made %s", count(r.Replacements, "replacement"))
	p.verbatim(r.Diff)
	p.notes(when(r.InPlace, writtenInPlace), when(r.InvalidUTF8, "the diff shows U+FFFD for bytes that are not UTF-8; the file keeps them"))
	return p.String()
}

type listArguments struct {
	atPath
	onHost
	skipping
}

func sshList(ctx context.Context, c *call, a listArguments) (listResult, error) {
	result, err := c.fleet.List(ctx, fleet.ListRequest{Host: a.Host, Path: a.Path, Offset: a.Offset})
	result.Entries = orEmpty(result.Entries)
	return listResult{result}, err
}

type listResult struct{ fleet.ListResult }

func (r listResult) text() string {
	var p page
	for _, e := range r.Entries {
		switch e.Type {
		case "file":
			p.line("file %s (%s)", oneLine(e.Name), count(int(e.Size), "byte"))
		case "symlink":
			p.line("symlink %s -> %s", oneLine(e.Name), oneLine(e.Target))
		default:
			p.line("%s %s", e.Type, oneLine(e.Name))
		}
	}
	switch {
	case r.Total == 0:
		p.note("the directory is empty")
	case r.NextOffset != 0:
		p.note("%d in all; list on with offset=%d", r.Total, r.NextOffset)
	case len(r.Entries) < r.Total:
		p.note("the end, of %d in all", r.Total)
	}
	p.notes(when(r.InvalidUTF8, invalidUTF8))
	return p.String()
}

// oneLine quotes a name that would otherwise break its line or hide its ends.
func oneLine(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) || strings.TrimSpace(name) != name || strings.HasPrefix(name, `"`) {
		return strconv.Quote(name)
	}
	return name
}

type searchArguments struct {
	atPath
	Pattern string `arg:"pattern,required"`
	onHost
	IsRegex    *bool  `arg:"is_regex" help:"Default true (extended syntax); false for plain text"`
	IgnoreCase bool   `arg:"ignore_case"`
	Include    string `arg:"include" help:"File name glob, such as *.conf"`
}

func sshSearch(ctx context.Context, c *call, a searchArguments) (searchResult, error) {
	result, err := c.fleet.Search(ctx, fleet.SearchRequest{
		Host: a.Host, Path: a.Path, Pattern: a.Pattern, Literal: !valueOr(a.IsRegex, true), IgnoreCase: a.IgnoreCase, Include: a.Include,
	})
	result.Matches = orEmpty(result.Matches)
	return searchResult{result}, err
}

type searchResult struct{ fleet.SearchResult }

func (r searchResult) text() string {
	var p page
	for _, m := range r.Matches {
		p.line("%s:%d:%s", oneLine(m.Path), m.Line, m.Text)
	}
	p.notes(when(len(r.Matches) == 0, "no matches"), r.Note,
		when(r.Truncated && r.Note == "", "there are more matches; narrow the path or the pattern"), when(r.InvalidUTF8, invalidUTF8))
	return p.String()
}
