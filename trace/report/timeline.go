package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// timeline is a record with its rows grouped into entries. The page's template reads the exported fields.
type timeline struct {
	Status  string
	Calls   int
	Agents  []string
	Entries []*entry
	// Answers and Commands are those of the Entries that are answered checkpoints and a person's commands.
	Answers  []*entry
	Commands []*entry
	Refusals tally
	Warnings tally

	describer   narrative.Describer
	endReason   string
	edits       trace.EditsSinceChecks
	checks      []*check        // those of accepted calls, and the final checks
	lastTree    string          // the last tree that an activity ended on or a final check ran on
	finalChecks []trace.Check   // held back until the session completes
	rulesLost   bool            // some activity's row says so
	reached     map[string]bool // the ids of the workflow's own elements and flows

	// The rows are also fed to an engine, only to learn what each wait offered and which waits were withdrawn.
	workflow *workflows.Workflow
	state    engine.State
	newWaits map[engine.Key]*engine.Wait // opened by the last input

	open           map[engine.Key]*entry
	openByElement  map[string]map[*entry]bool
	openActivities map[*engine.Activity]int // how many instances of each are open
	visitCounts    map[string]int           // by element
	openQuestion   *entry
	// justEnded is the visit that the current call ended. The call's own row comes after its inputs.
	justEnded *entry
}

// The kinds of entry. The page uses them as CSS classes.
const (
	kindActivity   = "activity"
	kindCheckpoint = "checkpoint"
	kindConnector  = "connector"
	kindDecision   = "decision"
	kindRoute      = "route" // conditions that were evaluated one after another
	kindEvent      = "event"
	kindIncident   = "incident"
	kindCommand    = "command"
)

// The outcomes of an entry, besides the engine's states.
const (
	outcomeOpen = "open" // a visit that no row has ended
	// These two mark the events that rest on the agent's word.
	outcomeChosen = "chosen"
	outcomeSent   = "sent"
)

// entry is one thing that happened: a visit of an activity, a checkpoint or a connector, or a single row.
type entry struct {
	// Seq is the number of the entry's first row.
	Seq      int64
	Kind     string
	ID, Name string
	Began    time.Time
	Outcome  string
	// Sentence describes an entry that is a single row.
	Sentence string
	// Text is a visit's instructions or question. Detail is an error, or the text that a single row quotes.
	Text   string
	Detail string
	Values engine.Attrs
	Checks []*check
	Rules  []rule
	// Agent is the agent_id that ended a visit, or the user who ran a command.
	Agent string
	// Role is set for a command that came over HTTP.
	Role string
	// Omitted counts the entries before this one that a long page leaves out.
	Omitted int

	// The remaining fields are a visit's. Visit counts the visits of its element from 1.
	Visit        int
	Ended        time.Time
	Steps        []step
	Scope        *scope
	Answer       *answer
	Call         *connectorCall
	Refused      []refusal
	RefusedCount int
	Warnings     []trace.Warning
	wait         *engine.Wait
}

// newTimeline reads all the rows of an export. The workflow is nil if the export's model cannot run.
func newTimeline(export *trace.Export, workflow *workflows.Workflow) *timeline {
	t := &timeline{
		Status:         string(engine.Running),
		describer:      narrative.Describer{Names: map[string]string{}},
		workflow:       workflow,
		reached:        map[string]bool{},
		newWaits:       map[engine.Key]*engine.Wait{},
		open:           map[engine.Key]*entry{},
		openByElement:  map[string]map[*entry]bool{},
		openActivities: map[*engine.Activity]int{},
		visitCounts:    map[string]int{},
	}
	if workflow != nil {
		t.describer.Agents = workflow.Agents
		for _, element := range workflow.Elements {
			t.describer.Names[element.ID] = element.Name
		}
	}
	for _, row := range export.Rows {
		switch row.Kind {
		case engine.Input:
			t.readInput(row)
			t.advance(row)
		case engine.Derived:
			t.readDerived(row)
		default:
			t.readAudit(row)
		}
	}
	return t
}

