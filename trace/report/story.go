package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// story is the record, gathered by what happened. The template reads its capitalised fields.
type story struct {
	Status   string
	Calls    int
	Agents   []string
	Entries  []*entry
	Answers  []*entry
	Commands []*entry
	Refusals tally
	Warnings tally

	endReason   string
	checks      []*check      // those that the engine took
	lastTree    string        // that an activity ended on
	finalChecks []trace.Check // not told yet
	rulesLost   bool
	passed      map[string]bool // the workflow's own elements and flows
	names       map[string]string

	// The engine runs alongside only to say what each wait offered and which were withdrawn.
	workflow *workflows.Workflow
	state    engine.State
	waits    map[engine.Key]*engine.Wait

	open     map[engine.Key]*entry
	openAt   map[string]map[*entry]bool // by element
	scopes   map[*engine.Activity]int   // of the open activities
	visits   map[string]int
	question *entry
	ended    *entry // by the call whose row is yet to come
}

// The kinds of entry.
const (
	activity   = "activity"
	checkpoint = "checkpoint"
	connector  = "connector"
	decision   = "decision"
	route      = "route"
	event      = "event"
	incident   = "incident"
	command    = "command"
)

// entry is one thing that happened: a visit of an activity or a checkpoint, or a single row.
type entry struct {
	Seq                    int64
	Kind, ID, Name, Text   string
	Visit                  int
	Began, Ended           time.Time
	Outcome, Agent, Detail string
	Role                   string // of a command that came over HTTP
	Values                 engine.Attrs
	Steps                  []step
	Checks                 []*check
	Scope                  *scope
	Answer                 *answer
	Call                   *call
	Rules                  []rule
	Refused                []refusal
	RefusedCount           int
	Warnings               []trace.Warning
	// Omitted counts the entries before this one that a long page leaves out.
	Omitted int

	wait *engine.Wait
}

func tell(export *trace.Export, workflow *workflows.Workflow) *story {
	s := &story{Status: string(engine.Running), workflow: workflow, passed: map[string]bool{}, names: map[string]string{},
		waits: map[engine.Key]*engine.Wait{}, open: map[engine.Key]*entry{}, openAt: map[string]map[*entry]bool{},
		scopes: map[*engine.Activity]int{}, visits: map[string]int{}}
	if workflow != nil {
		for _, element := range workflow.Elements {
			s.names[element.ID] = element.Name
		}
	}
	for _, row := range export.Rows {
		if sentence, detail := trace.TellAgent(row); sentence != "" {
			s.add(row, event, sentence).Detail = detail
		}
		switch row.Kind {
		case engine.Input:
			s.input(row)
			s.advance(row)
		case engine.Derived:
			s.derived(row)
		default:
			s.audit(row)
		}
	}
	return s
}

func (s *story) add(row trace.StoredRow, kind, text string) *entry {
	e := &entry{Seq: row.Seq, Kind: kind, ID: row.ElementID, Name: s.nameOf(row.ElementID), Text: text, Began: row.Time}
	s.Entries = append(s.Entries, e)
	return e
}

func (s *story) nameOf(id string) string { return cmp.Or(s.names[id], id) }

func (s *story) advance(row trace.StoredRow) {
	if s.workflow == nil {
		return
	}
	step, err := s.workflow.Advance(s.state, row.Event())
	if err != nil {
		return // the replay's verdict says so
	}
	s.state = step.State
	clear(s.waits)
	for _, command := range step.Commands {
		if !command.Withdrawn {
			s.waits[command.Wait.Key] = command.Wait
		} else if e := s.close(command.Wait.Key, row.Time); e != nil {
			e.Outcome = engine.StateInterrupted
		}
	}
}

func (s *story) input(row trace.StoredRow) {
	a := row.Attrs
	switch row.Type {
	case engine.CommandResult:
		s.lastTree = cmp.Or(a.String("tree"), s.lastTree)
		failure, failed := row.Event().Failure()
		if e := s.open[row.Event().Key()]; e != nil && e.Call != nil {
			s.returned(row)
		} else if row.Event().Key() <= agent.FirstKey {
			s.complete(row)
		} else if failed {
			s.add(row, event, "The agent's call failed with "+failure.Code).Detail = failure.Message
		}
	case engine.CheckResult:
		if e := s.open[row.Event().Key()]; e != nil {
			c := &check{Check: trace.CheckOf(a), at: e}
			e.Checks = append(e.Checks, c)
			s.checks = append(s.checks, c)
		}
	case engine.ChangeObserved:
		s.finalChecks = append(s.finalChecks, FinalChecks(row)...)
	case engine.HumanGate:
		s.answer(row)
	case engine.ChoiceMade:
		picked := row.Event().Picked()
		for i, id := range picked {
			picked[i] = s.nameOf(id)
		}
		if s.state != nil {
			// One id starts a case's item or completes it, and only the offer tells which.
			if offer := s.state.Waits().Get(row.Event().Key()); offer != nil && offer.Optional && len(offer.Options) == 1 {
				picked = []string{offer.Options[0].Label}
			}
		}
		s.add(row, event, "The agent chose "+strings.Join(picked, ", ")).Outcome = chosen
	case engine.MessageReceived, engine.SignalReceived:
		e := s.add(row, event, "The event "+a.String("name")+" was sent")
		e.Outcome, e.Values = sent, a.Attrs("variables")
	case engine.TimerFired:
		s.add(row, event, "The timer "+s.nameOf(row.ElementID)+" fired")
	case engine.IncidentResolved:
		s.add(row, event, "The incident at "+s.nameOf(row.ElementID)+" was resolved").Values = a.Attrs("variables")
	case engine.CaseReactivated:
		s.Status = string(engine.Running)
		s.endReason = ""
		s.question = nil
		s.add(row, event, "The case was reactivated").Values = a.Attrs("variables")
	case engine.CaseClosed:
		s.add(row, event, "The case was closed for good")
	case engine.CaseCancelled:
		s.endReason = a.String("reason")
		s.add(row, event, "The session was ended early").Detail = s.endReason
	}
}

