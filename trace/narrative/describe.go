// Package narrative puts the rows of a record into words for people.
//
// Start at [Describer.Describe], which is the only place that words a row. The
// Markdown trace ([AppendMarkdown]), the report, the console, the modeller and the
// command line each lay out the [Description] that it returns.
//
// A description quotes text from agents and models, so whoever shows one must escape it.
// Nothing here may be written to the record, because the wording can change in any
// release. The package does no I/O, and also builds for the browser.
//
// This package is not part of the promised API.
package narrative

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Description is what one row means. All of its text is plain, with no markup.
type Description struct {
	// Subject and Predicate make a sentence with no full stop, such as "The check test" and "passed".
	Subject   string
	Predicate string
	// Notes are short facts to show beside the sentence, such as a duration or an approver's name.
	Notes []string
	// Text is quoted from the row: an error message, a comment or a model's reply.
	Text string
	Tone Tone
	// Minor marks a row that only matters to someone who steps through a model: a small
	// step of the engine, a call that went well, or a row that the next one explains better.
	Minor bool

	// Variables are the variables that the row sets.
	Variables engine.Attrs
	// Data holds other values, which can be large: arguments, results and a decision's inputs.
	Data engine.Attrs
	// Checks are the check results that the row holds.
	Checks []trace.Check
	// Prompt is the instructions or the question of a wait that the row opens.
	Prompt string
	// Details has a line for each reported step or finding.
	Details []string
}

// Tone says whether a row is good or bad news. The pages use its values as CSS classes.
type Tone string

// The tones of a row.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Warn    Tone = "warn"
	Bad     Tone = "bad"
	Busy    Tone = "busy" // an agent is at work
)

// Sentence joins the subject, the predicate and the notes, which it puts in parentheses.
func (d Description) Sentence() string { return d.Subject + " " + d.PredicateWithNotes() }

// PredicateWithNotes returns the [Description.Sentence] without its subject.
func (d Description) PredicateWithNotes() string {
	if len(d.Notes) == 0 {
		return d.Predicate
	}
	return d.Predicate + " (" + strings.Join(d.Notes, "; ") + ")"
}

// Describer holds what a reader knows besides the row itself. Each field only improves
// the description, so the zero value can describe any row. It never changes the maps.
type Describer struct {
	// Names maps the ids of elements to their names. An element with no name is called by its id.
	Names map[string]string
	// Waits holds the waits that earlier rows opened, so that a result can say what it ends and how long that took.
	Waits map[engine.Key]Wait
	// Agents holds the workflow's agent specs, for their prices.
	Agents map[string]*agent.Spec
}

// Wait is what is worth remembering of an [engine.CommandDispatched] row.
type Wait struct {
	Began     time.Time
	ElementID string
	Kind      engine.WaitKind
	Name      string
	// Operation is a connector's.
	Operation string
	// InAgentLoop reports that the wait is one step of an agent:run task.
	InAgentLoop bool
}

// WaitOf returns the wait that an [engine.CommandDispatched] row opens, and its key.
func WaitOf(row trace.StoredRow) (engine.Key, Wait) {
	dispatch := engine.DispatchOf(row.Attrs)
	return dispatch.Key, Wait{
		Began:       row.Time,
		ElementID:   row.ElementID,
		Kind:        dispatch.Kind,
		Name:        dispatch.Name,
		Operation:   dispatch.Operation,
		InAgentLoop: isLoopKey(dispatch.Key),
	}
}

// IsWork reports whether the wait is a visit of an activity, a checkpoint or a connector.
// Timers, events, choices and the steps of an agent's loop are not.
func (w Wait) IsWork() bool {
	return !w.InAgentLoop && (w.Kind == engine.WaitActivity || w.Kind == engine.WaitCheckpoint || w.Kind == engine.WaitConnector)
}

// isLoopKey reports whether a key names a step of an agent's loop.
func isLoopKey(key engine.Key) bool { return key > agent.FirstKey }

// Describe puts a row into words. A row of a type that this release does not know is described by its type.
func (r Describer) Describe(row trace.StoredRow) Description {
	name := r.Name(row.ElementID)
	switch row.Type {
	case engine.CaseStarted:
		return describeStart(row)
	case engine.CommandResult:
		return r.describeResult(row)
	case engine.CheckResult:
		return describeCheck(row.Attrs)
	case engine.ChangeObserved:
		return describeObservation(trace.ObservationOf(row.Attrs))
	case engine.HumanGate:
		return r.describeAnswer(row.ElementID, engine.AnswerOf(row.Attrs))
	case engine.ChoiceMade:
		return r.describeChoice(engine.ChoiceOf(row.Attrs))
	case engine.MessageReceived, engine.SignalReceived:
		message := engine.MessageOf(row.Attrs)
		return Description{Subject: "The event " + cmp.Or(message.Name, name), Predicate: "arrived", Variables: message.Variables}
	case engine.TimerFired:
		return Description{Subject: "The timer " + name, Predicate: "fired"}
	case engine.IncidentResolved:
		return Description{Subject: "The incident at " + name, Predicate: "was resolved", Variables: engine.ResumeOf(row.Attrs).Variables}
	case engine.CaseCancelled:
		return Description{Subject: "The session", Predicate: "was ended early", Text: engine.CancelOf(row.Attrs).Reason}
	case engine.CaseReactivated:
		return Description{Subject: "The case", Predicate: "was reactivated", Variables: engine.ResumeOf(row.Attrs).Variables}
	case engine.CaseClosed:
		return Description{Subject: "The case", Predicate: "was closed permanently"}

	case engine.CommandDispatched:
		return describeDispatch(name, engine.DispatchOf(row.Attrs))
	case engine.StateTransition:
		return describeTransition(name, engine.TransitionOf(row.Attrs))
	case engine.ConditionEvaluated:
		return describeCondition(engine.ConditionOf(row.Attrs))
	case engine.DecisionEvaluated:
		return r.describeDecision(row.ElementID, engine.DecisionOf(row.Attrs))
	case engine.CaseCompleted:
		return describeCompletion(name, engine.CompletionOf(row.Attrs))

	case agent.TurnTaken:
		return r.describeTurn(name, agent.TurnOf(row.Attrs))
	case agent.ToolDecided:
		return describeToolDecision(agent.ToolOf(row.Attrs))
	case agent.Ended:
		return describeAgentEnd(name, agent.EndOf(row.Attrs))

	case trace.ToolCall:
		return describeCall(name, trace.CallPayloadOf(row))
	case trace.CommandRetried:
		return describeRetry(name, trace.RetryOf(row.Attrs))
	case trace.CheckpointPresented:
		return Description{Subject: name, Predicate: "was presented", Minor: true}
	case trace.CheckpointYielded:
		return Description{Subject: QuestionName(row.ElementID), Predicate: "was asked", Text: trace.QuestionOf(row.Attrs).Message, Tone: Warn}
	case trace.ChangeJudged:
		return describeJudgement(row.Attrs)
	case trace.HookDenied:
		denial := trace.DenialOf(row.Attrs)
		return Description{Subject: "A hook", Predicate: "denied the tool " + denial.Tool, Text: denial.Reason, Tone: Warn}
	case trace.OperatorAction:
		return describeAction(trace.ActionOf(row.Attrs))
	}
	return Description{Subject: cmp.Or(name, "The session"), Predicate: "has a row of the type " + row.Type}
}

// Name returns an element's name, or its id if it has none.
func (r Describer) Name(id string) string { return cmp.Or(r.Names[id], id) }

// nonEmpty returns the notes that are not empty strings.
func nonEmpty(notes ...string) []string {
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}
