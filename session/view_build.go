package session

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	// mostShown bounds each list in a view.
	mostShown = 20
	// Some clients cut a reply at 10 KB, so larger techniques are fetched on demand.
	techniqueCap    = 4 << 10
	techniqueBudget = 6 << 10
	// A shorter input costs too little to be worth leaving out.
	longInput = 200
	// These bound a check's command lines in a view. The config has them in full.
	maxCommandBytes = 200
	maxCommandParts = 5
)

// viewOptions are what a call adds to the plain view.
type viewOptions struct {
	first    bool // with what the agent is told once: the rules and the notes folder
	whole    bool // with what a resumed agent has forgotten
	resend   bool // with techniques whole, even if they were sent before
	observed bool // for a person: no handles, and nothing counts as sent
	checking bool
	judged   bool // this call examined the change
	after    engine.Key
	answer   *AnswerView
	checked  map[string]string
	refused  *enforcement.Refusal
	notice   string
}

func statusOf(c *enforcement.Case) Status { return Status(c.Status()) }

func (t *turn) buildView() *AgentView {
	c := t.c
	with := t.view
	view := &AgentView{Session: c.Start.Session, Status: statusOf(c), Checked: with.checked, Answer: with.answer, Refused: with.refused, Notice: with.notice}
	view.Brief = t.works() && !with.whole
	t.addVerdict(view)
	repeatsChecks := t.Service != nil && view.Status != Active && !c.Ended() && t.isRepeatingChecks()
	if (view.Status == Active || repeatsChecks) && (with.checking || with.whole && t.allChecking()) {
		view.Status = Checking
		view.Next = "The checks are still running. Edit nothing, and call get_activity with wait: true."
		return view
	}
	if with.first {
		view.Parent, view.Rules, view.NotesFolder = c.Start.Parent, c.Workflow.Rules, notesFolder(c.Start.Session)
	}
	if with.whole {
		view.WorkflowID = c.Workflow.ID()
		view.Goal = c.Start.Goal
		view.Recap = slices.Clone(c.Recap)
	}
	if c.State.Status() != engine.Terminated { // that stops all work, and says so
		view.Interrupted = t.interruptions()
	}
	if c.Ended() {
		view.Variables, view.Next = c.State.Variables(), fmt.Sprintf("The session is %s. Tell the person how it went; there is nothing more to call.", view.Status)
		if view.Verdict == verdict.Review {
			view.Next = fmt.Sprintf("The session is %s, and its verdict is review: an answer that you relay waives no finding. "+
				"Tell the person to look at `lockstep diff %s`, and to confirm with `lockstep waive %[2]s --reason TEXT`. There is nothing more to call.", view.Status, view.Session)
		}
		if len(view.Variables.Entries()) == 0 {
			view.Variables = feel.Value{}
		}
		view.Results = resultsOf(c.Workflow.Definition, view.Variables)
		return view
	}
	if with.first && t.works() {
		view.Commands = t.checkCommands()
	}
	// While the server's own question is open, the activity's text would read as an order to do it again.
	if c.Question == nil || c.Question.ID == "" || with.whole {
		t.addActivities(view)
	}
	t.addCheckpoints(view)
	t.addCommands(view)
	addWaits(view, c.State.Waits())
	view.Next = nextCall(c, view)
	return view
}

// resultsOf keeps the variables that no input, activity or answer set. It is null if there are none.
func resultsOf(definition *engine.Definition, variables feel.Value) feel.Value {
	var results []feel.Entry
	for _, variable := range variables.Entries() {
		owner := definition.Owners[variable.Name]
		isAgents := slices.ContainsFunc(definition.Activities, func(activity *engine.Activity) bool { return activity.ID == owner })
		// Where a verdict says how the work went, what only picked the route is no result.
		pickedRoute := definition.Proves() && slices.ContainsFunc(definition.Conditions, func(guard engine.Guard) bool {
			return guard.Expression != nil && slices.Contains(guard.Expression.Variables(), variable.Name)
		})
		if owner != "" && owner != definition.ID && !isAgents && !pickedRoute && variable.Value.Kind() != feel.KindNull {
			results = append(results, variable)
		}
	}
	if len(results) == 0 {
		return feel.Value{}
	}
	return feel.Context(results...)
}

