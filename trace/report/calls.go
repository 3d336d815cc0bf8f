package report

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/trace"
)

const (
	// maxAgents is the most agent ids that the page lists.
	maxAgents = 20
	// maxRefusals is how many of one visit's refusals are kept: the first, and the latest.
	maxRefusals = 8
)

// refusal is a tool call that the server refused, with the checks that ran for it.
type refusal struct {
	trace.Call
	Checks []*check
}

// readCall counts a tool call, and attaches its refusal or its warnings to the visit that it was about.
func (t *timeline) readCall(call trace.CallPayload) {
	t.Calls++
	if call.AgentID != "" && len(t.Agents) < maxAgents && !slices.Contains(t.Agents, call.AgentID) {
		t.Agents = append(t.Agents, call.AgentID)
	}
	visit := cmp.Or(t.justEnded, t.onlyOpenVisit(call.ActivityID))
	t.justEnded = nil

	where := cmp.Or(t.describer.Name(call.ActivityID), call.Tool)
	if call.Error != "" {
		t.Refusals.add(call.Error, where, call.Message, visit)
		if visit != nil {
			visit.addRefusal(call)
		}
		return
	}
	for _, warning := range call.Warnings {
		t.Warnings.add(warning.Code, where, warning.Message, visit)
		if visit != nil {
			visit.Warnings = append(visit.Warnings, warning)
		}
	}
}

// onlyOpenVisit returns an element's open visit, or nil unless there is exactly one.
// A refusal names only the element, so it cannot be assigned to one of several instances.
func (t *timeline) onlyOpenVisit(elementID string) *entry {
	if visits := t.openByElement[elementID]; len(visits) == 1 {
		for visit := range visits {
			return visit
		}
	}
	return nil
}

func (e *entry) addRefusal(call trace.CallPayload) {
	refused := refusal{Call: call.Call}
	for _, result := range call.Checks {
		refused.Checks = append(refused.Checks, &check{Check: result})
	}
	e.RefusedCount++
	if len(e.Refused) == maxRefusals {
		e.Refused = slices.Delete(e.Refused, 1, 2)
	}
	e.Refused = append(e.Refused, refused)
}

// tally counts refusals or warnings, grouped by their code and place.
type tally struct {
	Total  int
	Groups []*group
	byKey  map[groupKey]*group
}

type groupKey struct{ Code, Where string }

// group is the refusals or warnings with one code at one place. Message and Visit are those of the first.
type group struct {
	groupKey
	Count   int
	Message string
	Visit   *entry
}

func (t *tally) add(code, where, message string, visit *entry) {
	if t.byKey == nil {
		t.byKey = map[groupKey]*group{}
	}
	key := groupKey{code, where}
	if t.byKey[key] == nil {
		t.byKey[key] = &group{groupKey: key, Message: message, Visit: visit}
		t.Groups = append(t.Groups, t.byKey[key])
	}
	t.Total++
	t.byKey[key].Count++
}

func (t *tally) codes() []string {
	var codes []string
	for _, g := range t.Groups {
		codes = append(codes, g.Code)
	}
	return codes
}
