//go:build unix

package fleet_test

import (
	"context"
	"testing"

	"hostmux/runner"
	"hostmux/runner/config"
	"hostmux/runner/fleet"
	"hostmux/runner/history"
)

type panickingTransport struct{}

func (panickingTransport) Connect(context.Context, runner.Target) (runner.Link, error) {
	panic("in a login")
}

func TestAPanicFailsOnlyItsOperation(t *testing.T) {
	t.Parallel()
	cfg, err := config.Load(t.Context(), config.Options{JSON: configText(`"web": {"host": "web", "askCommands": ["reboot"]}`, "")})
	must(t, err)
	f := fleet.New(fleet.Options{Config: cfg, StateDir: t.TempDir(), Transports: map[runner.HostType]runner.Transport{runner.SSH: panickingTransport{}}})
	defer func() { must(t, f.Close()) }()
	ctx := fleet.WithCaller(t.Context(), fleet.Caller{Approve: func(context.Context, string) error { panic("in a check") }})
	for _, command := range []string{"reboot", "true"} {
		_, err = f.Exec(ctx, fleet.ExecRequest{Command: command, Wait: jobPatience})
		wantCode(t, err, runner.Internal)
	}
	out, err := f.ExecMany(ctx, fleet.ExecManyRequest{Hosts: "*", Command: "true"})
	must(t, err)
	wantCode(t, out.Results[0].Err, runner.Internal)
	if failed, err := f.History().Query(ctx, history.Filter{Status: history.Error}); err != nil || len(failed) != 3 {
		t.Errorf("%+v, %v", failed, err)
	}
}