// The outcomes of an event that rest on the agent's word.
const (
	chosen = "chosen"
	sent   = "sent"
)

func (s *story) derived(row trace.StoredRow) {
	a := row.Attrs
	own := a.String(engine.InWorkflow) == ""
	for _, id := range row.Reached() {
		s.passed[id] = true
	}
	switch row.Type {
	case engine.CommandDispatched:
		switch operation := a.String("operation"); {
		case operation == "":
			s.begin(row)
		case operation == agent.Run: // its turns are told one by one
		case a.Int(agent.InLoop) != 0:
			s.add(row, event, "The agent at "+row.ElementID+" called "+operation).Detail = a.Get("arguments").Literal()
		default:
			s.dispatched(row)
		}
	case engine.ConditionEvaluated:
		if last := len(s.Entries) - 1; last < 0 || s.Entries[last].Kind != route {
			s.add(row, route, "")
		}
		e := s.Entries[len(s.Entries)-1]
		e.Values = e.Values.With(a.String("expression"), a.Get("result"))
	case engine.DecisionEvaluated:
		e := s.add(row, decision, "")
		e.Values, e.Outcome = a.Attrs("inputs"), a.Get("result").Literal()
		for _, matched := range a.Each("rules") {
			e.Rules = append(e.Rules, rule{Decision: matched.String("decision"), ID: matched.String("id"), Index: int(matched.Int("index"))})
		}
	case engine.StateTransition:
		if state := a.String("state"); state == engine.StateSkipped {
			s.add(row, event, s.nameOf(row.ElementID)+" was skipped, as its condition was false")
		} else if state == engine.StateIncident {
			e := s.add(row, incident, "")
			e.Outcome = a.String("code")
			if s.waits[engine.Key(a.Int("key"))] != nil {
				e.Text = s.waits[engine.Key(a.Int("key"))].Text
			}
		}
	case engine.CaseCompleted:
		if own {
			s.addFinalChecks(row)
			s.Status, s.endReason = a.String("status"), cmp.Or(s.endReason, a.String("code"))
		}
	}
}

func (s *story) audit(row trace.StoredRow) {
	a := row.Attrs
	switch row.Type {
	case trace.CheckpointYielded:
		s.question = s.add(row, checkpoint, a.String("message"))
		s.question.Name = cmp.Or(ServerQuestion(row.ElementID), "The agent's own question")
		s.question.Outcome = unfinished
		s.question.wait = &engine.Wait{}
		for _, option := range a.Each("options") {
			s.question.wait.Options = append(s.question.wait.Options, engine.Option{ID: option.String("id"), Label: option.String("label")})
		}
	case trace.ChangeJudged:
		if found := Describe(row); found != "" {
			s.add(row, event, "The change was examined: "+found)
		}
	case trace.OperatorAction:
		e := s.add(row, command, a.String("detail"))
		e.Name, e.Agent, e.Role = a.String("action"), cmp.Or(a.String("user"), "someone"), a.String("role")
		s.Commands = append(s.Commands, e)
		if e.Name == "accept" {
			for _, open := range s.open {
				if open.Scope != nil {
					open.Scope.Accepted = "commands"
				}
			}
		}
	case trace.ToolCall:
		s.call(row)
	}
}

// mostAgents bounds the list at the top of the page.
const mostAgents = 20

func (s *story) call(row trace.StoredRow) {
	call := trace.CallOf(row, "")
	at := s.ended
	s.Calls = s.Calls + 1
	s.ended = nil
	if call.AgentID != "" && len(s.Agents) < mostAgents && !slices.Contains(s.Agents, call.AgentID) {
		s.Agents = append(s.Agents, call.AgentID)
	}
	// A refusal names only the element, so among several open instances it belongs to none.
	if at == nil && len(s.openAt[call.ActivityID]) == 1 {
		for at = range s.openAt[call.ActivityID] {
			break
		}
	}
	where := cmp.Or(s.nameOf(call.ActivityID), call.Tool)
	if call.Error != "" {
		s.Refusals.add(call.Error, where, call.Message, at)
		if at != nil {
			at.refuse(call, row.Attrs.Each("checks"))
		}
		return
	}
	for _, warning := range call.Warnings {
		s.Warnings.add(warning.Code, where, warning.Message, at)
		if at != nil {
			at.Warnings = append(at.Warnings, warning)
		}
	}
}

// tally groups refusals or warnings by their code and place.
type tally struct {
	Total  int
	Groups []*group
	byKey  map[[2]string]*group
}

type group struct {
	Code, Where string
	Message     string // the first one's
	Count       int
	At          *entry
}

func (t *tally) add(code, where, message string, at *entry) {
	key := [2]string{code, where}
	if t.byKey[key] == nil {
		if t.byKey == nil {
			t.byKey = map[[2]string]*group{}
		}
		t.byKey[key] = &group{Code: code, Where: where, Message: message, At: at}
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
