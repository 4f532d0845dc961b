package config

import (
	"fmt"
	"slices"
	"strings"

	"hostmux/runner"
)

// A FieldError is a coded error about one value of a config or an edit.
type FieldError struct {
	// Field is hostmux's name for the setting in any format, such as "tags". It
	// is "name" where a host's name is at fault.
	Field string
	// Problem says what is wrong, to be shown beside the field.
	Problem string
	Err     *runner.Error
}

func (e *FieldError) Error() string { return e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// Only so many problems and warnings are spelled out.
const (
	maxProblems = 10
	maxWarnings = 50
)

// A problem's text follows the path of its node, and holds no substituted value.
type problem struct {
	at         *node
	code       runner.Code
	text, hint string
}

// A report gathers all that is wrong with one source, so that one start tells
// the operator everything.
type report struct {
	source   string
	problems []problem
	warnings []string
}

func (r *report) add(at *node, code runner.Code, text, hint string) {
	if len(r.problems) <= maxProblems {
		r.problems = append(r.problems, problem{at, code, text, hint})
	}
}

func (r *report) invalid(at *node, text string) {
	if at.substituted() {
		text += " (after ${VAR} substitution)"
	}
	r.add(at, runner.InvalidConfigShape, text, "Correct the config; `hostmux schema` describes every key")
}

func (r *report) warn(format string, args ...any) {
	if r.isFull() {
		return
	}
	warning := fmt.Sprintf(format, args...)
	if slices.Contains(r.warnings, warning) {
		return
	}
	if len(r.warnings) == maxWarnings {
		warning = "further warnings are left out"
	}
	r.warnings = append(r.warnings, warning)
}

func (r *report) isFull() bool { return len(r.warnings) > maxWarnings }

// err takes its code, hint and field from the first problem.
func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	first := r.problems[0]
	var lines []string
	for _, p := range r.problems[:min(len(r.problems), maxProblems)] {
		lines = append(lines, p.at.path()+" "+p.text)
	}
	if len(r.problems) > maxProblems {
		lines = append(lines, "and more")
	}
	return &FieldError{
		Field: fieldOf(first), Problem: first.text,
		Err: runner.Errorf(first.code, "in %s, %s", r.source, strings.Join(lines, "; ")).WithHint("%s", first.hint),
	}
}

func fieldOf(p problem) string {
	switch {
	case p.code == runner.InvalidHostName:
		return "name"
	case p.at.parent.kind == '[':
		return p.at.parent.key
	}
	return p.at.key
}
