package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// step is a step of an activity, with the Output that the agent reported for it.
type step struct {
	ID, Text, Output string
	// Missing reports that the activity ended with no report for the step.
	Missing bool
}

// check is a check's result, with the entry that shows it.
type check struct {
	trace.Check
	entry *entry
}

// Ran reports whether the workspace had a command for the check. It is false in a simulation, which runs none.
func (c *check) Ran() bool { return c.Ended != "" && c.Ended != trace.Unconfigured }

// Predicate completes the sentence "The check NAME …".
func (c *check) Predicate() string {
	if c.Ended == "" {
		return "was not run: its result is made up"
	}
	return c.Outcome()
}

// Command returns the command line, with quotes around each argument whose ends would otherwise be unclear.
func (c *check) Command() string {
	words := slices.Clone(c.Argv)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// Duration says how long the command ran.
func (c *check) Duration() string {
	return narrative.Duration(time.Duration(c.DurationMs) * time.Millisecond)
}

// scope is an activity's edit scope, with what became of it in one visit.
type scope struct {
	*engine.Scope
	// Enforced reports that the server compared the edits with the scope. It cannot while an activity with no scope is open too.
	Enforced bool
	// Shared reports that the scope was joined with those of other open activities.
	Shared bool
	// AcceptedIn is the id of the page's section that shows how a person accepted edits outside the scope, if one did.
	AcceptedIn string
	// Relayed reports that only the agent says that a person accepted such edits.
	Relayed bool
}

// connectorCall is the call of a task that the server carried out itself.
type connectorCall struct {
	Operation         string
	Arguments, Result engine.Attrs
	Attempts          int64
	Failure           string
}

// Duration says how long the visit was open.
func (e *entry) Duration() string { return narrative.Duration(e.Ended.Sub(e.Began)) }

// AnyCheckRan reports whether any of the visit's checks ran.
func (e *entry) AnyCheckRan() bool { return slices.ContainsFunc(e.Checks, (*check).Ran) }

// addVisit appends the entry of a visit. It reports whether the visit is open, which
// it is not if the engine opened its wait and withdrew it again for the same input.
func (t *timeline) addVisit(row trace.StoredRow, kind string, dispatch engine.DispatchPayload) (e *entry, isOpen bool) {
	e = t.add(row, kind)
	t.visitCounts[e.ID]++
	e.Visit = t.visitCounts[e.ID]
	e.Name = cmp.Or(dispatch.Name, e.Name)
	if t.newWaits[dispatch.Key] != nil && t.state.Waits().Get(dispatch.Key) == nil {
		e.Outcome = engine.StateInterrupted
		e.Ended = e.Began
		return e, false
	}
	e.Outcome = outcomeOpen
	t.open[dispatch.Key] = e
	return e, true
}

// beginVisit adds the visit of an activity or a checkpoint.
func (t *timeline) beginVisit(row trace.StoredRow, dispatch engine.DispatchPayload) {
	e, isOpen := t.addVisit(row, string(dispatch.Kind), dispatch)
	e.Text = dispatch.Text
	for _, id := range dispatch.Steps {
		e.Steps = append(e.Steps, step{ID: id})
	}
	if !isOpen {
		return
	}
	if t.openByElement[e.ID] == nil {
		t.openByElement[e.ID] = map[*entry]bool{}
	}
	t.openByElement[e.ID][e] = true
	if wait := t.newWaits[dispatch.Key]; wait != nil && wait.ElementID == e.ID && wait.Activity != nil {
		t.attachWait(e, wait)
	}
}

// attachWait adds what the model says about a visit and the record leaves out: its texts and its scope.
func (t *timeline) attachWait(e *entry, wait *engine.Wait) {
	e.wait = wait
	e.Text = cmp.Or(e.Text, wait.Text)
	for i := range min(len(e.Steps), len(wait.Steps)) {
		e.Steps[i].Text = wait.Steps[i].Text
	}
	if e.Kind != kindActivity {
		return
	}
	t.openActivities[wait.Activity]++
	if wait.Activity.Scope != nil {
		e.Scope = &scope{Scope: wait.Activity.Scope}
	}
}

func (t *timeline) beginConnector(row trace.StoredRow, dispatch engine.DispatchPayload) {
	e, _ := t.addVisit(row, kindConnector, dispatch)
	e.Call = &connectorCall{Operation: dispatch.Operation, Arguments: engine.AttrsOf(dispatch.Arguments)}
}

// openScopes returns the edit scopes of the open visits.
func (t *timeline) openScopes() []*scope {
	var scopes []*scope
	for _, visit := range t.open {
		if visit.Scope != nil {
			scopes = append(scopes, visit.Scope)
		}
	}
	return scopes
}

// closeVisit removes a visit from the open ones and returns it. It returns nil if none has that key.
func (t *timeline) closeVisit(key engine.Key, at time.Time) *entry {
	e := t.open[key]
	if e == nil {
		return nil
	}
	delete(t.open, key)
	delete(t.openByElement[e.ID], e)
	e.Ended = at
	if e.wait != nil && e.Kind == kindActivity {
		t.openActivities[e.wait.Activity]--
		if t.openActivities[e.wait.Activity] == 0 {
			delete(t.openActivities, e.wait.Activity)
		}
	}
	return e
}

// endVisit completes the visit that an input is for. If an edited record has no such visit, the input gets an entry of its own.
func (t *timeline) endVisit(row trace.StoredRow, kind string) *entry {
	e := t.closeVisit(row.Key(), row.Time)
	if e == nil {
		e = t.add(row, kind)
		e.Ended = row.Time
	}
	e.Outcome = engine.StateCompleted
	e.Agent = engine.SenderOf(row.Attrs).AgentID
	t.justEnded = e
	return e
}

func (t *timeline) endActivity(row trace.StoredRow, result engine.ResultPayload) {
	// The activity that ends here still counts among the open ones.
	isEnforced := result.Tree != ""
	isShared := len(t.openActivities) > 1
	for activity := range t.openActivities {
		isEnforced = isEnforced && activity.Scope != nil
	}
	e := t.endVisit(row, kindActivity)
	e.Values = result.Variables
	if e.Scope != nil {
		e.Scope.Enforced = isEnforced
		e.Scope.Shared = isShared
	}
	if result.Failed {
		e.Outcome = engine.StateFailed
		e.Detail = failureText(result.Failure)
	}
	e.addReportedSteps(result.Steps)
	t.rulesLost = t.rulesLost || result.RulesLost
}

// addReportedSteps gives each declared step the first report with its id. Any other report is listed after the declared steps.
func (e *entry) addReportedSteps(reports []engine.ReportedStep) {
	for i := range e.Steps {
		e.Steps[i].Missing = true
	}
	for _, report := range reports {
		i := slices.IndexFunc(e.Steps, func(s step) bool { return s.ID == report.ID && s.Missing })
		if i < 0 {
			e.Steps = append(e.Steps, step{ID: report.ID, Output: report.Output})
			continue
		}
		e.Steps[i].Output = report.Output
		e.Steps[i].Missing = false
	}
}

func (t *timeline) endConnector(row trace.StoredRow, result engine.ResultPayload) {
	e := t.closeVisit(result.Key, row.Time)
	e.Outcome = engine.StateCompleted
	e.Call.Attempts = result.Attempts
	switch {
	case result.Failed:
		e.Outcome = engine.StateFailed
		e.Call.Failure = failureText(result.Failure)
	case result.Result.Kind() == feel.KindContext:
		e.Call.Result = engine.AttrsOf(result.Result)
	case result.Result.Kind() != feel.KindNull:
		e.Call.Result = engine.Attrs{}.With("value", result.Result)
	}
}

func failureText(failure engine.Failure) string {
	return strings.TrimSuffix(failure.Code+": "+failure.Message, ": ")
}
