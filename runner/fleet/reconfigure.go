package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"hostmux/runner/config"
	"hostmux/runner/history"
)

// WatchConfig puts each saved change of the config in force, until Close. A
// save that does not load keeps the last good config, and is one of the Problems.
func (f *Fleet) WatchConfig() {
	f.spawn(func() {
		config.Watch(f.life, f.options.Load, f.Config(), func(cfg *config.Config, err error) {
			f.mu.Lock()
			f.configProblem = err
			f.mu.Unlock()
			if err != nil {
				f.log.Error("the saved config does not load, so the last good one stays in force", "error", err)
				return
			}
			f.reconfigure(cfg)
			f.log.Info("config reloaded", "hosts", len(cfg.Hosts))
			for _, warning := range cfg.Warnings {
				f.log.Warn(warning)
			}
		})
	})
}

// reconfigure keeps the connections that still lead where they did.
func (f *Fleet) reconfigure(cfg *config.Config) {
	f.changing.Lock()
	defer f.changing.Unlock()
	f.history.AddSecrets(cfg.Secrets()...)
	f.history.Configure(history.Settings(cfg.History))

	current := f.roster.Load()
	next := newRoster(cfg, current.byAlias)
	for _, old := range current.hosts {
		if old.added == nil {
			continue
		}
		prepared, err := f.prepareHost(f.life, next, old.added.request)
		if err != nil {
			f.log.Warn("the new config drops a host that was added at run time", "host", old.Alias, "error", err)
			continue
		}
		h := newHost(prepared.Host, old)
		h.added = old.added
		next.put(h)
	}
	f.install(next)
}

// install puts a roster in force. The caller holds f.changing.
func (f *Fleet) install(next *roster) {
	for _, old := range f.roster.Swap(next).hosts {
		h := next.byAlias[old.Alias]
		if h == old {
			continue
		}
		for _, conn := range old.connections() {
			if h == nil || h.connection != conn {
				f.links.retire(conn)
			}
		}
	}
	f.changed()
}

// SaveConfig makes the operator's own edit to the config file, and puts it in force.
func (f *Fleet) SaveConfig(ctx context.Context, edit config.Edit) error {
	return f.editConfig(ctx, edit, nil)
}

// ProposeConfig is SaveConfig for a model's edit, which needs allowConfigEdits
// or the person's approval.
func (f *Fleet) ProposeConfig(ctx context.Context, edit config.Edit) error {
	edit.Literal = true
	cfg := f.Config()
	_, refusal := config.ReadDocument(cfg)
	if refusal == nil && !cfg.AllowConfigEdits {
		refusal = callerOf(ctx).approve(ctx, "Make this change to "+cfg.Source.Path+"?\n\n"+visible(describeEdit(edit)))
	}
	if errors.Is(refusal, ErrApprovalPending) {
		return refusal
	}
	return f.editConfig(ctx, edit, refusal)
}

// editConfig records the edit, and makes it unless it has been refused.
func (f *Fleet) editConfig(ctx context.Context, edit config.Edit, refusal error) error {
	start := history.Start{
		Host: edit.RemoveHost, Tool: callerOf(ctx).Tool, Operation: "edit-config",
		Command: describeEdit(edit), Path: f.Config().Source.Path,
	}
	for _, change := range []*config.HostEdit{edit.AddHost, edit.UpdateHost} {
		if change != nil {
			start.Host = change.Name
		}
	}
	record := f.history.Begin(start)
	err := refusal
	if err == nil {
		var cfg *config.Config
		if cfg, err = config.Apply(ctx, f.options.Load, f.Config(), edit); err == nil {
			f.reconfigure(cfg)
		}
	}
	record.Finish(conclude(history.Outcome{}, err))
	return err
}

func describeEdit(edit config.Edit) string {
	edit.Revision = ""
	if global := edit.SetGlobal; global != nil && global.RedactPatterns != nil {
		// People put the very secret in a pattern.
		shown := *global
		shown.RedactPatterns = &[]string{"(not shown)"}
		edit.SetGlobal = &shown
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(edit) // It holds only strings and numbers.
	return strings.TrimSpace(text.String())
}
