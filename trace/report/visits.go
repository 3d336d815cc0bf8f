package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// unfinished is the outcome of a visit that no row has ended.
const unfinished = "open"

type step struct {
	ID, Text, Output string
	Missing          bool
}

type check struct {
	trace.Check
	at *entry
}

// Ran tells whether a command was started. A simulation's checks say nothing of how they ended.
func (c *check) Ran() bool { return c.Ended != "" && c.Ended != trace.Unconfigured }

// Said completes the sentence "The check NAME …".
func (c *check) Said() string {
	if c.Ended == "" {
		return "was not run: its result is made up"
	}
	return c.Outcome()
}

// Command quotes the arguments that need it, so that their bounds show.
func (c *check) Command() string {
	words := slices.Clone(c.Argv)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// Took is how long the command ran.
func (c *check) Took() string { return span(time.Duration(c.DurationMs) * time.Millisecond) }

type scope struct {
	*engine.Scope
	// Held means that the server compared the edits with it. It cannot beside an activity that has no scope.
	Held   bool
	Shared bool // with the scopes of other open activities
	// Accepted names the part of the page that tells how a person accepted edits outside it, if one did.
	Accepted string
	Relayed  bool // only the agent says that a person accepted such edits
}

type answer struct {
	Option, Label, Comment, Approver string
	Assurance                        engine.Assurance
	Role                             string // of the token that brought it, where that was not a tool call
	// KeySubmitted means that the list of approvers came from the developer's machine.
	Signed, KeySubmitted bool
}

// byAgentsToken tells that a remote session's elicited answer rests on the token that works in it.
func (a *answer) byAgentsToken() bool {
	return a.Assurance == engine.Elicited && (a.Role == "agent" || a.Approver == "")
}

// Direct tells whether the answer reached the server by another way than the agent.
func (a *answer) Direct() bool {
	return a.Assurance == engine.Elicited || a.Assurance == engine.Identified
}

// Source says who answered, and how the server knows.
func (a *answer) Source() string {
	switch {
	case a.KeySubmitted:
		return a.Approver + ", signed with the SSH key that the submitted config lists"
	case a.Assurance == engine.Identified && a.Signed:
		return a.Approver + ", signed with their SSH key"
	case a.Assurance == engine.Identified:
		return a.Approver + ", with an approver's token"
	case a.Assurance == engine.Elicited && a.Role == "agent":
		return "a terminal, on the word of the token " + a.Approver
	case a.Assurance == engine.Elicited && a.Role != "":
		return a.Approver + ", as an admin in the console or the gateway"
	case a.Assurance == engine.Elicited && a.Approver != "":
		return a.Approver + ", at a terminal"
	case a.Assurance == engine.Elicited:
		return "the client's own dialog"
	case a.Assurance == engine.Auto:
		return "no one: the timer took the default"
	case a.Assurance == engine.Relayed:
		return "the agent, who says that a person chose it"
	}
	return "no one: the answer is made up"
}

type refusal struct {
	trace.Call
	Checks []*check
}

// mostRefusals is how many of one visit's refusals are kept: the first, and the latest.
const mostRefusals = 8

func (e *entry) refuse(call trace.Call, checks []engine.Attrs) {
	refused := refusal{Call: call}
	for _, attrs := range checks {
		refused.Checks = append(refused.Checks, &check{Check: trace.CheckOf(attrs)})
	}
	e.RefusedCount++
	if len(e.Refused) == mostRefusals {
		e.Refused = slices.Delete(e.Refused, 1, 2)
	}
	e.Refused = append(e.Refused, refused)
}

// Took is how long the visit was open.
func (e *entry) Took() string { return span(e.Ended.Sub(e.Began)) }

func (s *story) begin(row trace.StoredRow) {
	a := row.Attrs
	key := row.Event().Key()
	kind := a.String("command")
	if kind != activity && kind != checkpoint {
		return
	}
	e := s.add(row, kind, a.String("text"))
	s.visits[e.ID]++
	e.Name = cmp.Or(a.String("name"), e.Name)
	e.Visit = s.visits[e.ID]
	e.Outcome = unfinished
	for _, id := range a.Strings("steps") {
		e.Steps = append(e.Steps, step{ID: id})
	}
	if wait := s.waits[key]; wait != nil && wait.ElementID == e.ID && wait.Activity != nil {
		if s.state.Waits().Get(key) == nil { // it came and went within one step
			e.Outcome = engine.StateInterrupted
			e.Ended = e.Began
			return
		}
		e.Text = cmp.Or(e.Text, wait.Text)
		e.wait = wait
		for i := range min(len(e.Steps), len(wait.Steps)) {
			e.Steps[i].Text = wait.Steps[i].Text
		}
		if kind == activity {
			s.scopes[wait.Activity]++
			if wait.Activity.Scope != nil {
				e.Scope = &scope{Scope: wait.Activity.Scope}
			}
		}
	}
	if s.openAt[e.ID] == nil {
		s.openAt[e.ID] = map[*entry]bool{}
	}
	s.open[key] = e
	s.openAt[e.ID][e] = true
}

func (s *story) close(key engine.Key, at time.Time) *entry {
	e := s.open[key]
	if e == nil {
		return nil
	}
	delete(s.open, key)
	delete(s.openAt[e.ID], e)
	e.Ended = at
	if e.wait != nil && e.Kind == activity {
		s.scopes[e.wait.Activity]--
		if s.scopes[e.wait.Activity] == 0 {
			delete(s.scopes, e.wait.Activity)
		}
	}
	return e
}

// end closes the visit that an input is for. An edited record may have none, and the input is shown all the same.
func (s *story) end(row trace.StoredRow, kind string) *entry {
	e := s.close(row.Event().Key(), row.Time)
	if e == nil {
		e = s.add(row, kind, "")
		e.Ended = row.Time
	}
	e.Outcome, e.Agent, s.ended = engine.StateCompleted, row.Attrs.String("agent_id"), e
	return e
}

func (s *story) complete(row trace.StoredRow) {
	a := row.Attrs
	held := a.String("tree") != ""
	shared := len(s.scopes) > 1
	for open := range s.scopes {
		held = held && open.Scope != nil
	}
	e := s.end(row, activity)
	e.Values = a.Attrs("variables")
	if e.Scope != nil {
		e.Scope.Held = held
		e.Scope.Shared = shared
	}
	s.rulesLost = s.rulesLost || a.Flag("rules_lost")
	failure, failed := row.Event().Failure()
	if failed {
		e.Outcome = engine.StateFailed
		e.Detail = strings.TrimSuffix(failure.Code+": "+failure.Message, ": ")
	}
	for i := range e.Steps {
		e.Steps[i].Missing = true
	}
	declared := len(e.Steps)
	for _, reported := range a.Each("steps") {
		id := reported.String("step_id")
		output := reported.String("output")
		if i := slices.IndexFunc(e.Steps[:declared], func(s step) bool { return s.ID == id && s.Missing }); i >= 0 {
			e.Steps[i].Output = output
			e.Steps[i].Missing = false
		} else {
			e.Steps = append(e.Steps, step{ID: id, Output: output})
		}
	}
}

func (s *story) answer(row trace.StoredRow) {
	a := row.Attrs
	e := s.question
	if a.Int("question") != 0 && e != nil {
		s.question = nil
		s.ended = e
		e.Ended = row.Time
		e.Outcome = engine.StateCompleted
	} else {
		e = s.end(row, checkpoint)
	}
	e.Answer = &answer{Option: a.String("option"), Label: a.String("option"), Comment: a.String("comment"), Approver: a.String("approver"),
		Assurance: engine.Assurance(a.String("assurance")), Signed: a.String("signature") != "", Role: a.String("role"), KeySubmitted: a.Flag("approvers_submitted")}
	if a.Int("question") != 0 && row.ElementID == verdict.ScopeCheckpoint {
		s.noteScopeAnswer(e.Answer)
	}
	s.Answers = append(s.Answers, e)
	if e.wait != nil {
		if i := slices.IndexFunc(e.wait.Options, func(o engine.Option) bool { return o.ID == e.Answer.Option }); i >= 0 {
			e.Answer.Label = cmp.Or(e.wait.Options[i].Label, e.Answer.Option)
		}
	}
}

// Checked tells whether any of the visit's checks ran.
func (e *entry) Checked() bool { return slices.ContainsFunc(e.Checks, (*check).Ran) }
