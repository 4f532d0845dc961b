package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hostmux/runner"
	"hostmux/runner/job"
	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

const (
	jobListLimit       = 250
	listedCommandBytes = 200
)

// ListJobs lists a host's jobs. With no alias and several hosts, it lists what
// is local and asks the hosts that are connected.
func (f *Fleet) ListJobs(ctx context.Context, alias string) (JobList, error) {
	r := f.roster.Load()
	op := operation{Operation: policy.Operation{Kind: policy.ListJobs}}
	ask := func(h *host) ([]job.Entry, error) {
		return gateHost(ctx, f, h, op, func(ctx context.Context, c *call) ([]job.Entry, error) { return c.listDurable(ctx) })
	}
	if alias != "" || len(r.hosts) == 1 {
		h, err := r.find(alias)
		if err != nil {
			return JobList{}, err
		}
		entries, err := ask(h)
		if runner.HasCode(err, runner.PolicyDenied) {
			return JobList{}, err
		}
		list := makeJobList(append(entries, f.localEntries()...), map[string]bool{h.Alias: true})
		if err != nil && len(list.Jobs) == 0 {
			return JobList{}, err
		} else if err != nil {
			list.addNote("Jobs on the host itself are missing: " + err.Error())
		}
		return list, nil
	}

	permitted := map[string]bool{}
	var unasked []string
	entries, failures := make([][]job.Entry, len(r.hosts)), make([]error, len(r.hosts))
	var asking errgroup.Group
	asking.SetLimit(32)
	for i, h := range r.hosts {
		if _, err := h.check(op); err != nil {
			continue
		}
		if permitted[h.Alias] = true; !f.links.isOpen(h.connection) {
			unasked = append(unasked, h.Alias)
			continue
		}
		asking.Go(func() error {
			entries[i], failures[i] = ask(h)
			return ctx.Err()
		})
	}
	if err := asking.Wait(); err != nil {
		return JobList{}, runner.AsError(err)
	}
	var failed []string
	for i, err := range failures {
		if err != nil {
			failed = append(failed, fmt.Sprintf("%s (%s)", r.hosts[i].Alias, runner.AsError(err).Code))
		}
	}
	list := makeJobList(append(slices.Concat(entries...), f.localEntries()...), permitted)
	if len(unasked) > 0 {
		list.addNote("Not connected, so not asked: " + firstFew(unasked) + ". Name a host to see its jobs.")
	}
	if len(failed) > 0 {
		list.addNote("No answer from: " + firstFew(failed) + ".")
	}
	return list, nil
}

func firstFew(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func (c *call) listDurable(ctx context.Context) ([]job.Entry, error) {
	if c.host.RawShell {
		return nil, nil
	}
	stdout, err := c.script(ctx, "list the jobs", shell.ListJobs(job.DirectoryPrefix(c.host.Alias)), nil)
	if err != nil {
		return nil, err
	}
	var entries []job.Entry
	for _, report := range shell.ParseJobs(stdout) {
		// One damaged record must not hide the rest.
		if record, err := job.DecodeRecord(report.Record); err == nil && strings.HasPrefix(record.ID, c.host.Alias+":") {
			entries = append(entries, job.Entry{Record: record, State: durableState(report.State)})
		}
	}
	return entries, nil
}

func (f *Fleet) localEntries() []job.Entry {
	entries := f.kept.Entries()
	for _, local := range f.jobs.all() {
		if _, stored := local.(*keptCommand); !stored {
			entries = append(entries, local.entry())
		}
	}
	return entries
}

func makeJobList(entries []job.Entry, hosts map[string]bool) JobList {
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(entries, func(a, b job.Entry) int {
		return cmp.Or(rank[a.State.StillRunning]-rank[b.State.StillRunning], b.Record.Started.Compare(a.Record.Started))
	})
	list := JobList{Jobs: []JobInfo{}}
	for _, entry := range entries {
		record := entry.Record
		id, err := job.ParseID(record.ID)
		if err != nil || !hosts[id.Host] {
			continue
		}
		if len(record.Command) > listedCommandBytes {
			record.Command = runner.CutEnd(record.Command, listedCommandBytes) + " [...]"
		}
		list.Jobs = append(list.Jobs, JobInfo{
			JobID: record.ID, Host: id.Host, Kind: id.Kind, Command: record.Command, Label: record.Label, Sudo: record.Sudo,
			Status: entry.State.Status, ExitStatus: entry.State.ExitStatus, Started: record.Started.Format(time.RFC3339),
		})
	}
	if left := len(list.Jobs) - jobListLimit; left > 0 {
		list.Jobs = list.Jobs[:jobListLimit]
		list.addNote(fmt.Sprintf("%d older jobs are left out. Name a host, or remove jobs that have ended.", left))
	}
	return list
}

func (l *JobList) addNote(note string) { l.Note = strings.TrimSpace(l.Note + " " + note) }
