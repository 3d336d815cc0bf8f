package enforcement

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// QuestionID is the checkpoint id of the agent's own question.
const QuestionID = "question"

// Question is a checkpoint that no model has: the agent's own, or the server's on findings or on a scope.
type Question struct {
	// ID is "" for the agent's own.
	ID string `json:"id,omitempty"`
	// Held are the events that end the activity if its findings are accepted.
	Held engine.Stored `json:"held,omitzero"`
	// Scope is what a question on a scope is about.
	Scope *ScopeQuestion `json:"scope,omitempty"`

	Row     int64           `json:"row"`
	Message string          `json:"message"`
	Options []engine.Option `json:"options"`
}

// Presentation is the first showing of the active checkpoint, which starts its clock.
type Presentation struct {
	Visit Visit     `json:"visit"`
	At    time.Time `json:"at"`
	// Head is the chain with the presentation's row: what an approver signs.
	Head   trace.Hash `json:"head"`
	Dialog *Dialog    `json:"dialog,omitempty"`
	// Withheld means that the person saw a dialog and did not answer it, so the agent cannot relay an answer.
	Withheld bool `json:"withheld,omitempty"`
}

// Checkpoint is one visit of a checkpoint, the engine's or the agent's own.
type Checkpoint struct {
	*engine.Wait
	Rules *engine.Checkpoint
	Visit Visit
	// Presented is nil until it is.
	Presented *Presentation
}

// Checkpoint returns the open checkpoint of that visit, or nil.
func (c *Case) Checkpoint(visit Visit) *Checkpoint {
	checkpoint := &Checkpoint{Visit: visit}
	if q := c.Question; q != nil && visit == Visit(-q.Row) && !c.Ended() {
		checkpoint.Wait = &engine.Wait{Kind: engine.WaitCheckpoint, ElementID: cmp.Or(q.ID, QuestionID), Text: q.Message, Options: q.Options}
		checkpoint.Rules = &engine.Checkpoint{Assurance: engine.Relayed}
	} else if wait := c.State.Waits().Get(engine.Key(visit)); wait != nil && wait.Kind == engine.WaitCheckpoint {
		checkpoint.Wait = wait
		checkpoint.Rules = wait.Activity.Checkpoint
	} else {
		return nil
	}
	if c.Presented != nil && c.Presented.Visit == visit {
		checkpoint.Presented = c.Presented
	}
	return checkpoint
}

// Active returns the checkpoint that gates the session, or nil.
func (c *Case) Active() *Checkpoint {
	if c.Question != nil {
		return c.Checkpoint(Visit(-c.Question.Row))
	}
	if c.Presented != nil {
		if presented := c.Checkpoint(c.Presented.Visit); presented != nil {
			return presented
		}
	}
	waits := c.State.Waits()
	if first := waits.First(engine.WaitCheckpoint); first != nil && waits.Count(engine.WaitActivity) == 0 {
		return c.Checkpoint(Visit(first.Key))
	}
	return nil
}

// Gate refuses to move on while a checkpoint is active.
func (c *Case) Gate() error {
	if active := c.Active(); active != nil {
		return active.blocks()
	}
	return nil
}

func (k *Checkpoint) blocks() error {
	return CheckpointActive.Refuse("The checkpoint %s waits for the person's answer. Call present_checkpoint, and do no other work until they have answered.", k.ElementID)
}

