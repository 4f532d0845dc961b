package fleet

import (
	"time"

	"hostmux/runner/job"
)

// A SpawnRequest is a command to start and not wait for.
type SpawnRequest struct {
	Host, Command, Dir, Label string
	Env                       map[string]string
	// Terminal is "pty". A terminal lasts only as long as this process and the link.
	Terminal bool
	Sudo     bool
}

// A SpawnResult is a job that has started.
type SpawnResult struct {
	JobID string `json:"job_id"`
	// Note says how long a terminal lasts.
	Note string `json:"note,omitempty"`
}

// A TailRequest asks for a page of any kind of job's output.
type TailRequest struct {
	JobID string
	// SinceLineNo is the last line already read. -N asks for the last N lines.
	SinceLineNo int64
	// MaxLines, if zero, leaves the page to the host's MaxOutputBytes.
	MaxLines int
	// Stream is "stdout", "stderr", or "both" or empty.
	Stream string
	// Wait is how long to wait for new output, or for Until if that is set. The
	// job's end also ends it. With Until it is 30 s if zero.
	Wait time.Duration
	// Until and Filter are regular expressions for single lines.
	Until, Filter string
}

// A TailResult is a page of output, and the job's state.
type TailResult = job.Page

// A SendStdinRequest is input for a job or a terminal.
type SendStdinRequest struct {
	JobID, Data string
	// Newline follows Data with a newline, or Enter on a terminal. It adds none
	// to empty Data that comes with CloseStdin.
	Newline    bool
	CloseStdin bool
}

// A SendStdinResult is input that the job can now read.
type SendStdinResult struct {
	Bytes       int  `json:"bytes"`
	StdinClosed bool `json:"stdin_closed,omitempty"`
}

// A SignalRequest is a signal for all of a job's processes.
type SignalRequest struct {
	JobID string
	// Signal is a name such as "INT" or "SIGINT"; empty means TERM.
	Signal string
	// Wait is how long to wait for the job's end. If zero, it is 2 s for TERM,
	// KILL and INT, and nothing for the others.
	Wait time.Duration
}

// A SignalResult is the job's state after the wait.
type SignalResult = job.State

// A RemoveJobRequest names a job to forget, with its output.
type RemoveJobRequest struct {
	JobID string
	// Force ends a job that still runs. A forward needs none.
	Force bool
}

// A JobInfo is one job of a listing.
type JobInfo struct {
	JobID      string     `json:"job_id"`
	Host       string     `json:"host"`
	Kind       job.Kind   `json:"kind"`
	Command    string     `json:"command"`
	Label      string     `json:"label,omitempty"`
	Sudo       bool       `json:"sudo,omitempty"`
	Status     job.Status `json:"status"`
	ExitStatus *int       `json:"exit_status,omitempty"`
	// Started is in the form of RFC 3339.
	Started string `json:"started"`
}

// A JobList has the running jobs first, and then the newest.
type JobList struct {
	Jobs []JobInfo `json:"jobs"`
	// Note names the hosts that were not asked or did not answer, and any cut.
	Note string `json:"note,omitempty"`
}

// A ForwardRequest asks for a local port that leads to a service.
type ForwardRequest struct {
	Host string
	// RemoteHost is the service's host as Host sees it; empty means localhost.
	RemoteHost string
	RemotePort int
	// LocalPort is any free one if zero.
	LocalPort int
}

// A ForwardResult is a port that listens on 127.0.0.1.
type ForwardResult struct {
	JobID     string `json:"job_id"`
	LocalPort int    `json:"local_port"`
}
