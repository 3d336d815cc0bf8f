package view

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	// MaxShown limits each list in a view.
	MaxShown = 20
	// maxAvailable is larger than the limit of other lists, since the agent has to pick from this one.
	maxAvailable = 100
)

// Options are what a call adds to the plain view.
type Options struct {
	// First adds what the agent is told once: the rules, the notes folder and the checks' commands.
	First bool
	// Full adds what an agent that resumes the session has forgotten.
	Full bool
	// Resend includes the text of techniques, even if they were sent before.
	Resend bool
	// ForPerson leaves out the handles, and nothing in the view counts as sent to the agent.
	ForPerson bool
	// Checking means that the call has stopped waiting for checks that still run.
	Checking bool
	// Judged means that the call examined the change.
	Judged bool
	// After skips the activities up to this key, for paging.
	After engine.Key

	// These are copied into the view.
	Answer  *Answer
	Checked map[string]string
	Refused *enforcement.Refusal
	Notice  string
}

// Environment is what a view needs to know beyond the session's record.
type Environment interface {
	// RunningChecks counts the activities whose checks are running.
	RunningChecks() int
	// IsRepeatingChecks reports whether checks are being run again so that the session can complete.
	IsRepeatingChecks() bool
	// Config returns the workspace's trusted config, or nil if it has none.
	Config() (*config.Config, error)
	// HideSecrets removes from text the values of the secret variables.
	HideSecrets(text string) string
	// WhyConnectorsWait returns a refusal if this program cannot run the session's connectors, or cannot for now.
	WhyConnectorsWait() error
}

// Builder builds one view of a session, for one caller.
type Builder struct {
	Options
	Session *enforcement.Session
	Caller  auth.Caller
	AgentID string
	// Keys sign the handles.
	Keys *trace.Keys
	// Entry is the call's entry in the record. The builder notes there which techniques and interruptions the agent is sent.
	Entry       *enforcement.CallEntry
	Environment Environment
}

// Simulated returns the view of a state that belongs to no stored session. It has no handles.
func Simulated(index string, workflow *workflows.Workflow, state engine.State) *View {
	builder := Builder{
		Options:     Options{ForPerson: true},
		Session:     &enforcement.Session{Workflow: workflow, State: state, Start: trace.Start{Session: index}},
		Entry:       &enforcement.CallEntry{},
		Environment: simulation{},
	}
	view := builder.Build()
	view.WorkflowID = workflow.ID()
	return view
}

// simulation is the environment in which nothing really runs.
type simulation struct{}

func (simulation) RunningChecks() int              { return 0 }
func (simulation) IsRepeatingChecks() bool         { return false }
func (simulation) Config() (*config.Config, error) { return nil, nil }
func (simulation) HideSecrets(text string) string  { return text }
func (simulation) WhyConnectorsWait() error        { return nil }

// Build returns the view of the session as it now is.
func (b Builder) Build() *View {
	c := b.Session
	view := &View{
		Session: c.Start.Session,
		Status:  StatusOf(c),
		Checked: b.Checked,
		Answer:  b.Answer,
		Refused: b.Refused,
		Notice:  b.Notice,
		// A session that was cut short lists all its variables, so that the work can be taken up again.
		Brief: b.isForAgent() && !b.Full && c.State.Status() != engine.Terminated,
	}
	b.addVerdict(view)
	if b.isOnlyChecking() {
		view.Status = Checking
		view.Next = "The checks are still running. Edit nothing, and call get_activity with wait: true."
		return view
	}
	if b.First {
		view.Parent = c.Start.Parent
		view.Rules = c.Workflow.Rules
		view.NotesFolder = NotesFolder(c.Start.Session)
	}
	if b.First || b.Full {
		view.HidesBundled = c.Start.HidesBundled
	}
	if b.Full {
		view.WorkflowID = c.Workflow.ID()
		view.Goal = c.Start.Goal
		view.Recap = slices.Clone(c.Recap)
	}
	if c.State.Status() != engine.Terminated { // that status already says that all work has stopped
		view.Interrupted = b.Interruptions()
	}
	if c.Ended() {
		addOutcome(view, c)
		return view
	}
	if b.First && b.isForAgent() {
		view.Commands = b.checkCommands()
	}
	// While the server's own question is open, the activity's text would read as an order to do it again.
	if c.Question == nil || c.Question.ID == "" || b.Full {
		b.addActivities(view)
	}
	b.addCheckpoints(view)
	b.addConnectors(view)
	addWaits(view, c.State.Waits())
	view.Next = nextCall(c, view)
	return view
}

