package mcp

import (
	"context"

	"hostmux/runner/fleet"
	"hostmux/runner/policy"
)

func listHostsTool() *tool {
	return &tool{
		name: "listHosts", effect: recalls, handler: handle(listAllHosts),
		description: "List the configured hosts and whether each is connected. A host's tools start with its name.",
	}
}

func listAllHosts(ctx context.Context, c *call, a skipping) (hostsResult, error) {
	return sshListHosts(ctx, c, listHostsArguments{skipping: a})
}

// perHostTools are the rows that each host has. HOST stands for its alias.
func perHostTools() []*tool {
	return []*tool{
		{
			name: "connect", needs: policy.Connect, effect: prepares, handler: handle(hostConnect),
			description: "Connect to HOST, which makes its tools for commands and files available.",
		},
		{
			name: "disconnect", needs: policy.Disconnect, effect: overwrites, handler: handle(hostDisconnect),
			description: "Close the connection to HOST, ending the commands that use it.",
		},
		{
			name: "exec", needs: policy.Exec, effect: runs, handler: handle(hostExec),
			description: "Run a shell command on HOST; gives exit code, stdout and stderr.",
		},
		{
			name: "readTextFile", needs: policy.Read, effect: reads, handler: handle(hostRead),
			description: "Read a text file on HOST, up to 64 KiB a call.",
		},
		{
			name: "writeFile", needs: policy.Write, effect: overwrites, handler: handle(hostWrite),
			description: "Create or replace a whole file on HOST atomically, making parent directories.",
		},
		{
			name: "createDirectory", needs: policy.MakeDir, effect: prepares, handler: handle(hostMakeDirectory),
			description: "Create a directory on HOST, with any missing parents. It may exist already.",
		},
		{
			name: "listDirectory", needs: policy.List, effect: reads, handler: handle(hostListDirectory),
			description: "List a directory on HOST: names, types, sizes and link targets.",
		},
		{
			name: "readMultipleFiles", needs: policy.ReadMany, effect: reads, handler: handle(hostReadMany),
			description: "Read several text files on HOST in one call. A file that fails does not fail the others.",
		},
		{
			name: "searchFiles", needs: policy.Search, effect: reads, handler: handle(hostSearch),
			description: "Find matching lines in a file or directory tree on HOST, as grep -rn does.",
		},
	}
}

func (c *call) ownHost() onHost { return onHost{c.host.Alias} }

func hostConnect(ctx context.Context, c *call, _ noArguments) (done, error) {
	return done{"connected to " + c.host.Alias}, c.fleet.Connect(ctx, c.host.Alias)
}

func hostDisconnect(ctx context.Context, c *call, _ noArguments) (done, error) {
	return sshDisconnect(ctx, c, disconnectArguments{c.host.Alias})
}

type hostExecArguments struct {
	Command string `arg:"command,required"`
	Dir     string `arg:"workingDir" help:"Working directory; default is the home"`
}

func hostExec(ctx context.Context, c *call, a hostExecArguments) (execResult, error) {
	return c.exec(ctx, fleet.ExecRequest{Host: c.host.Alias, Command: a.Command, Dir: a.Dir})
}

type hostReadArguments struct {
	atPath
	lineRange
}

func hostRead(ctx context.Context, c *call, a hostReadArguments) (readResult, error) {
	return sshRead(ctx, c, readArguments{onHost: c.ownHost(), atPath: a.atPath, lineRange: a.lineRange})
}

type hostWriteArguments struct {
	atPath
	Content string `arg:"content,required"`
}

func hostWrite(ctx context.Context, c *call, a hostWriteArguments) (writeResult, error) {
	return sshWrite(ctx, c, writeArguments{onHost: c.ownHost(), atPath: a.atPath, Content: a.Content})
}

func hostMakeDirectory(ctx context.Context, c *call, a atPath) (done, error) {
	return done{"the directory " + oneLine(a.Path) + " exists"}, c.fleet.MakeDirectory(ctx, c.host.Alias, a.Path)
}

type hostListArguments struct {
	atPath
	skipping
}

func hostListDirectory(ctx context.Context, c *call, a hostListArguments) (listResult, error) {
	return sshList(ctx, c, listArguments{onHost: c.ownHost(), atPath: a.atPath, skipping: a.skipping})
}

type hostReadManyArguments struct {
	Paths []string `arg:"paths,required" help:"~ is the remote home"`
}

type filesResult struct {
	Files []fleet.FileContent `json:"files"`
}

func hostReadMany(ctx context.Context, c *call, a hostReadManyArguments) (filesResult, error) {
	files, err := c.fleet.ReadMany(ctx, c.host.Alias, a.Paths)
	return filesResult{orEmpty(files)}, err
}

func (r filesResult) text() string {
	var p page
	for _, file := range r.Files {
		if file.Error != "" {
			p.note("%s: %s", oneLine(file.Path), file.Error)
			continue
		}
		p.block(oneLine(file.Path), file.Content)
		p.afterRead(file.ReadResult)
	}
	return p.String()
}

type hostSearchArguments struct {
	atPath
	Pattern string `arg:"pattern,required"`
	IsRegex *bool  `arg:"isRegex" help:"Default true (extended syntax); false for plain text"`
}

func hostSearch(ctx context.Context, c *call, a hostSearchArguments) (searchResult, error) {
	return sshSearch(ctx, c, searchArguments{onHost: c.ownHost(), atPath: a.atPath, Pattern: a.Pattern, IsRegex: a.IsRegex})
}
