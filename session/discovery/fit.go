package discovery

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// The limits of a [Result], in bytes of JSON. Its text is shorter than its JSON.
const (
	maxResultBytes   = 3990
	maxSessionsBytes = 1300 // unless the workflows leave room
	maxEntryBytes    = 900  // of one workflow among many, beyond which its inputs are left out
	maxIDsBytes      = 400  // of the ids of workflows that are not described
	maxProblemBytes  = 400
	maxQueryBytes    = 200
)

// ListedWorkflow is a workflow as discover lists it. Its texts may be shortened or left out.
type ListedWorkflow struct {
	ID          string          `json:"id"`
	Title       string          `json:"title"`
	Version     string          `json:"version,omitempty"`
	Description string          `json:"description,omitempty"`
	Inputs      []view.Variable `json:"inputs,omitempty"`
	// HidesBundled means that the workflow has the id of a bundled one, and is not that one.
	HidesBundled bool `json:"hides_bundled,omitempty"`
	// MoreInputs counts the inputs that are left out, which get_workflow returns.
	MoreInputs int `json:"more_inputs,omitempty"`
}

// listDetail is how many bytes of each text a listed workflow keeps.
type listDetail struct {
	description      int
	inputDescription int
	version          int
}

var (
	fullDetail  = listDetail{description: 1000, inputDescription: 300, version: 40}
	briefDetail = listDetail{description: 160}
	// listDetails are tried in order, until all workflows fit.
	listDetails = []listDetail{fullDetail, {description: 160, inputDescription: 80}, briefDetail, {}}
)

// clipOrDrop shortens text to the limit. With a limit of 0, it returns "".
func clipOrDrop(text string, limit int) string {
	if limit == 0 {
		return ""
	}
	return clip.Text(text, limit)
}

// list returns a workflow at this level of detail.
func (d listDetail) list(entry catalog.Entry) ListedWorkflow {
	listed := ListedWorkflow{
		ID:          entry.ID(),
		Title:       clip.Text(entry.Title, 80),
		Version:     clipOrDrop(entry.Version, d.version),
		Description: clipOrDrop(entry.Description, d.description),
		Inputs:      inputsOf(entry.Workflow),

		HidesBundled: entry.HidesBundled(),
	}
	for i := range listed.Inputs {
		listed.Inputs[i].Description = clipOrDrop(listed.Inputs[i].Description, d.inputDescription)
	}
	if d != fullDetail && jsonSize(listed) > maxEntryBytes {
		listed.MoreInputs = len(listed.Inputs)
		listed.Inputs = nil
	}
	return listed
}

func jsonSize(value any) int {
	data, _ := json.Marshal(value) // the types of a Result always encode
	return len(data)
}

func (r *Result) fits() bool { return jsonSize(r) <= maxResultBytes }

// fill lists as much as fits. Shortened sessions and the first problem take priority over the workflows.
// The sessions' full text and the other problems get the room that the workflows leave.
func (r *Result) fill(entries []catalog.Entry, sessions []view.Summary, problems []string) {
	r.fitSessions(sessions)
	r.listProblems(problems, 1)
	r.listWorkflows(entries)

	longer := *r
	longer.Sessions = sessions[:len(r.Sessions)]
	if longer.fits() {
		*r = longer
	}
	for count := 2; count <= min(len(problems), MaxListed); count++ {
		longer = *r
		longer.listProblems(problems, count)
		if longer.fits() {
			*r = longer
		}
	}
}

// listProblems lists the first count problems, and counts the rest.
func (r *Result) listProblems(problems []string, count int) {
	r.Problems = nil
	for _, problem := range problems[:min(len(problems), count)] {
		r.Problems = append(r.Problems, clipJSON(problem, maxProblemBytes))
	}
	r.MoreProblems = len(problems) - len(r.Problems)
}