// add appends an entry that begins with the row.
func (t *timeline) add(row trace.StoredRow, kind string) *entry {
	e := &entry{Seq: row.Seq, Kind: kind, ID: row.ElementID, Name: t.describer.Name(row.ElementID), Began: row.Time}
	t.Entries = append(t.Entries, e)
	return e
}

// addDescribed appends an entry that shows the row's description.
func (t *timeline) addDescribed(row trace.StoredRow, kind string) *entry {
	description := t.describer.Describe(row)
	e := t.add(row, kind)
	e.Sentence = description.Sentence()
	e.Detail = description.Text
	e.Values = slices.Concat(description.Variables, description.Data)
	return e
}

// advance feeds an input to the engine, and ends the visits that the engine withdraws.
func (t *timeline) advance(row trace.StoredRow) {
	if t.workflow == nil {
		return
	}
	step, err := t.workflow.Advance(t.state, row.Event())
	if err != nil {
		return // The replay reports the rejected input.
	}
	t.state = step.State
	clear(t.newWaits)
	for _, command := range step.Commands {
		if !command.Withdrawn {
			t.newWaits[command.Wait.Key] = command.Wait
			continue
		}
		withdrawn := t.closeVisit(command.Wait.Key, row.Time)
		if withdrawn != nil {
			withdrawn.Outcome = engine.StateInterrupted
		}
	}
}

func (t *timeline) readInput(row trace.StoredRow) {
	t.edits.Follow(row)
	switch row.Type {
	case engine.CommandResult:
		t.readResult(row)
	case engine.CheckResult:
		if visit := t.open[row.Key()]; visit != nil {
			t.addCheck(visit, trace.CheckOf(row.Attrs))
		}
	case engine.ChangeObserved:
		t.finalChecks = append(t.finalChecks, trace.ObservationOf(row.Attrs).FinalChecks()...)
	case engine.HumanGate:
		t.readAnswer(row)
	case engine.ChoiceMade:
		t.readChoice(row)
	case engine.MessageReceived, engine.SignalReceived:
		t.addDescribed(row, kindEvent).Outcome = outcomeSent
	case engine.CaseReactivated:
		t.Status = string(engine.Running)
		t.endReason = ""
		t.openQuestion = nil
		t.addDescribed(row, kindEvent)
	case engine.CaseCancelled:
		t.endReason = engine.CancelOf(row.Attrs).Reason
		t.addDescribed(row, kindEvent)
	case engine.TimerFired, engine.IncidentResolved, engine.CaseClosed, agent.TurnTaken:
		t.addDescribed(row, kindEvent)
	}
}

func (t *timeline) readResult(row trace.StoredRow) {
	result := engine.ResultOf(row.Attrs)
	t.lastTree = cmp.Or(result.Tree, t.lastTree)
	switch visit := t.open[result.Key]; {
	case visit != nil && visit.Call != nil:
		t.endConnector(row, result)
	case result.Key <= agent.FirstKey:
		t.endActivity(row, result)
	case result.Failed: // Of the calls in an agent's loop, the page shows only the results that are errors.
		t.addDescribed(row, kindEvent)
	}
}

func (t *timeline) readChoice(row trace.StoredRow) {
	describer := t.describer
	if t.state != nil {
		// The same id starts a case's item or completes it, and only the label of the offer says which.
		offer := t.state.Waits().Get(row.Key())
		if offer != nil && offer.Optional && len(offer.Options) == 1 {
			describer.Names = map[string]string{offer.Options[0].ID: offer.Options[0].Label}
		}
	}
	e := t.add(row, kindEvent)
	e.Sentence = describer.Describe(row).Sentence()
	e.Outcome = outcomeChosen
}