// isForAgent reports whether the view goes to someone who does the activities.
func (b Builder) isForAgent() bool { return !b.ForPerson && b.Caller.DoesActivities() }

// isOnlyChecking reports whether the view should say nothing but that checks are running.
func (b Builder) isOnlyChecking() bool {
	if b.Session.Ended() || !b.Checking && !b.Full {
		return false
	}
	if StatusOf(b.Session) != Active && !b.Environment.IsRepeatingChecks() {
		return false
	}
	running := b.Environment.RunningChecks()
	return b.Checking || running > 0 && running >= b.Session.State.Waits().Count(engine.WaitActivity)
}

// Interruptions returns the withdrawn activities that the caller has not been told of. An agent is told of each only once.
func (b Builder) Interruptions() []string {
	b.Entry.Interruptions = b.isForAgent()
	if !b.isForAgent() {
		return slices.Clone(b.Session.Interrupted)
	}
	return slices.Clone(b.Session.UnreportedInterruptions(b.AgentID))
}

// addVerdict shows a person all that was found. The agent gets only what is new to it, or is left open at the end.
func (b Builder) addVerdict(view *View) {
	c := b.Session
	summary := c.Ledger.Summary()
	if b.ForPerson {
		view.Summary = summary
		view.Examined = summary.Sentence()
		return
	}
	ranChecks := b.Checked != nil
	hasNews := b.Judged || ranChecks || c.Ended()
	if !hasNews || c.ActiveCheckpoint() != nil && c.Question != nil {
		return
	}
	view.Verdict = summary.Verdict
	if summary.Tests != nil && ranChecks {
		view.ProvenBy = summary.Tests.ProvenBy()
		if n := summary.Tests.NeedNewNames; n > 0 {
			view.ProvenBy = append(view.ProvenBy, fmt.Sprintf("and %d more that need its new names", n))
		}
	}
	for _, status := range summary.Findings {
		if status.IsOpen() && c.Ended() || status.Level == verdict.Note && ranChecks {
			status.Message, _, _ = strings.Cut(status.Message, "\n")
			if c.Ended() {
				status.Message = findings.WithoutAdvice(status.Message)
			}
			view.Findings = append(view.Findings, verdict.Status{Finding: status.Finding, Outcome: verdict.Outcome{Relayed: status.Relayed}})
		}
	}
}

// addOutcome fills in the view of a session that has ended.
func addOutcome(view *View, c *enforcement.Session) {
	view.Next = fmt.Sprintf("The session is %s. Tell the person how it went, and that `lockstep trace %s` shows its record.", view.Status, view.Session)
	if view.Verdict == verdict.Review {
		view.Next = fmt.Sprintf("The session is %s, and its verdict is review: an answer that you relay waives no finding. "+
			"Tell the person to look at `lockstep diff %s`, and to confirm with `lockstep waive %[2]s --reason TEXT`. There is nothing more to call.", view.Status, view.Session)
	}
	if variables := c.State.Variables(); len(variables.Entries()) > 0 {
		view.Variables = variables
	}
	view.Results = resultsOf(c.Workflow.Definition, view.Variables)
}

