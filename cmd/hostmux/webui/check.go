package webui

import (
	"net/http"
	"slices"

	"hostmux/runner/fleet"
	"hostmux/runner/policy"
)

type checkRequest struct {
	Host    string `json:"host"`
	Command string `json:"command"`
	Sudo    bool   `json:"sudo"`
}

type checkResult struct {
	Decision policy.Decision `json:"decision"`
	Policy   policy.Mode     `json:"policy"`
	// Rules are in the order in which they are tried.
	Rules []rule `json:"rules,omitempty"`
}

type rule struct {
	Verdict policy.Verdict `json:"verdict"`
	Pattern string         `json:"pattern"`
	Global  bool           `json:"global"`
	Decides bool           `json:"decides"`
}

func (s *Server) checkCommand(_ *http.Request, request checkRequest) (checkResult, error) {
	host, err := s.fleet.Host(request.Host)
	if err != nil {
		return checkResult{}, err
	}
	decision, err := s.fleet.Check(fleet.ExecRequest{Host: host.Alias, Command: request.Command, Sudo: request.Sudo})
	if err != nil {
		return checkResult{}, err
	}
	global := s.fleet.Config().View().Global
	rules := slices.Concat(
		listRules(policy.Denied, host.Rules.Deny, global.DisallowedCommands),
		listRules(policy.MustAsk, host.Rules.Ask, global.AskCommands),
		listRules(policy.Allowed, host.Rules.Allow, global.AllowedCommands),
	)
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.Verdict == decision.Verdict && r.Pattern == decision.Rule }); i >= 0 {
		rules[i].Decides = true
	}
	return checkResult{Decision: decision, Policy: host.Rules.Mode, Rules: rules}, nil
}

func listRules(verdict policy.Verdict, patterns, global []string) []rule {
	rules := make([]rule, len(patterns))
	for i, pattern := range patterns {
		rules[i] = rule{Verdict: verdict, Pattern: pattern, Global: slices.Contains(global, pattern)}
	}
	return rules
}
