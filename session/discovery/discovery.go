package discovery

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// Usage is all that an agent needs to be told about how to use the server.
const Usage = `Lockstep takes you through a workflow one activity at a time, and keeps a record that a person audits.
1. Call start_session with a workflow_id from discover and its inputs in variables. To resume a session, call get_activity.
2. Do the activity that the reply shows, and nothing beyond it. Then call next_activity with its activity_handle, its outputs and, if it lists steps, a step_manifest. The server picks the route, runs the checks and examines the change itself, and refuses edits outside the scope: an empty allow is read-only, and get_activity spells out sets such as @tests. An activity that lists errors can be ended with one when you are stuck.
3. A checkpoint is the person's to answer, never yours: call present_checkpoint, and follow the reply.
Each reply's "next" says what to call. A refusal changes nothing: fix what it names and call again. If the workflow is wrong or hopeless, call end_session.`

// briefUsage is for a client that does not show the model [Usage]. Each reply says what to call next.
const briefUsage = `Do only the activity that a reply shows, and follow its "next". A checkpoint is the person's to answer, never yours.`

// MaxListed limits the sessions and the problems that a [Result] shows.
const MaxListed = 10

// Result is the result of the tool discover. It stays under 4 KB, and counts what it leaves out.
type Result struct {
	Usage         string           `json:"usage"`
	Workspace     string           `json:"workspace,omitempty"`
	Workflows     []ListedWorkflow `json:"workflows"`
	MoreWorkflows int              `json:"more_workflows,omitempty"`
	// MoreIDs names some of the workflows that are left out.
	MoreIDs      []string       `json:"more_workflow_ids,omitempty"`
	Sessions     []view.Summary `json:"sessions"`
	MoreSessions int            `json:"more_sessions,omitempty"`
	Problems     []string       `json:"problems,omitempty"`
	MoreProblems int            `json:"more_problems,omitempty"`
	Next         string         `json:"next"`

	isSearch bool
}

// New describes a workspace's workflows and open sessions. With a query, it lists only the workflows that match.
func New(workspace string, listing catalog.Listing, sessions []view.Summary, query string) *Result {
	result := &Result{Usage: briefUsage, Workspace: clipJSON(workspace, maxProblemBytes)}
	entries := listing.Entries
	query = clip.Text(strings.TrimSpace(query), maxQueryBytes)
	if query != "" {
		entries = search(entries, query)
	}
	result.isSearch = query != ""
	switch {
	case len(entries) == 0:
		result.Next = "No workflow matches the query. Call discover with other words, or with no query."
	case len(sessions) > 0:
		result.Next = "If an open session is yours, resume it with get_activity. Otherwise call start_session."
	default:
		result.Next = "Call start_session with the workflow that fits, and its inputs in variables."
	}
	var problems []string
	for _, broken := range listing.Broken {
		problems = append(problems, fmt.Sprintf("%s cannot run: %v", broken.Source, broken.Err))
	}
	result.fill(entries, withoutDetails(sessions), problems)
	return result
}

// withoutDetails drops the fields that do not help an agent to recognise its session.
func withoutDetails(sessions []view.Summary) []view.Summary {
	trimmed := []view.Summary{}
	for _, summary := range sessions {
		summary.Workspace = ""
		summary.Machine = ""
		summary.Calls = 0
		trimmed = append(trimmed, summary)
	}
	return trimmed
}
