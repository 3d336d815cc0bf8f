package enforcement

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// QuestionID is the checkpoint id of the agent's own question.
const QuestionID = "question"

// Question is a checkpoint that is not part of the workflow. Either the agent asks it, or the server
// does, about findings or an edit scope.
type Question struct {
	// ID is "" for a question that the agent asks.
	ID string `json:"id,omitempty"`
	// Held holds the events that end the activity if the person accepts its findings.
	Held engine.Stored `json:"held,omitzero"`
	// Scope is set for a question about an edit scope.
	Scope *ScopeQuestion `json:"scope,omitempty"`

	Row     int64           `json:"row"`
	Message string          `json:"message"`
	Options []engine.Option `json:"options"`
}

// Presentation records when the active checkpoint was first shown. The minimum answer time and the
// auto-advance timer count from then.
type Presentation struct {
	Visit Visit     `json:"visit"`
	At    time.Time `json:"at"`
	// Head is the hash chain's head at the presentation's row. An approver signs it.
	Head   trace.Hash `json:"head"`
	Dialog *Dialog    `json:"dialog,omitempty"`
	// Declined is true if the person saw a dialog and did not answer it. The agent then cannot relay an
	// answer.
	Declined bool `json:"withheld,omitempty"`
	// Unattended is true if the client closed a dialog at once. An answer that the agent relays is then marked.
	Unattended bool `json:"unattended,omitempty"`
}

// Checkpoint is one visit to a checkpoint of the workflow, or an open [Question].
type Checkpoint struct {
	*engine.Wait
	Rules *engine.Checkpoint
	Visit Visit
	// Presented is nil until the checkpoint has been shown.
	Presented *Presentation
}

// Checkpoint returns the open checkpoint of a visit, or nil.
func (s *Session) Checkpoint(visit Visit) *Checkpoint {
	checkpoint := &Checkpoint{Visit: visit}
	question := s.Question
	wait := s.State.Waits().Get(engine.Key(visit))
	switch {
	case question != nil && visit == Visit(-question.Row) && !s.Ended():
		id := cmp.Or(question.ID, QuestionID)
		checkpoint.Wait = &engine.Wait{Kind: engine.WaitCheckpoint, ElementID: id, Text: question.Message, Options: question.Options}
		checkpoint.Rules = &engine.Checkpoint{Assurance: engine.Relayed}
	case wait != nil && wait.Kind == engine.WaitCheckpoint:
		checkpoint.Wait = wait
		checkpoint.Rules = wait.Activity.Checkpoint
	default:
		return nil
	}
	if s.Presented != nil && s.Presented.Visit == visit {
		checkpoint.Presented = s.Presented
	}
	return checkpoint
}

// checkDelay refuses an answer until delay has passed since the checkpoint was presented.
func (c *Checkpoint) checkDelay(now time.Time, delay time.Duration, why string) error {
	if delay <= 0 && c.Presented != nil {
		return nil
	}
	// The record rounds the presentation's time down, so wait one millisecond more.
	remaining := delay + time.Millisecond
	if c.NeedsPresenting(now) {
		why = "Its clock has not started. Call present_checkpoint."
	} else {
		remaining -= now.Sub(c.Presented.At)
	}
	if remaining <= 0 {
		return nil
	}
	ms := min(remaining+time.Millisecond-1, delay).Milliseconds()
	refusal := TooSoon.Refuse("The checkpoint %s cannot be answered for another %.1f s. %s", c.ElementID, float64(ms)/1000, why)
	refusal.RetryAfterMs = max(ms, 1)
	return refusal
}

// ActiveCheckpoint returns the checkpoint that must be answered before any other work, or nil. A question comes
// first, then a checkpoint that has been presented. Any other checkpoint is active only when no
// activity is open.
func (s *Session) ActiveCheckpoint() *Checkpoint {
	if s.Question != nil {
		return s.Checkpoint(Visit(-s.Question.Row))
	}
	if s.Presented != nil {
		if presented := s.Checkpoint(s.Presented.Visit); presented != nil {
			return presented
		}
	}
	waits := s.State.Waits()
	if first := waits.First(engine.WaitCheckpoint); first != nil && waits.Count(engine.WaitActivity) == 0 {
		return s.Checkpoint(Visit(first.Key))
	}
	return nil
}