// resultsOf returns the variables that no input, activity or answer set. It returns null if there are none.
func resultsOf(definition *engine.Definition, variables feel.Value) feel.Value {
	var results []feel.Entry
	for _, variable := range variables.Entries() {
		owner := definition.Owners[variable.Name]
		setByActivity := slices.ContainsFunc(definition.Activities, func(activity *engine.Activity) bool { return activity.ID == owner })
		// Where a verdict says how the work went, a variable that only picked the route is not a result.
		pickedRoute := definition.JudgesChange() && slices.ContainsFunc(definition.Conditions, func(guard engine.Guard) bool {
			return guard.Expression != nil && slices.Contains(guard.Expression.Variables(), variable.Name)
		})
		if owner != "" && owner != definition.ID && !setByActivity && !pickedRoute && variable.Value.Kind() != feel.KindNull {
			results = append(results, variable)
		}
	}
	if len(results) == 0 {
		return feel.Value{}
	}
	return feel.Context(results...)
}

// CheckpointOf returns the view of a checkpoint, without its handle.
func CheckpointOf(checkpoint *enforcement.Checkpoint) Checkpoint {
	return Checkpoint{
		CheckpointID:  checkpoint.ElementID,
		Message:       checkpoint.Text,
		Options:       checkpoint.Options,
		Assurance:     checkpoint.Rules.Assurance,
		Approver:      checkpoint.Rules.Approver,
		Default:       checkpoint.Rules.Default,
		AutoAdvanceMs: checkpoint.Rules.AutoAdvanceMs,
	}
}

func (b Builder) addCheckpoints(view *View) {
	active := b.Session.ActiveCheckpoint()
	if active != nil {
		view.Checkpoint = new(CheckpointOf(active))
		mayAnswer := b.isForAgent() && !active.InDialog() || b.Caller.Role == auth.Approver
		if active.Presented != nil && mayAnswer {
			view.Checkpoint.Handle = b.Session.Handle(b.Keys, enforcement.CheckpointHandle, active.Visit)
		}
	}
	for wait := range limit(b.Session.State.Waits().Of(engine.WaitCheckpoint)) {
		if active == nil || wait != active.Wait {
			view.Pending = append(view.Pending, PendingCheckpoint{CheckpointID: wait.ElementID, Name: wait.Activity.Name})
		}
	}
}

// addConnectors lists the connectors that the session waits for, with a notice if this program cannot run them.
func (b Builder) addConnectors(view *View) {
	for wait := range limit(b.Session.State.Waits().Of(engine.WaitConnector)) {
		retry := b.Session.Retries[wait.Key]
		view.Awaiting = append(view.Awaiting, Awaited{Kind: wait.Kind, ElementID: wait.ElementID, Name: wait.Call.Operation, Due: retry.At, Error: retry.Code})
	}
	if len(view.Awaiting) == 0 {
		return
	}
	if err := b.Environment.WhyConnectorsWait(); err != nil {
		view.Notice = strings.TrimSpace(view.Notice + " " + refusals.From(err).Message)
	}
}

// addWaits lists the activities on offer, the awaited events, the next timer and the incidents.
func addWaits(view *View, waits engine.Waits) {
	offered := map[string]bool{}
	for wait, option := range waits.Available() {
		// A call takes the first offer of an id, so later ones are not shown.
		if !offered[option.ID] && len(view.Available) < maxAvailable {
			view.Available = append(view.Available, Item{ActivityID: option.ID, Name: option.Label, Many: wait.Many})
		}
		offered[option.ID] = true
	}
	view.MoreAvailable = len(offered) - len(view.Available)
	for wait := range limit(waits.Events()) {
		view.Awaiting = append(view.Awaiting, Awaited{Kind: wait.Kind, ElementID: wait.ElementID, Name: wait.Name, Correlation: wait.Correlation.Value})
	}
	if timer := waits.NextTimer(); timer != nil {
		view.Awaiting = append(view.Awaiting, Awaited{Kind: timer.Kind, ElementID: timer.ElementID, Due: timer.Due})
	}
	for wait := range limit(waits.Of(engine.WaitIncident)) {
		view.Incidents = append(view.Incidents, Incident{ElementID: wait.ElementID, Reason: wait.Text})
	}
}

// limit yields at most MaxShown waits.
func limit(waits iter.Seq[*engine.Wait]) iter.Seq[*engine.Wait] {
	return func(yield func(*engine.Wait) bool) {
		count := 0
		for wait := range waits {
			count++
			if count > MaxShown || !yield(wait) {
				return
			}
		}
	}
}