// checkCommands spells out the workflow's checks, so that the agent can run what the server will.
func (t *turn) checkCommands() map[string][]string {
	if !t.c.Workflow.NeedsEvidence() {
		return nil
	}
	cfg, err := t.sessionConfig()
	if err != nil || cfg == nil {
		return nil // a config that is not trusted names no command
	}
	hide := secretsOf(t.options.Providers, cfg).Hide
	commands := map[string][]string{}
	for _, activity := range t.c.Workflow.Activities {
		isReadOnly := activity.Scope != nil && activity.Scope.Limited && len(activity.Scope.Allow) == 0
		for _, check := range activity.Checks {
			command, configured := cfg.Commands[check.Name]
			asksNothing := isReadOnly && check.Result != "" // it may fail, and the agent may not change that
			if !configured || commands[check.Name] != nil || asksNothing && !t.view.whole {
				continue
			}
			for _, part := range command.Parts() {
				commands[check.Name] = append(commands[check.Name], enforcement.Clip(hide(part.ShellLine()), maxCommandBytes))
			}
			if more := len(commands[check.Name]) - maxCommandParts; more > 0 {
				rest := fmt.Sprintf("# and %d more in %s", more, config.Path)
				commands[check.Name] = append(commands[check.Name][:maxCommandParts], rest)
			}
		}
	}
	return commands
}

// interruptions are those that the caller has yet to hear of. Once it has, it is not told again.
func (t *turn) interruptions() []string {
	t.entry.Interruptions = t.works()
	if !t.works() {
		return slices.Clone(t.c.Interrupted)
	}
	return slices.Clone(t.c.Unheard(t.req.AgentID))
}

func (t *turn) allChecking() bool {
	running := len(t.jobs.running(t.c.Start.Session)) + len(t.req.runningElsewhere())
	return running > 0 && running >= t.c.State.Waits().Count(engine.WaitActivity)
}

func (t *turn) isRepeatingChecks() bool {
	return slices.ContainsFunc(t.jobs.running(t.c.Start.Session), func(j *job) bool { return j.handle == completingKey && j != t.job })
}

// addVerdict tells a person all that was found, and the agent only what is news to it or is left open at the end.
func (t *turn) addVerdict(view *AgentView) {
	summary := t.c.Ledger.Summary()
	if t.view.observed {
		view.Summary = summary
		view.Examined = summary.Sentence()
		return
	}
	if !t.view.judged && t.view.checked == nil && !t.c.Ended() || t.c.Active() != nil && t.c.Question != nil {
		return
	}
	view.Verdict = summary.Verdict
	if summary.Tests != nil && t.view.checked != nil {
		view.ProvenBy = summary.Tests.Proving
		if n := summary.Tests.NeedNewNames; n > 0 {
			view.ProvenBy = append(slices.Clone(view.ProvenBy), fmt.Sprintf("and %d more that need its new names", n))
		}
	}
	for _, status := range summary.Findings {
		if status.IsOpen() && t.c.Ended() || status.Level == verdict.Note && t.view.checked != nil {
			status.Message, _, _ = strings.Cut(status.Message, "\n")
			view.Findings = append(view.Findings, verdict.Status{Finding: status.Finding, Outcome: verdict.Outcome{Relayed: status.Relayed}})
		}
	}
}

func (t *turn) works() bool { return !t.view.observed && t.req.Caller.works() }