// CheckGate refuses to advance the session while a checkpoint is active.
func (s *Session) CheckGate() error {
	if active := s.ActiveCheckpoint(); active != nil {
		return active.refuseOtherWork()
	}
	return nil
}

func (c *Checkpoint) refuseOtherWork() error {
	return CheckpointActive.Refuse("The checkpoint %s waits for the person's answer. Call present_checkpoint, and do no other work until they have answered.", c.ElementID)
}

// CheckpointToPresent returns the open checkpoint with this id. For "", it returns the one that is next.
func (s *Session) CheckpointToPresent(id string) (*Checkpoint, error) {
	active := s.ActiveCheckpoint()
	if active != nil && (id == "" || id == active.ElementID) {
		return active, nil
	}
	var open []string
	for wait := range s.State.Waits().Of(engine.WaitCheckpoint) {
		switch {
		case id != "" && id != wait.ElementID:
			open = append(open, wait.ElementID)
		case active != nil && (active.Presented != nil || active.Visit.isQuestion()):
			return nil, active.refuseOtherWork()
		default:
			return s.Checkpoint(Visit(wait.Key)), nil
		}
	}
	if s.Question != nil {
		open = append(open, cmp.Or(s.Question.ID, QuestionID))
	}
	if len(open) > 0 {
		return nil, RefuseUnknown("open checkpoint", id, open, "")
	}
	return nil, NoCheckpoint.Refuse("No checkpoint is open. Call get_activity to see what is, or yield_checkpoint to ask a question of your own.")
}

// Answer is a reply to a checkpoint, and where it came from.
type Answer struct {
	Option    string
	Comment   string
	Assurance engine.Assurance
	Approver  string
}

// CheckAnswer refuses an answer unless its option exists, its source is good enough, and the person had time
// to give it.
func (s *Session) CheckAnswer(c *Checkpoint, answer Answer, now time.Time, minDelay time.Duration) error {
	if answer.Assurance == engine.Auto && c.Rules.Assurance == engine.Relayed {
		if c.Rules.AutoAdvanceMs == 0 {
			return InvalidOption.Refuse("The checkpoint %s has no timer. Ask the person, and pass their choice as option_id.", c.ElementID)
		}
		return c.checkDelay(now, time.Duration(c.Rules.AutoAdvanceMs)*time.Millisecond, "Its timer is still running, and the person may yet answer.")
	}
	if answer.Assurance != engine.Auto {
		if err := c.CheckOption(answer.Option); err != nil {
			return err
		}
	}
	if !c.Accepts(answer) {
		return AssuranceRequired.Refuse("The checkpoint %s needs %s. %s", c.ElementID, c.describeAssurance(), s.HowToAnswer(c))
	}
	if answer.Assurance == engine.Relayed {
		return c.checkDelay(now, minDelay, "No person reads and answers that fast. Show them the question, and wait for their own answer.")
	}
	return nil
}

// CheckOption refuses an option that the checkpoint does not have.
func (c *Checkpoint) CheckOption(option string) error {
	ids := c.OptionIDs()
	if !slices.Contains(ids, option) {
		return InvalidOption.Refuse("The checkpoint %s has no option %s. Pass one of: %s.", c.ElementID, quote(option), suggest.List(ids))
	}
	return nil
}

// OptionIDs returns the ids of the checkpoint's options.
func (c *Checkpoint) OptionIDs() []string {
	ids := make([]string, len(c.Options))
	for i, option := range c.Options {
		ids[i] = option.ID
	}
	return ids
}

// Relayable reports whether the agent may pass the person's answer on.
func (c *Checkpoint) Relayable() bool { return c.Rules.Assurance == engine.Relayed && !c.InDialog() }

// Accepts reports whether an answer from that source would count.
func (c *Checkpoint) Accepts(answer Answer) bool {
	switch answer.Assurance {
	case engine.Identified:
		return c.Rules.Approver == "" || c.Rules.Approver == answer.Approver
	case engine.Elicited:
		return c.Rules.Assurance != engine.Identified
	}
	return answer.Assurance == engine.Relayed && c.Relayable()
}

func (c *Checkpoint) describeAssurance() string {
	switch {
	case c.Rules.Approver != "":
		return "an answer signed by " + c.Rules.Approver
	case c.Rules.Assurance == engine.Identified:
		return "an answer signed by an approver"
	}
	return "an answer straight from the person"
}

