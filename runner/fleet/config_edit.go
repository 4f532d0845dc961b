package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"hostmux/runner/config"
	"hostmux/runner/history"
)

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
		err = f.applyEdit(ctx, edit)
	}
	record.Finish(conclude(history.Outcome{}, err))
	return err
}

func (f *Fleet) applyEdit(ctx context.Context, edit config.Edit) error {
	f.editing.Lock()
	defer f.editing.Unlock()
	cfg, err := config.Apply(ctx, f.options.Load, f.Config(), edit)
	if err == nil {
		f.reconfigure(cfg)
	}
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
