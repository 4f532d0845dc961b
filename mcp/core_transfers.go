package mcp

import (
	"context"

	"hostmux/runner/fleet"
	"hostmux/runner/policy"
)

func transferTools() []*tool {
	const destination = " A destination that does not exist becomes the copy; an existing directory receives it."
	return []*tool{
		{
			name: "ssh_upload", needs: policy.Upload, effect: changes, handler: handle(sshUpload),
			description: "Copy a local file or tree, of any size or content, to a host." + destination,
		},
		{
			name: "ssh_download", needs: policy.Download, effect: changes, handler: handle(sshDownload),
			description: "Copy a remote file or tree to the local machine, without showing it." + destination,
		},
	}
}

type transferArguments struct {
	LocalPath  string `arg:"local_path,required"`
	RemotePath string `arg:"remote_path,required"`
	onHost
	Mode     string `arg:"mode" help:"Octal, for every file"`
	MaxBytes int64  `arg:"max_bytes" help:"Refuse if larger"`
}

func (a transferArguments) request() fleet.TransferRequest {
	return fleet.TransferRequest{Host: a.Host, LocalPath: a.LocalPath, RemotePath: a.RemotePath, Mode: a.Mode, MaxBytes: a.MaxBytes}
}

type transferResult struct{ fleet.TransferResult }

func sshUpload(ctx context.Context, c *call, a transferArguments) (transferResult, error) {
	result, err := c.fleet.Upload(ctx, a.request())
	return transferResult{result}, err
}

func sshDownload(ctx context.Context, c *call, a transferArguments) (transferResult, error) {
	result, err := c.fleet.Download(ctx, a.request())
	return transferResult{result}, err
}

func (r transferResult) text() string {
	var p page
	p.line("copied %s, %d bytes, to %s%s", count(r.Files, "file"), r.Bytes, oneLine(r.Path), when(r.SHA256 != "", "\nsha256 "+r.SHA256))
	p.notes(when(r.InPlace, writtenInPlace))
	return p.String()
}