func (t *timeline) readDerived(row trace.StoredRow) {
	for _, id := range row.ReachedIDs() {
		t.reached[id] = true
	}
	switch row.Type {
	case engine.CommandDispatched:
		t.readDispatch(row)
	case engine.ConditionEvaluated:
		t.readCondition(row)
	case engine.DecisionEvaluated:
		e := t.addDescribed(row, kindDecision)
		for _, matched := range engine.DecisionOf(row.Attrs).Rules {
			e.Rules = append(e.Rules, rule{MatchedRule: matched})
		}
	case engine.StateTransition:
		t.readTransition(row)
	case engine.CaseCompleted:
		if completion := engine.CompletionOf(row.Attrs); completion.Workflow == "" {
			t.addFinalChecks(row)
			t.Status = string(completion.Status)
			t.endReason = cmp.Or(t.endReason, completion.Failure.Code)
		}
	case agent.ToolDecided, agent.Ended:
		t.addDescribed(row, kindEvent)
	}
}

func (t *timeline) readDispatch(row trace.StoredRow) {
	switch dispatch := engine.DispatchOf(row.Attrs); {
	case dispatch.Kind == engine.WaitActivity || dispatch.Kind == engine.WaitCheckpoint:
		t.beginVisit(row, dispatch)
	case dispatch.Operation == "" || dispatch.Operation == agent.Run:
		// A timer, an event and an agent's turn each get an entry when they happen.
	case dispatch.AgentTask != 0:
		t.addDescribed(row, kindEvent)
	default:
		t.beginConnector(row, dispatch)
	}
}

// readCondition gathers conditions that follow one another into one entry.
func (t *timeline) readCondition(row trace.StoredRow) {
	if len(t.Entries) == 0 || t.Entries[len(t.Entries)-1].Kind != kindRoute {
		t.add(row, kindRoute)
	}
	condition := engine.ConditionOf(row.Attrs)
	e := t.Entries[len(t.Entries)-1]
	e.Values = e.Values.With(condition.Expression, condition.Result)
}

func (t *timeline) readTransition(row trace.StoredRow) {
	switch transition := engine.TransitionOf(row.Attrs); transition.State {
	case engine.StateSkipped:
		t.addDescribed(row, kindEvent)
	case engine.StateIncident:
		e := t.addDescribed(row, kindIncident)
		if wait := t.newWaits[transition.Key]; wait != nil {
			e.Detail = wait.Text
		}
	}
}

// addFinalChecks shows the checks that were repeated as the session completed, after the last activity's.
func (t *timeline) addFinalChecks(completion trace.StoredRow) {
	if len(t.finalChecks) == 0 {
		return
	}
	e := t.add(completion, kindEvent)
	e.Name = "the last run"
	e.Sentence = "The checks were repeated on the last files, before the session completed"
	for _, result := range t.finalChecks {
		t.addCheck(e, result)
		t.lastTree = cmp.Or(result.Tree, t.lastTree)
	}
	t.finalChecks = nil
}

func (t *timeline) addCheck(e *entry, result trace.Check) {
	c := &check{Check: result, entry: e}
	e.Checks = append(e.Checks, c)
	t.checks = append(t.checks, c)
}

func (t *timeline) readAudit(row trace.StoredRow) {
	switch row.Type {
	case trace.CheckpointYielded:
		t.beginQuestion(row)
	case trace.ChangeJudged:
		t.addDescribed(row, kindEvent)
	case trace.OperatorAction:
		t.readAction(row)
	case trace.ToolCall:
		t.readCall(trace.CallPayloadOf(row))
	}
}

func (t *timeline) readAction(row trace.StoredRow) {
	action := trace.ActionOf(row.Attrs)
	e := t.addDescribed(row, kindCommand)
	e.Name = action.Action
	e.Agent = cmp.Or(action.User, "someone")
	e.Role = action.Role
	t.Commands = append(t.Commands, e)
	if action.Action == "accept" {
		for _, s := range t.openScopes() {
			s.AcceptedIn = "commands"
		}
	}
}

// currentElements lists the elements that the session waits at. If every wait is optional, it lists those that can be chosen.
func (t *timeline) currentElements() []string {
	if t.state == nil {
		return nil
	}
	var required, offered []string
	for wait := range t.state.Waits().Of() {
		if !wait.Optional {
			required = append(required, wait.ElementID)
		} else if wait.Kind == engine.WaitChoice {
			offered = append(offered, wait.ElementID)
		}
	}
	if len(required) == 0 {
		return offered
	}
	return required
}
