package fleet

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"hostmux/runner"
	"hostmux/runner/policy"
)

// Grouped is a fan-out with identical results merged.
type Grouped struct {
	// Groups has the failures first, and then the smaller before the larger, so
	// that the odd host leads.
	Groups  []Group  `json:"groups"`
	Skipped []string `json:"skipped"`
	// The counts are of all hosts, whatever had to be left out.
	OKCount      int `json:"ok_count"`
	FailedCount  int `json:"failed_count"`
	SkippedCount int `json:"skipped_count"`
	// OmittedGroups did not fit the budget, and stand for OmittedHosts hosts.
	OmittedGroups int `json:"omitted_groups,omitempty"`
	OmittedHosts  int `json:"omitted_hosts,omitempty"`
	// Note says how to get what was left out.
	Note string `json:"note,omitempty"`
}

// A Group is the hosts that gave one result.
type Group struct {
	// Hosts may be only the first of the Count hosts.
	Hosts        []string `json:"hosts"`
	Count        int      `json:"count"`
	Stdout       string   `json:"stdout"`
	Stderr       string   `json:"stderr"`
	ExitCode     *int     `json:"exit_code,omitempty"`
	Signal       string   `json:"signal,omitempty"`
	OmittedBytes int64    `json:"omitted_bytes,omitempty"`
	InvalidUTF8  bool     `json:"invalid_utf8,omitempty"`
	// Error is "CODE: what happened. What to do.", with HOST for each one's name.
	Error string `json:"error,omitempty"`
	// Decision is set in a dry run.
	Decision *policy.Decision `json:"decision,omitempty"`
}

// Failed is true for an error, and for an exit code other than 0.
func (g Group) Failed() bool { return g.Error != "" || g.ExitCode != nil && *g.ExitCode != 0 }

type groupKey struct {
	digest   [2]uint64
	exitCode int
	failure  string
	decision policy.Decision
}

// Group merges identical results, and leaves nothing out.
func (out FanOut) Group() Grouped {
	grouped := Grouped{Groups: []Group{}, Skipped: append([]string{}, out.Skipped...), SkippedCount: len(out.Skipped)}
	positions := map[groupKey]int{}
	for _, result := range out.Results {
		key := groupKey{digest: result.digest}
		group := Group{
			Stdout: result.Stdout, Stderr: result.Stderr, ExitCode: result.ExitCode, Signal: result.Signal,
			OmittedBytes: result.OmittedBytes, InvalidUTF8: result.InvalidUTF8, Decision: result.decision,
		}
		if result.ExitCode != nil {
			key.exitCode = *result.ExitCode
		}
		if result.decision != nil {
			key.decision = *result.decision
		}
		if result.Err != nil {
			group.Error = result.Err.Error()
			key.failure = replaceWord(group.Error, result.Host, "HOST")
		}
		position, known := positions[key]
		if known {
			grouped.Groups[position].Error = key.failure
		} else {
			position = len(grouped.Groups)
			positions[key] = position
			grouped.Groups = append(grouped.Groups, group)
		}
		grouped.Groups[position].Hosts = append(grouped.Groups[position].Hosts, result.Host)
		grouped.Groups[position].Count++
		if result.Failed() {
			grouped.FailedCount++
		} else {
			grouped.OKCount++
		}
	}
	slices.SortStableFunc(grouped.Groups, func(a, b Group) int {
		switch {
		case a.Failed() == b.Failed():
			return cmp.Compare(a.Count, b.Count)
		case a.Failed():
			return -1
		}
		return 1
	})
	return grouped
}

// replaceWord replaces word where it stands alone, so that a host named "a"
// leaves the rest of a sentence as it is.
func replaceWord(text, word, with string) string {
	words := strings.Split(text, " ")
	for i, candidate := range words {
		if strings.Trim(candidate, "\"'`():;,.") == word {
			words[i] = strings.Replace(candidate, word, with, 1)
		}
	}
	return strings.Join(words, " ")
}

const (
	// groupOverhead is a generous size for a group's labels, as text or as JSON.
	groupOverhead = 80
	// leastShare is what each list of names and each stream gets at the least,
	// before whole groups are left out.
	leastShare = 160
	// cutOverhead is the size of the line that announces a cut.
	cutOverhead = 40
	// nameOverhead is a name's quotes and comma.
	nameOverhead = 3
	cutNote      = "This is cut to fit. History has each host's own output; a dry run or the host list gives a selector's names."
)

// Within cuts the answer to about budget bytes. All lists and streams get the
// same largest share, and where even small shares do not fit, groups are left
// out from the end, though never the last, which is the usual result.
func (g Grouped) Within(budget int) Grouped {
	budget -= len(cutNote) + 2*groupOverhead
	if g.size(math.MaxInt) <= budget {
		return g
	}
	g.Note = cutNote
	all := g.Groups
	keep := func(n int) {
		g.Groups = append(slices.Clone(all[:n]), all[len(all)-1])
	}
	if len(all) > 0 {
		shown := sort.Search(len(all)-1, func(n int) bool {
			keep(n + 1)
			return g.size(leastShare) > budget
		})
		keep(shown)
		for _, omitted := range all[shown : len(all)-1] {
			g.OmittedGroups++
			g.OmittedHosts += omitted.Count
		}
	}

	share := leastShare + sort.Search(max(budget, 0), func(extra int) bool { return g.size(leastShare+extra+1) > budget })
	g.Skipped = firstNames(g.Skipped, share)
	for i := range g.Groups {
		group := &g.Groups[i]
		group.Hosts = firstNames(group.Hosts, share)
		for _, stream := range []*string{&group.Stdout, &group.Stderr} {
			if len(*stream) > share {
				var omitted int64
				*stream, omitted = runner.CutMiddle(*stream, share-cutOverhead)
				group.OmittedBytes += omitted
			}
		}
	}
	return g
}

// size is the answer's size if no list or stream gets more than share.
func (g Grouped) size(share int) int {
	total := min(namesSize(g.Skipped), share)
	for _, group := range g.Groups {
		total += groupOverhead + len(group.Error) +
			min(namesSize(group.Hosts), share) + min(len(group.Stdout), share) + min(len(group.Stderr), share)
		if d := group.Decision; d != nil {
			total += groupOverhead + len(d.Part) + len(d.Rule) + len(d.Reason) + len(d.Instead)
		}
	}
	return total
}

func namesSize(names []string) (size int) {
	for _, name := range names {
		size += len(name) + nameOverhead
	}
	return size
}

func firstNames(names []string, share int) []string {
	for i, name := range names {
		if share -= len(name) + nameOverhead; share < 0 {
			return names[:max(i, 1)]
		}
	}
	return names
}
