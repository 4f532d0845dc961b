package fleet

import (
	"context"
	"path"
	"slices"

	"hostmux/runner"
	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

// pathLimit is Linux's PATH_MAX.
const pathLimit = 4096

// A clearedPath is a remote path that has been held against deniedPaths.
type clearedPath struct {
	// path is the one to use from here on: under deniedPaths, the one that was checked.
	path string
	// denial is nil if the path may be used.
	denial error
	// guard checks what lies below the path. It is nil on a host with no deniedPaths.
	guard *policy.PathGuard
}

// denies reports whether deniedPaths cover a path that starts with p.path and
// goes through no link after that.
func (p clearedPath) denies(below string) bool {
	return p.guard != nil && p.guard.Check(below).Verdict == policy.Denied
}

// clearPath fails if the call's path is denied.
func (c *call) clearPath(ctx context.Context) (clearedPath, error) {
	cleared, err := c.clearPaths(ctx, []string{c.op.path})
	if err != nil {
		return clearedPath{}, err
	}
	return cleared[0], cleared[0].denial
}

// clearPaths costs a round trip on a host with deniedPaths, to follow links, and
// nothing on any other.
func (c *call) clearPaths(ctx context.Context, paths []string) ([]clearedPath, error) {
	cleared := make([]clearedPath, len(paths))
	for i, given := range paths {
		switch {
		case given == "":
			return nil, invalid("path is empty").WithHint("Give a path on the host; ~ is the remote home")
		case len(given) > pathLimit:
			return nil, runner.Errorf(runner.TooLarge, "path has %d bytes, and the limit is %d", len(given), pathLimit).WithHint("Check the path")
		}
		cleared[i].path = given
	}
	if !c.host.Rules.HasDeniedPaths() {
		return cleared, nil
	}

	anchors := c.host.Rules.PathAnchors()
	all := slices.Concat(anchors, paths)
	stdout, err := c.script(ctx, "follow the links in "+c.op.path, shell.Resolve(all), nil)
	if err != nil {
		return nil, err
	}
	resolved := shell.ParseResolved(stdout)
	if len(resolved) != len(all) {
		return nil, runner.Errorf(runner.PolicyDenied, "the host did not say where %s leads, so deniedPaths cannot be checked", c.op.path)
	}
	anchorPaths := make(map[string]string, len(anchors))
	for i, anchor := range anchors {
		anchorPaths[anchor] = resolved[i].Physical
	}
	guard := c.host.Rules.PathGuard(anchorPaths)
	for i, forms := range resolved[len(anchors):] {
		cleared[i] = clearedPath{path: forms.Physical, guard: &guard, denial: guard.Check(forms.Physical).Err()}
		if cleared[i].denial == nil {
			cleared[i].denial = guard.Check(path.Clean(forms.Written)).Err()
		}
	}
	return cleared, nil
}