func (t *turn) addActivities(view *AgentView) {
	waits := t.c.State.Waits()
	skipped := 0
	budget := techniqueBudget
	var last engine.Key
	for wait := range waits.Of(engine.WaitActivity) {
		if wait.Key <= t.view.after {
			skipped++
			continue
		}
		if len(view.Activities) == mostShown {
			view.More = waits.Count(engine.WaitActivity) - skipped - mostShown
			view.NextCursor = strconv.FormatInt(int64(last), 10)
			break
		}
		activity := activityView(wait)
		last = wait.Key
		if t.works() {
			activity.Handle = t.c.Handle(t.keys, enforcement.ActivityHandle, enforcement.Visit(wait.Key))
			activity.Techniques = t.techniques(wait, &budget)
		}
		if t.view.whole && activity.Scope != nil {
			t.addPathSets(view, activity.Scope)
		}
		view.Activities = append(view.Activities, activity)
	}
}

func activityView(wait *engine.Wait) ActivityView {
	activity := wait.Activity
	view := ActivityView{ActivityID: wait.ElementID, Name: activity.Name, Lane: wait.Lane, Instructions: wait.Text, Rules: activity.Rules,
		Steps: wait.Steps, Inputs: inputsOf(wait), Errors: wait.Catches, Resources: activity.Resources, Prove: activity.Prove}
	for _, output := range activity.Outputs {
		variable := variableView(output)
		variable.Optional = !output.Required
		view.Outputs = append(view.Outputs, variable)
	}
	for _, check := range activity.Checks {
		shown := CheckView{Name: check.Name, Match: check.Match, Result: check.Result, Optional: check.Optional}
		if check.ExpectFail {
			shown.Expect = "fail"
		} else if check.Result == "" {
			shown.Expect = "pass"
		}
		view.Checks = append(view.Checks, shown)
	}
	if edits := activity.Scope; edits != nil {
		view.Scope = (&ScopeView{Deny: edits.Deny})
		if edits.Limited {
			view.Scope.Allow = append([]string{}, edits.Allow...)
		}
	}
	for _, way := range activity.Transitions {
		if shown := (TransitionView{To: way.To, Condition: way.Condition(), Default: way.Default}); !slices.Contains(view.Transitions, shown) {
			view.Transitions = append(view.Transitions, shown)
		}
	}
	return view
}

func variableView(variable engine.Variable) VariableView {
	return VariableView{Name: variable.Name, Type: variable.Type, Values: variable.Values, Description: variable.Description}
}

// inputsOf leaves out a long input that the instructions already quote.
func inputsOf(wait *engine.Wait) feel.Value {
	inputs := slices.DeleteFunc(slices.Clone(wait.Inputs.Value.Entries()), func(input feel.Entry) bool {
		text, _ := input.Value.AsString()
		return len(text) > longInput && strings.Contains(wait.Text, strings.TrimSpace(text))
	})
	if len(inputs) == 0 {
		return feel.Value{}
	}
	return feel.Context(inputs...)
}

// techniques sends each whole once per agent, as far as the budget goes, and otherwise by reference.
func (t *turn) techniques(wait *engine.Wait, budget *int) (views []TechniqueView) {
	var ids []string
	for _, step := range wait.Steps {
		if step.Technique != "" {
			ids = append(append(ids, t.c.Workflow.Bundle.Inherited(step.Technique)...), step.Technique)
		}
	}
	for _, id := range ids {
		if slices.ContainsFunc(views, func(v TechniqueView) bool { return v.ID == id }) {
			continue
		}
		text, _ := t.c.Workflow.Bundle.Technique(id)
		inThisView := slices.Contains(t.entry.Techniques, id)
		sent := inThisView || t.c.HasTechnique(t.req.AgentID, id)
		if inThisView || sent && !t.view.resend || len(text) > min(techniqueCap, *budget) {
			views = append(views, TechniqueView{ID: id, Fetch: "get_technique", Sent: sent})
			continue
		}
		*budget -= len(text)
		views = append(views, TechniqueView{ID: id, Text: text})
		t.entry.Techniques = append(t.entry.Techniques, id)
	}
	return views
}