// clipJSON shortens text until it takes at most limit bytes as JSON, where one character may take six.
func clipJSON(text string, limit int) string {
	for length := limit; jsonSize(text) > limit; length = length * 9 / 10 {
		text = clip.Text(text, length)
	}
	return text
}

// fitSessions shortens the sessions' goals until all fit, and after that leaves the last sessions out.
func (r *Result) fitSessions(sessions []view.Summary) {
	for _, goalBytes := range []int{200, 80, 30} {
		r.Sessions = slices.Clone(sessions)
		for i := range r.Sessions {
			s := &r.Sessions[i]
			s.Goal = clip.Text(s.Goal, goalBytes)
			s.Problem = clip.Text(s.Problem, goalBytes)
			s.At = clip.Text(s.At, 80)
			s.Started = time.Time{}
			s.Updated = time.Time{}
		}
		if jsonSize(r.Sessions) <= maxSessionsBytes {
			return
		}
	}
	for jsonSize(r.Sessions) > maxSessionsBytes {
		r.Sessions = r.Sessions[:len(r.Sessions)-1]
		r.MoreSessions++
	}
}

// listWorkflows uses the most detail at which all workflows fit. If they do not fit at any, it describes the first and names some others.
func (r *Result) listWorkflows(entries []catalog.Entry) {
	for _, detail := range listDetails {
		r.describe(entries, detail)
		if len(r.Workflows) == len(entries) {
			r.restoreDescriptions(entries)
			return
		}
	}
	r.Next += " To see a workflow that is not described, call discover with a query: its id, or a few words on the task."
	r.MoreWorkflows = len(entries)
	r.MoreIDs = []string{strings.Repeat(" ", maxIDsBytes)} // reserves the room for the ids
	r.describe(entries, briefDetail)
	rest := slices.DeleteFunc(slices.Clone(entries), func(entry catalog.Entry) bool {
		return slices.ContainsFunc(r.Workflows, func(listed ListedWorkflow) bool { return listed.ID == entry.ID() })
	})
	r.MoreWorkflows = len(rest)
	r.MoreIDs = idsThatFit(rest)
}

// describe lists the workflows in order, up to the first that does not fit.
func (r *Result) describe(entries []catalog.Entry, detail listDetail) {
	r.Workflows = []ListedWorkflow{}
	for _, entry := range entries {
		if len(entry.ID()) > maxEntryBytes {
			continue
		}
		if r.isTitleEnough(entry) {
			r.Workflows = append(r.Workflows, listDetail{}.list(entry))
		} else {
			r.Workflows = append(r.Workflows, detail.list(entry))
		}
		if !r.fits() {
			r.Workflows = r.Workflows[:len(r.Workflows)-1]
			return
		}
	}
}

// isTitleEnough reports whether to list a workflow without its descriptions. A bundled one is a standard task that its title
// names, and the agent that wants more can search for it.
func (r *Result) isTitleEnough(entry catalog.Entry) bool {
	return !r.isSearch && strings.HasPrefix(entry.Source, catalog.Bundled)
}

// restoreDescriptions gives the first workflows a short description, where there was no room for all to have one.
func (r *Result) restoreDescriptions(entries []catalog.Entry) {
	for i, entry := range entries {
		listed := &r.Workflows[i]
		if listed.Description != "" || r.isTitleEnough(entry) {
			continue
		}
		listed.Description = clip.Text(entry.Description, briefDetail.description)
		if !r.fits() {
			listed.Description = ""
			return
		}
	}
}

// idsThatFit returns the ids of as many custom workflows as fit, and then those of all the bundled ones.
func idsThatFit(entries []catalog.Entry) []string {
	var custom, bundled []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Source, catalog.Bundled) {
			bundled = append(bundled, entry.ID())
		}
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Source, catalog.Bundled) {
			continue
		}
		if jsonSize(slices.Concat(custom, bundled, []string{entry.ID()})) > maxIDsBytes {
			break
		}
		custom = append(custom, entry.ID())
	}
	return append(custom, bundled...)
}
