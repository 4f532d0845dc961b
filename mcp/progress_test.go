//go:build unix

package mcp

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hostmux/runner/fleet"
)

func TestProgressIsThrottledAndStrictlyIncreasing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		updates := make(chan sdk.ProgressNotificationParams, 1000)
		m := startMeter(func(update sdk.ProgressNotificationParams) { updates <- update })
		time.Sleep(5 * time.Second)
		equal(t, len(updates), 2)
		for done := range int64(1000) {
			m.report(fleet.Progress{Done: done + 1, Total: 1000, Unit: "hosts"})
			m.report(fleet.Progress{Done: done, Total: 1000, Unit: "hosts"})
			time.Sleep(time.Millisecond)
		}
		time.Sleep(5 * time.Second)
		m.stop()
		close(updates)
		time.Sleep(time.Minute)

		if len(updates) < 8 || len(updates) > 11 {
			t.Errorf("%d updates, want about 5 for the busy second and 4 heartbeats", len(updates))
		}
		last, messages := 0.0, ""
		for update := range updates {
			if update.Progress <= last || update.Total != 0 && update.Progress > update.Total {
				t.Errorf("%v of %v follows %v", update.Progress, update.Total, last)
			}
			last, messages = update.Progress, messages+update.Message+"\n"
		}
		contains(t, messages, "running for 4s", "1000 of 1000 hosts")
	})
}

func TestALongCallSendsProgress(t *testing.T) {
	inBothEras(t, func(t *testing.T, protocol string) {
		f, host := webFleet(t, "")
		c := connect(t, newServer(t, f, Options{}), protocol, sdk.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, request *sdk.ProgressNotificationClientRequest) {
				if request.Params.ProgressToken == "mine" {
					_ = host.WriteFile("heard", "")
				}
			},
		})
		params := &sdk.CallToolParams{Name: "ssh_exec", Arguments: json.RawMessage(`{"command": "until [ -e heard ]; do sleep 0.2; done", "timeout_ms": 30000}`)}
		params.SetProgressToken("mine")
		result, err := c.CallTool(t.Context(), params)
		must(t, err)
		contains(t, result.Content[0].(*sdk.TextContent).Text, "exit 0")
	})
}
