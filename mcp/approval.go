package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hostmux/runner"
	"hostmux/runner/config"
	"hostmux/runner/fleet"
)

const (
	approvalKey      = "approval"
	approvalLifetime = 10 * time.Minute
)

// approvals are the questions that a client has yet to answer, by their tokens.
type approvals struct {
	mu   sync.Mutex
	open map[string]openQuestion
}

type openQuestion struct {
	subject [sha256.Size]byte
	expires time.Time
	// config is the one whose rules asked.
	config *config.Config
}

func (a *approvals) issue(subject [sha256.Size]byte, cfg *config.Config) (token string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open == nil {
		a.open = map[string]openQuestion{}
	}
	now := time.Now()
	maps.DeleteFunc(a.open, func(_ string, q openQuestion) bool { return now.After(q.expires) })
	token = rand.Text()
	a.open[token] = openQuestion{subject, now.Add(approvalLifetime), cfg}
	return token
}

// redeem uses a token up, and reports whether it was good for the subject.
func (a *approvals) redeem(token string, subject [sha256.Size]byte) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	question, found := a.open[token]
	delete(a.open, token)
	return found && question.subject == subject && time.Now().Before(question.expires)
}

func (a *approvals) askedUnder(token string) *config.Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.open[token].config
}

// A consent is one call's dealings with the person. In every revision of the
// protocol the call ends at the question and is made again with the answer, so
// that the rules and the time limits in force are those of the moment it runs.
type consent struct {
	approvals *approvals
	request   *sdk.CallToolRequest
	config    *config.Config
	// pending is the question to put, after a call that ended at one.
	pending *sdk.ElicitParams
	token   string
	answer  *sdk.ElicitResult
}

func (a *approvals) consentFor(request *sdk.CallToolRequest) *consent {
	answer, _ := request.Params.InputResponses[approvalKey].(*sdk.ElicitResult)
	return &consent{approvals: a, request: request, token: request.Params.RequestState, answer: answer}
}

// begin precedes each making of the call. The gate meets a no, and records it,
// only if its rules still ask; so under a new config a no ends the call here.
func (c *consent) begin(cfg *config.Config) error {
	c.config = cfg
	if c.token == "" || c.approvals.askedUnder(c.token) == cfg {
		return nil
	}
	return c.refusal()
}

func (c *consent) approve(_ context.Context, question string) error {
	if !c.canAsk() {
		return runner.Errorf(runner.ApprovalRequired, "this needs a person's approval, and this MCP client cannot ask for it, as it does not support elicitation; nothing ran").
			WithHint("Ask the person to do it themselves, such as with `hostmux call` in a terminal, or to change the rule")
	}
	subject := c.subject(question)
	if c.token == "" {
		c.token = c.approvals.issue(subject, c.config)
		c.pending = &sdk.ElicitParams{Mode: "form", Message: question, RequestedSchema: schema{Type: "object", Properties: object[schema]{}}}
		return fleet.ErrApprovalPending
	}
	valid := c.approvals.redeem(c.token, subject)
	if err := c.refusal(); err != nil || valid {
		return err
	}
	return runner.Errorf(runner.ApprovalRequired, "the approval has expired, has been used, or was given for another call; nothing ran").
		WithHint("Make the call afresh to have the person asked")
}

// refusal is nil if the answer is a yes.
func (c *consent) refusal() error {
	switch {
	case c.answer == nil || c.answer.Action != "accept" && c.answer.Action != "decline":
		return runner.Errorf(runner.ApprovalRequired, "the person was asked to approve this and gave no answer; nothing ran").
			WithHint("Check with them before you try again")
	case c.answer.Action == "decline":
		return runner.Errorf(runner.ApprovalRequired, "the person declined; nothing ran").
			WithHint("Do not try it another way; ask them what they want instead")
	}
	return nil
}

func (c *consent) canAsk() bool {
	capabilities := c.request.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	// A client that names no mode supports forms.
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil
}

// subject is what a yes covers. A client may repeat the arguments in another
// order or spacing, so they are brought to one form.
func (c *consent) subject(question string) [sha256.Size]byte {
	var arguments any
	decoder := json.NewDecoder(bytes.NewReader(c.request.Params.Arguments))
	decoder.UseNumber()
	_ = decoder.Decode(&arguments) // It fails only where there are none.
	return sha256.Sum256(encode([]string{c.request.Params.Name, string(encode(arguments)), question}))
}

// askNow puts the pending question to a client that takes requests from servers.
func (c *consent) askNow(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, approvalLifetime)
	defer cancel()
	c.answer, _ = c.request.Session.Elicit(ctx, c.pending) // A failure is no answer.
	c.pending = nil
}
