package session

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/catalog"
)

// The limits of a [Discovery], in bytes of JSON. Its text is shorter than its JSON.
const (
	maxDiscoveryBytes = 3990
	maxSessionsBytes  = 1300 // unless the workflows leave room
	maxEntryBytes     = 900  // of one workflow among many, beyond which its inputs are left out
	maxIDsBytes       = 400  // of the ids of workflows that are not described
	maxProblemBytes   = 400
	maxQueryBytes     = 200
)

// ListedWorkflow is a workflow as discover lists it. Its texts may be shortened or left out.
type ListedWorkflow struct {
	ID          string         `json:"id"`
	Title       string         `json:"title"`
	Version     string         `json:"version,omitempty"`
	Description string         `json:"description,omitempty"`
	Inputs      []VariableView `json:"inputs,omitempty"`
	// MoreInputs counts the inputs that are left out, which get_workflow gives.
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
	// listDetails are tried in turn, until all workflows fit.
	listDetails = []listDetail{fullDetail, {description: 160, inputDescription: 80}, briefDetail, {}}
)

func clipOrDrop(text string, limit int) string {
	if limit == 0 {
		return ""
	}
	return enforcement.Clip(text, limit)
}

func (d listDetail) of(entry catalog.Entry) ListedWorkflow {
	listed := ListedWorkflow{
		ID:          entry.ID(),
		Title:       enforcement.Clip(entry.Title, 80),
		Version:     clipOrDrop(entry.Version, d.version),
		Description: clipOrDrop(entry.Description, d.description),
		Inputs:      glance(entry.Workflow).Inputs,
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
	data, _ := json.Marshal(value) // the types of a Discovery always encode
	return len(data)
}

func (d *Discovery) fits() bool { return jsonSize(d) <= maxDiscoveryBytes }

// fill lists as much as fits. The sessions, in short, and the first problem come
// before the workflows; the rest of them get the room that the workflows leave.
func (d *Discovery) fill(entries []catalog.Entry, sessions []Summary, problems []string) {
	d.listSessions(sessions)
	d.listProblems(problems, 1)
	d.listWorkflows(entries)

	longer := *d
	longer.Sessions = sessions[:len(d.Sessions)]
	if longer.fits() {
		*d = longer
	}
	for count := 2; count <= min(len(problems), mostListed); count++ {
		longer = *d
		longer.listProblems(problems, count)
		if longer.fits() {
			*d = longer
		}
	}
}

func (d *Discovery) listProblems(problems []string, count int) {
	d.Problems = nil
	for _, problem := range problems[:min(len(problems), count)] {
		d.Problems = append(d.Problems, clipJSON(problem, maxProblemBytes))
	}
	d.MoreProblems = len(problems) - len(d.Problems)
}

// clipJSON shortens text until it takes at most limit bytes as JSON, where one character may take six.
func clipJSON(text string, limit int) string {
	for length := limit; jsonSize(text) > limit; length = length * 9 / 10 {
		text = enforcement.Clip(text, length)
	}
	return text
}

// listSessions shortens the sessions' goals until all fit, and after that leaves the last sessions out.
func (d *Discovery) listSessions(sessions []Summary) {
	for _, goalBytes := range []int{200, 80, 30} {
		d.Sessions = slices.Clone(sessions)
		for i := range d.Sessions {
			s := &d.Sessions[i]
			s.Goal = enforcement.Clip(s.Goal, goalBytes)
			s.Problem = enforcement.Clip(s.Problem, goalBytes)
			s.At = enforcement.Clip(s.At, 80)
			s.Started = time.Time{}
			s.Updated = time.Time{}
		}
		if jsonSize(d.Sessions) <= maxSessionsBytes {
			return
		}
	}
	for jsonSize(d.Sessions) > maxSessionsBytes {
		d.Sessions = d.Sessions[:len(d.Sessions)-1]
		d.MoreSessions++
	}
}

func (d *Discovery) listWorkflows(entries []catalog.Entry) {
	for _, detail := range listDetails {
		d.describe(entries, detail)
		if len(d.Workflows) == len(entries) {
			d.restoreDescriptions(entries)
			return
		}
	}
	d.Next += " To see a workflow that is not described, call discover with a query: its id, or a few words on the task."
	d.MoreWorkflows = len(entries)
	d.MoreIDs = []string{strings.Repeat(" ", maxIDsBytes)} // holds the room for the ids
	d.describe(entries, briefDetail)
	rest := slices.DeleteFunc(slices.Clone(entries), func(entry catalog.Entry) bool {
		return slices.ContainsFunc(d.Workflows, func(listed ListedWorkflow) bool { return listed.ID == entry.ID() })
	})
	d.MoreWorkflows = len(rest)
	d.MoreIDs = someIDs(rest)
}

// describe lists the workflows in order, up to the first that does not fit.
func (d *Discovery) describe(entries []catalog.Entry, detail listDetail) {
	d.Workflows = []ListedWorkflow{}
	for _, entry := range entries {
		if len(entry.ID()) > maxEntryBytes {
			continue
		}
		d.Workflows = append(d.Workflows, detail.of(entry))
		if !d.fits() {
			d.Workflows = d.Workflows[:len(d.Workflows)-1]
			return
		}
	}
}

// restoreDescriptions gives the first workflows a short description, where there was no room for all to have one.
func (d *Discovery) restoreDescriptions(entries []catalog.Entry) {
	for i, entry := range entries {
		listed := &d.Workflows[i]
		if listed.Description != "" {
			continue
		}
		listed.Description = enforcement.Clip(entry.Description, briefDetail.description)
		if !d.fits() {
			listed.Description = ""
			return
		}
	}
}

// someIDs names as many workflows as fit, in their order. The bundled ones are always among them.
func someIDs(entries []catalog.Entry) []string {
	var own, bundled []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Source, catalog.Bundled) {
			bundled = append(bundled, entry.ID())
		}
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Source, catalog.Bundled) {
			continue
		}
		if jsonSize(slices.Concat(own, bundled, []string{entry.ID()})) > maxIDsBytes {
			break
		}
		own = append(own, entry.ID())
	}
	return append(own, bundled...)
}

func searchWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// search returns the workflows that match a query, the best first. The workflow with that very id
// leads. A word counts for more in an id or a title, and for less the more workflows have it.
func search(entries []catalog.Entry, query string) []catalog.Entry {
	weights := []float64{3, 2, 1}
	texts := make([][]string, len(entries))
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID()
		for _, text := range []string{entry.ID(), entry.Title, entry.Description} {
			texts[i] = append(texts[i], " "+strings.Join(searchWords(text), " ")+" ")
		}
	}
	scores := map[string]float64{}
	for _, word := range searchWords(query) {
		if len(word) < 3 { // as part of a longer word, it would match nearly anything
			word = " " + word + " "
		}
		found := map[string]float64{}
		for i, id := range ids {
			field := slices.IndexFunc(texts[i], func(text string) bool { return strings.Contains(text, word) })
			if field >= 0 {
				found[id] = weights[field]
			}
		}
		for id, weight := range found {
			scores[id] += weight / float64(len(found))
		}
	}
	if len(scores) == 0 {
		for _, id := range near.Names(query, ids) {
			scores[id] = 1
		}
	}
	for _, id := range ids {
		if strings.EqualFold(id, query) {
			scores[id] = weights[0] * maxQueryBytes // more than any words can add up to
		}
	}
	matches := slices.DeleteFunc(slices.Clone(entries), func(entry catalog.Entry) bool { return scores[entry.ID()] == 0 })
	slices.SortStableFunc(matches, func(a, b catalog.Entry) int { return cmp.Compare(scores[b.ID()], scores[a.ID()]) })
	return matches
}
