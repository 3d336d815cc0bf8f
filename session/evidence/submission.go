package evidence

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/trace"
)

// Version is that of the messages between a developer's machine and a team's server.
const Version = 2

const (
	maxNameBytes        = 200
	maxPathBytes        = 4 << 10
	maxMessageBytes     = 64 << 10
	maxOutputBytes      = 2 * checkrun.TailBytes
	maxObservationBytes = 1 << 20
)

// Submission is a workspace on a developer's machine, as that machine vouches for it. It never comes from a tool's arguments.
type Submission struct {
	Version int `json:"version"`
	// MachineName is the name that the machine gives itself.
	MachineName string    `json:"machine"`
	Workspace   *Snapshot `json:"snapshot,omitempty"`
	Finished    []Results `json:"results,omitempty"`
}

// Snapshot returns the submitted one if it answers the request.
func (s *Submission) Snapshot(_ context.Context, request Request) *Snapshot {
	seen := s.Workspace
	switch {
	case seen == nil || seen.RequestKey != request.key():
		return nil
	case seen.Error != nil || seen.ConfigError != nil && request.Baseline != "":
		return seen
	case request.Baseline != "" && seen.Tree == "", request.Freeze && seen.FrozenTree == "":
		return nil
	}
	return seen
}

// Results returns the submitted ones.
func (s *Submission) Results() []Results { return s.Finished }

// Machine returns the name that the machine gives itself.
func (s *Submission) Machine() string { return s.MachineName }

// ForServer returns a snapshot of a folder as it may leave this machine: with a redacted summary in place of the config.
func (m *Machine) ForServer(folder string, snapshot Snapshot) *Snapshot {
	if snapshot.config != nil {
		snapshot.ConfigText = new(snapshot.config.Summary(m.Redactor(folder).Text))
		snapshot.config = nil
	}
	return &snapshot
}

// ParseSubmittedConfig reads a config that came from another machine.
func ParseSubmittedConfig(text string) (*config.Config, error) {
	cfg, err := config.ParseSummary(text)
	if err != nil {
		return nil, enforcement.Untrusted.Refuse("The server cannot read the workspace's config: %v. Its Lockstep may be older than this machine's.", err)
	}
	return cfg, nil
}

// Check refuses a submission that no [Machine] would make, since its text goes into the record.
// Key and folder are those that came with it.
func (s *Submission) Check(key, folder string) error {
	seen := cmp.Or(s.Workspace, &Snapshot{})
	problem := ""
	switch {
	case s.Version != Version && (s.Workspace != nil || s.Finished != nil || folder != ""):
		problem = "it comes from another version"
	case s.MachineName == "" || len(s.MachineName) > maxNameBytes || len(key) > maxNameBytes || len(folder) > maxPathBytes:
		problem = "its machine has no name, or a name or path is too long"
	case !areHashes(seen.Tree, seen.Outside, seen.Ignored, seen.FrozenTree, seen.Baseline, seen.Base, seen.Commit) || len(seen.FrozenRules) > maxNameBytes:
		problem = "a tree is not a hash"
	case !seen.Uncommittable.isWithinLimits() || !isShortList(seen.SinceRun) || seen.Manifest.Size() > maxObservationBytes:
		problem = "its description of the files is too long"
	case !isWorkspaceRefusal(seen.ConfigError) || !isWorkspaceRefusal(seen.Error) || !isWorkspaceRefusal(seen.DiffError):
		problem = "it holds a refusal that only the server makes"
	}
	for _, results := range s.Finished {
		problem = cmp.Or(problem, results.problem())
	}
	if problem == "" {
		return nil
	}
	return enforcement.InvalidArgument.Refuse("The evidence cannot be accepted: %s. Run the same version of Lockstep as the server does.", problem)
}

// problem says what is wrong with submitted results, or returns "".
func (r Results) problem() string {
	observation, _ := json.Marshal(r.Observation) // it is plain data
	switch {
	case !areHashes(r.Tree):
		return "a tree is not a hash"
	case !isWorkspaceRefusal(r.Error):
		return "it holds a refusal that only the server makes"
	case slices.ContainsFunc(r.Checks, func(run trace.Check) bool { return !isConsistent(run) }):
		return "a check's result is too long, or contradicts how it ended"
	case r.Observation != nil && (r.Observation.Version != findings.Version || len(observation) > maxObservationBytes):
		return "its observation is too long, or of another version"
	}
	return ""
}

// areHashes reports whether each text is empty, or could be a hash in hex.
func areHashes(texts ...string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return len(text) > 64 || strings.Trim(text, "0123456789abcdef") != "" })
}

// isWorkspaceRefusal reports whether a refusal is nil, or one that a [Machine] could make.
func isWorkspaceRefusal(refusal *enforcement.Refusal) bool {
	allowed := []string{enforcement.Untrusted.Name, enforcement.Unavailable.Name, enforcement.NotAvailable.Name, enforcement.LimitExceeded.Name, enforcement.InvalidArgument.Name}
	return refusal == nil || len(refusal.Message) <= maxMessageBytes && slices.Contains(allowed, refusal.Code)
}

// isConsistent reports whether a check's result agrees with how it ended, and is within the limits.
func isConsistent(run trace.Check) bool {
	endings := []checkrun.Outcome{checkrun.Exited, checkrun.Missing, checkrun.Killed, checkrun.TimedOut, checkrun.Cancelled, trace.TreeChanged}
	couldPass := run.Ended == string(checkrun.Exited) && (run.Exit != 0) == run.ExpectFail
	return slices.Contains(endings, checkrun.Outcome(run.Ended)) && (couldPass || !run.Passed) && run.DurationMs >= 0 &&
		len(run.Output) <= maxOutputBytes && len(run.Digest) <= maxNameBytes && len(strings.Join(run.Failing, "")) <= maxOutputBytes
}