// HowToAnswer returns a sentence with the command that the person must run, for a checkpoint that the
// agent cannot answer.
func (s *Session) HowToAnswer(c *Checkpoint) string {
	key := ""
	if c.Rules.Assurance == engine.Identified {
		key = " --key SSH_KEY_FILE"
	}
	return fmt.Sprintf("Ask the person to run `lockstep approve %s OPTION%s` in their own terminal, where OPTION is one of: %s.",
		s.Start.Session, key, suggest.List(c.OptionIDs()))
}

// NeedsPresenting reports whether the checkpoint's clock has yet to start. It starts again if the
// system clock was set back.
func (c *Checkpoint) NeedsPresenting(now time.Time) bool {
	return c.Presented == nil || now.Before(c.Presented.At)
}

// PresentationRow returns the row that starts the checkpoint's clock.
func (c *Checkpoint) PresentationRow() engine.Row { return c.presentedRow("") }

func (c *Checkpoint) presentedRow(dialog string) engine.Row {
	return engine.Row{Kind: engine.Audit, Type: trace.CheckpointPresented, ElementID: c.ElementID,
		Attrs: engine.Attrs{}.WithInt("visit", int64(c.Visit)).WithString("dialog", dialog)}
}

// AnswerEvent returns the engine event for an answer that [Session.CheckAnswer] has accepted.
func (c *Checkpoint) AnswerEvent(answer Answer) engine.Event {
	if answer.Assurance == engine.Auto {
		answer.Option = c.Rules.Default
	}
	event := engine.Answer(c.Wait, answer.Option, answer.Comment)
	event.Attrs = event.Attrs.WithString("assurance", string(answer.Assurance)).WithString("approver", answer.Approver).
		WithInt("question", int64(max(0, -c.Visit))).WithFlag("unattended", answer.Assurance == engine.Relayed && c.IsUnattended())
	for _, option := range c.Rules.Options {
		// A timer's answer is no person's decision.
		if option.ID == answer.Option && answer.Assurance != engine.Auto {
			event.Attrs = event.Attrs.WithString("waives", option.Waives)
		}
	}
	return event
}

// QuestionRow returns the row that opens a [Question] from the agent.
func QuestionRow(message string, options []engine.Option) engine.Row {
	optionAttrs := make([]engine.Attrs, len(options))
	for i, option := range options {
		optionAttrs[i] = engine.Attrs{}.WithString("id", option.ID).WithString("label", option.Label)
	}
	return engine.Row{Kind: engine.Audit, Type: trace.CheckpointYielded, ElementID: QuestionID,
		Attrs: engine.Attrs{}.WithString("message", message).WithEach("options", optionAttrs)}
}

func (s *Session) applyQuestion(row trace.StoredRow) {
	payload := trace.QuestionOf(row.Attrs)
	s.Question = &Question{Row: row.Seq, Message: payload.Message, Options: payload.Options, Held: engine.Stored{Value: payload.Held}}
	if row.ElementID != QuestionID {
		s.Question.ID = row.ElementID
	}
	if row.ElementID == verdict.ScopeCheckpoint {
		edits := Adoption{From: payload.From, To: payload.To, Edited: payload.Edited}
		s.Question.Scope = &ScopeQuestion{Paths: payload.Paths, Adoption: edits}
	}
}

func (s *Session) applyPresentation(row trace.StoredRow) {
	presentation := trace.PresentationOf(row.Attrs)
	visit := Visit(presentation.Visit)
	switch {
	case s.Presented == nil || s.Presented.Visit != visit:
		s.Presented = &Presentation{Visit: visit, At: row.Time, Head: row.Hash}
	case row.Time.Before(s.Presented.At): // The system clock was set back.
		s.Presented.At = row.Time
	}
	s.Presented.applyDialog(presentation.Dialog, row)
}

func (s *Session) applyAnswer(answer engine.AnswerPayload) {
	visit := AnsweredVisit(answer)
	if s.Presented != nil && s.Presented.Visit == visit {
		s.Presented = nil
	}
	if visit.isQuestion() {
		s.applyScopeAnswer(answer)
		s.Question = nil
	}
}