func (t *turn) addPathSets(view *AgentView, edits *ScopeView) {
	for _, glob := range slices.Concat(edits.Allow, edits.Deny) {
		if !strings.HasPrefix(glob, "@") || view.PathSets[glob] != nil {
			continue
		}
		cfg, _ := t.sessionConfig()
		if expanded, err := (scope.Scope{Deny: []string{glob}}).Expand(cfg.PathSets()); err == nil {
			if view.PathSets == nil {
				view.PathSets = map[string][]string{}
			}
			view.PathSets[glob] = expanded.Deny
		}
	}
}

func checkpointView(k *enforcement.Checkpoint) CheckpointView {
	return CheckpointView{CheckpointID: k.ElementID, Message: k.Text, Options: k.Options,
		Assurance: k.Rules.Assurance, Approver: k.Rules.Approver, Default: k.Rules.Default, AutoAdvanceMs: k.Rules.AutoAdvanceMs}
}

func (t *turn) addCheckpoints(view *AgentView) {
	active := t.c.Active()
	if active != nil {
		view.Checkpoint = new(checkpointView(active))
		if active.Presented != nil && (t.works() && !active.InDialog() || t.req.Caller.Role == Approver) {
			view.Checkpoint.Handle = t.c.Handle(t.keys, enforcement.CheckpointHandle, active.Visit)
		}
	}
	for wait := range first(t.c.State.Waits().Of(engine.WaitCheckpoint)) {
		if active == nil || wait != active.Wait {
			view.Pending = append(view.Pending, PendingView{CheckpointID: wait.ElementID, Name: wait.Activity.Name})
		}
	}
}

func (t *turn) addCommands(view *AgentView) {
	for wait := range first(t.c.State.Waits().Of(engine.WaitConnector)) {
		retry := t.c.Retries[wait.Key]
		view.Awaiting = append(view.Awaiting, AwaitedView{Kind: wait.Kind, ElementID: wait.ElementID, Name: wait.Call.Operation, Due: retry.At, Error: retry.Code})
	}
	if len(view.Awaiting) > 0 && t.Service != nil {
		if err := t.canRun(t.c.Workflow); err != nil {
			view.Notice = strings.TrimSpace(view.Notice + " " + RefusalOf(err).Message)
		}
	}
}

// mostAvailable is larger than other lists, since the agent is to pick from it.
const mostAvailable = 100

func addWaits(view *AgentView, waits engine.Waits) {
	offered := map[string]bool{}
	for wait, option := range waits.Available() {
		// A call takes the first offer of an id.
		if !offered[option.ID] && len(view.Available) < mostAvailable {
			view.Available = append(view.Available, Item{ActivityID: option.ID, Name: option.Label, Many: wait.Many})
		}
		offered[option.ID] = true
	}
	view.MoreAvailable = len(offered) - len(view.Available)
	for wait := range first(waits.Events()) {
		view.Awaiting = append(view.Awaiting, AwaitedView{Kind: wait.Kind, ElementID: wait.ElementID, Name: wait.Name, Correlation: wait.Correlation.Value})
	}
	if timer := waits.NextTimer(); timer != nil {
		view.Awaiting = append(view.Awaiting, AwaitedView{Kind: timer.Kind, ElementID: timer.ElementID, Due: timer.Due})
	}
	for wait := range first(waits.Of(engine.WaitIncident)) {
		view.Incidents = append(view.Incidents, IncidentView{ElementID: wait.ElementID, Reason: wait.Text})
	}
}

// first yields as many waits as a view shows.
func first(waits iter.Seq[*engine.Wait]) iter.Seq[*engine.Wait] {
	return func(yield func(*engine.Wait) bool) {
		count := 0
		for wait := range waits {
			count++
			if count > mostShown || !yield(wait) {
				return
			}
		}
	}
}
