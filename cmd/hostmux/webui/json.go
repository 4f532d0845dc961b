package webui

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"hostmux/runner"
	"hostmux/runner/config"
)

// A failure is an error as the page shows it.
type failure struct {
	Code    runner.Code `json:"code"`
	Message string      `json:"message"`
	Hint    string      `json:"hint,omitempty"`
	// Field names the input beside which Problem belongs.
	Field   string `json:"field,omitempty"`
	Problem string `json:"problem,omitempty"`
}

func describe(err error) *failure {
	coded := runner.AsError(err)
	described := &failure{Code: coded.Code, Message: coded.Message, Hint: coded.Hint}
	if field, ok := errors.AsType[*config.FieldError](err); ok {
		described.Field, described.Problem = field.Field, field.Problem
	}
	return described
}

// inField puts an error beside one of a form's inputs.
func inField(name string, err error) error {
	coded := runner.AsError(err)
	return &config.FieldError{Field: name, Problem: coded.Message, Err: coded}
}

// A reply has a result or an error. An operation that fails is an answer like
// any other, with status 200: other statuses are for requests that were refused.
type reply[T any] struct {
	Result T        `json:"result"`
	Error  *failure `json:"error,omitempty"`
}

func writeReply[T any](w http.ResponseWriter, status int, body reply[T]) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // Only a page that has gone fails this.
}

// writeError refuses a request.
func writeError(w http.ResponseWriter, err error) {
	refusal := describe(err)
	status := http.StatusBadRequest
	switch refusal.Code {
	case unauthorized:
		status = http.StatusUnauthorized
	case runner.PermissionDenied:
		status = http.StatusForbidden
	case runner.TooLarge:
		status = http.StatusRequestEntityTooLarge
	}
	writeReply(w, status, reply[struct{}]{Error: refusal})
}

// answer serves an operation that needs no body.
func answer[Out any](operation func(*http.Request) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := operation(r)
		if err != nil {
			writeReply(w, http.StatusOK, reply[struct{}]{Error: describe(err)})
			return
		}
		writeReply(w, http.StatusOK, reply[Out]{Result: result})
	}
}

// accept serves an operation whose input is the request's JSON body.
func accept[In, Out any](operation func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var input In
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&input)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			writeError(w, runner.Errorf(runner.TooLarge, "the request is over the limit of %d bytes", maxBodyBytes).
				WithHint("Make the change in smaller steps, or in the config file."))
			return
		}
		if err != nil {
			writeError(w, runner.Errorf(runner.InvalidArgument, "the request cannot be read: %w", err).WithHint("Reload the page."))
			return
		}
		answer(func(r *http.Request) (Out, error) { return operation(r, input) })(w, r)
	}
}

// numberParameter reads a part of the URL, in which empty means zero.
func numberParameter(text, name string) (int64, error) {
	number, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 64)
	if err != nil || number < 0 {
		return 0, runner.Errorf(runner.InvalidArgument, "%s must be a whole number, not %q", name, text)
	}
	return number, nil
}