// ToPresent picks the checkpoint of that id or, for "", the one whose turn it is.
func (c *Case) ToPresent(id string) (*Checkpoint, error) {
	active := c.Active()
	if active != nil && (id == "" || id == active.ElementID) {
		return active, nil
	}
	var open []string
	for wait := range c.State.Waits().Of(engine.WaitCheckpoint) {
		switch {
		case id != "" && id != wait.ElementID:
			open = append(open, wait.ElementID)
		case active != nil && (active.Presented != nil || active.Visit < 0):
			return nil, active.blocks()
		default:
			return c.Checkpoint(Visit(wait.Key)), nil
		}
	}
	if c.Question != nil {
		open = append(open, cmp.Or(c.Question.ID, QuestionID))
	}
	if len(open) > 0 {
		return nil, Unknown("open checkpoint", id, open, "")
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

// Admit checks an answer: its option, where it came from, and that the person had time to give it.
func (c *Case) Admit(k *Checkpoint, answer Answer, now time.Time, minDelay time.Duration) error {
	if answer.Assurance == engine.Auto && k.Rules.Assurance == engine.Relayed {
		if k.Rules.AutoAdvanceMs == 0 {
			return InvalidOption.Refuse("The checkpoint %s has no timer. Ask the person, and pass their choice as option_id.", k.ElementID)
		}
		return k.waited(now, time.Duration(k.Rules.AutoAdvanceMs)*time.Millisecond, "Its timer is still running, and the person may yet answer.")
	}
	if answer.Assurance != engine.Auto {
		if err := k.Offers(answer.Option); err != nil {
			return err
		}
	}
	if !k.Accepts(answer) {
		return AssuranceRequired.Refuse("The checkpoint %s needs %s. %s", k.ElementID, k.needs(), c.HowToAnswer(k))
	}
	if answer.Assurance == engine.Relayed {
		return k.waited(now, minDelay, "No person reads and answers that fast. Show them the question, and wait for their own answer.")
	}
	return nil
}

// Offers refuses an option that the checkpoint does not have.
func (k *Checkpoint) Offers(option string) error {
	ids := k.OptionIDs()
	if !slices.Contains(ids, option) {
		return InvalidOption.Refuse("The checkpoint %s has no option %s. Pass one of: %s.", k.ElementID, quote(option), near.List(ids))
	}
	return nil
}

// OptionIDs lists the answers that the checkpoint takes.
func (k *Checkpoint) OptionIDs() []string {
	ids := make([]string, len(k.Options))
	for i, option := range k.Options {
		ids[i] = option.ID
	}
	return ids
}

// Relayable tells whether the agent may pass the person's answer on.
func (k *Checkpoint) Relayable() bool { return k.Rules.Assurance == engine.Relayed && !k.InDialog() }

// Accepts tells whether an answer from that source would count.
func (k *Checkpoint) Accepts(answer Answer) bool {
	switch answer.Assurance {
	case engine.Identified:
		return k.Rules.Approver == "" || k.Rules.Approver == answer.Approver
	case engine.Elicited:
		return k.Rules.Assurance != engine.Identified
	}
	return answer.Assurance == engine.Relayed && k.Relayable()
}

func (k *Checkpoint) needs() string {
	switch {
	case k.Rules.Approver != "":
		return "an answer signed by " + k.Rules.Approver
	case k.Rules.Assurance == engine.Identified:
		return "an answer signed by an approver"
	}
	return "an answer straight from the person"
}

// HowToAnswer says what the person is to run, for a checkpoint that the agent cannot answer.
func (c *Case) HowToAnswer(k *Checkpoint) string {
	key := ""
	if k.Rules.Assurance == engine.Identified {
		key = " --key SSH_KEY_FILE"
	}
	return fmt.Sprintf("Ask the person to run `lockstep approve %s OPTION%s` in their own terminal, where OPTION is one of: %s.",
		c.Start.Session, key, near.List(k.OptionIDs()))
}

func (k *Checkpoint) waited(now time.Time, delay time.Duration, why string) error {
	if delay <= 0 && k.Presented != nil {
		return nil
	}
	// The record rounds the presentation down, so a millisecond more makes the wait a full one.
	left := delay + time.Millisecond
	if k.NeedsPresenting(now) {
		why = "Its clock has not started. Call present_checkpoint."
	} else {
		left -= now.Sub(k.Presented.At)
	}
	if left <= 0 {
		return nil
	}
	ms := min(left+time.Millisecond-1, delay).Milliseconds()
	refusal := TooSoon.Refuse("The checkpoint %s cannot be answered for another %.1f s. %s", k.ElementID, float64(ms)/1000, why)
	refusal.RetryAfterMs = max(ms, 1)
	return refusal
}

// NeedsPresenting tells whether the checkpoint's clock has yet to start. It starts again if the machine's was set back.
func (k *Checkpoint) NeedsPresenting(now time.Time) bool {
	return k.Presented == nil || now.Before(k.Presented.At)
}

// Presentation is the row that starts the checkpoint's clock.
func (k *Checkpoint) Presentation() engine.Row { return k.presentedRow("") }

func (k *Checkpoint) presentedRow(dialog string) engine.Row {
	return engine.Row{Kind: engine.Audit, Type: trace.CheckpointPresented, ElementID: k.ElementID,
		Attrs: engine.Attrs{}.WithInt("visit", int64(k.Visit)).WithString("dialog", dialog)}
}

// Event is the input that an admitted answer makes.
func (k *Checkpoint) Event(answer Answer) engine.Event {
	if answer.Assurance == engine.Auto {
		answer.Option = k.Rules.Default
	}
	event := engine.Answer(k.Wait, answer.Option, answer.Comment)
	event.Attrs = event.Attrs.WithString("assurance", string(answer.Assurance)).WithString("approver", answer.Approver).
		WithInt("question", int64(max(0, -k.Visit)))
	for _, option := range k.Rules.Options {
		// A timer's answer is no person's decision.
		if option.ID == answer.Option && answer.Assurance != engine.Auto {
			event.Attrs = event.Attrs.WithString("waives", option.Waives)
		}
	}
	return event
}

// Yield is the row of the agent's own question.
func Yield(message string, options []engine.Option) engine.Row {
	each := make([]engine.Attrs, len(options))
	for i, option := range options {
		each[i] = engine.Attrs{}.WithString("id", option.ID).WithString("label", option.Label)
	}
	return engine.Row{Kind: engine.Audit, Type: trace.CheckpointYielded, ElementID: QuestionID,
		Attrs: engine.Attrs{}.WithString("message", message).WithEach("options", each)}
}

func (c *Case) noteQuestion(row trace.StoredRow) {
	c.Question = &Question{Row: row.Seq, Message: row.Attrs.String("message"), Held: engine.Stored{Value: row.Attrs.Get("held")}}
	if row.ElementID != QuestionID {
		c.Question.ID = row.ElementID
	}
	if row.ElementID == verdict.ScopeCheckpoint {
		c.Question.Scope = scopeQuestionOf(row)
	}
	for _, option := range row.Attrs.Each("options") {
		c.Question.Options = append(c.Question.Options, engine.Option{ID: option.String("id"), Label: option.String("label")})
	}
}

func (c *Case) notePresentation(row trace.StoredRow) {
	if visit := Visit(row.Attrs.Int("visit")); c.Presented == nil || c.Presented.Visit != visit {
		c.Presented = &Presentation{Visit: visit, At: row.Time, Head: row.Hash}
	} else if row.Time.Before(c.Presented.At) {
		c.Presented.At = row.Time
	}
	c.Presented.noteDialog(row)
}

func (c *Case) noteAnswer(row trace.StoredRow) {
	spent, _ := SpentBy(row)
	if c.Presented != nil && c.Presented.Visit == spent.Visit {
		c.Presented = nil
	}
	if spent.Visit < 0 {
		c.noteScopeAnswer(row)
		c.Question = nil
	}
}
