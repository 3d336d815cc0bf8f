package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxOptions limits the options of a question of the agent's own.
const maxOptions = 20

// PresentCheckpoint starts the clock of the checkpoint of that id or, for "", of the next one to be asked.
// For a client that has a dialog, the reply holds one.
func (s *Service) PresentCheckpoint(ctx context.Context, req Request, id string) Reply {
	return s.handle(ctx, req, operation{tool: "present_checkpoint", permission: auth.Answer, gate: func(c *call) error {
		checkpoint, err := checkpointToPresent(c.session, id)
		if err != nil {
			return err
		}
		c.entry.ActivityID = checkpoint.ElementID
		// A dialog cannot sign, and an approver's token is the better proof.
		c.opensDialog = req.Dialog && checkpoint.Rules.Assurance != engine.Identified && req.Caller.Role != auth.Approver
		if c.opensDialog {
			c.rows = append(c.rows, checkpoint.DialogOpenedRow())
		} else if checkpoint.NeedsPresenting(c.time) {
			c.rows = append(c.rows, checkpoint.PresentationRow())
		}
		return nil
	}})
}

func checkpointToPresent(session *enforcement.Session, id string) (*enforcement.Checkpoint, error) {
	if err := session.RequireOpen(); err != nil {
		return nil, err
	}
	return session.CheckpointToPresent(id)
}

// DialogResult is the outcome of a [view.Dialog].
type DialogResult struct {
	State string
	// Answered is false for a dialog that was declined or dismissed, and for one that Failed to open.
	Answered bool
	Failed   bool
	Option   string
	Comment  string
}

// AnswerDialog finishes the present_checkpoint call that opened a dialog.
func (s *Service) AnswerDialog(ctx context.Context, req Request, result DialogResult) Reply {
	return s.handle(ctx, req, operation{tool: "present_checkpoint", permission: auth.Answer, gate: func(c *call) error {
		checkpoint, err := c.session.CheckpointForDialog(s.keys, result.State)
		switch {
		case err != nil:
			return err
		case checkpoint == nil && result.Answered:
			return enforcement.HandleUsed.Refuse("That dialog is over: the checkpoint was answered, asked again or withdrawn. Call get_activity.")
		case checkpoint == nil:
			return nil
		}
		c.entry.ActivityID = checkpoint.ElementID
		if !result.Answered {
			c.rows = append(c.rows, checkpoint.DialogClosedRow(result.Failed, c.time))
			return nil
		}
		option, isOption := checkpoint.OptionNamed(result.Option)
		if !isOption { // The person left the first entry selected, or typed in a field that the client added.
			c.rows = append(c.rows, checkpoint.DialogDeclinedRow())
			c.view.Notice = view.UnansweredNotice(result.Option, result.Comment)
			return nil
		}
		c.entry.Token = true
		return c.addAnswer(checkpoint, enforcement.Answer{Option: option, Comment: result.Comment, Assurance: engine.Elicited}, nil)
	}})
}

// Response is an answer that comes with a handle.
type Response struct {
	Handle string
	Option string
	// AutoAdvance takes the checkpoint's default, once its timer has run out.
	AutoAdvance bool
	Comment     string
}

// RespondCheckpoint answers the active checkpoint: on the person's behalf, by the timer, or with an approver's token.
func (s *Service) RespondCheckpoint(ctx context.Context, req Request, response Response) Reply {
	answer := enforcement.Answer{Option: response.Option, Comment: response.Comment, Assurance: engine.Relayed}
	if response.AutoAdvance {
		answer.Assurance = engine.Auto
	} else if req.Caller.Role == auth.Approver {
		answer.Assurance = engine.Identified
		answer.Approver = req.Caller.Label()
	}
	digest := digestOf(engine.Attrs{}.WithString("option", response.Option).WithFlag("auto", response.AutoAdvance).WithString("comment", response.Comment))
	return s.handle(ctx, req, operation{tool: "respond_checkpoint", permission: auth.Answer,
		gate: func(c *call) error {
			checkpoint, err := c.checkpointOfHandle(response.Handle, digest)
			if checkpoint == nil {
				return err
			}
			c.entry.ActivityID = checkpoint.ElementID
			c.entry.Token = true
			if response.AutoAdvance == (response.Option != "") {
				return enforcement.InvalidArgument.Refuse("Pass either option_id, with the person's choice, or auto_advance: true.")
			}
			return c.addAnswer(checkpoint, answer, engine.Attrs{}.WithString("request", digest).WithString("caller", req.Caller.ID))
		},
		validate: func(c *call) { c.validateWorkflow("") },
	})
}

// checkpointOfHandle returns the checkpoint that a handle is for. For a repeat, it returns nil with no error.
func (c *call) checkpointOfHandle(handle, digest string) (*enforcement.Checkpoint, error) {
	if handle == "" {
		checkpoint, err := checkpointToPresent(c.session, "")
		if err != nil {
			return nil, err
		}
		c.entry.ActivityID = checkpoint.ElementID
		// After a dialog the agent has no handle, and the gate then admits only the timer or an approver.
		if !checkpoint.InDialog() {
			return nil, enforcement.BadHandle.Refuse("checkpoint_handle is missing. Call present_checkpoint, which returns it.")
		}
		return checkpoint, nil
	}
	visit, err := c.session.VerifyHandle(c.service.keys, enforcement.CheckpointHandle, handle)
	if err != nil {
		return nil, err
	}
	if checkpoint := c.session.Checkpoint(visit); checkpoint != nil {
		return checkpoint, nil
	}
	return nil, c.handleSpent(visit, handle, digest)
}

// addAnswer takes an answer through the gate, whichever way it came, and adds its events. Attrs go on the answer's row.
func (c *call) addAnswer(checkpoint *enforcement.Checkpoint, answer enforcement.Answer, attrs engine.Attrs) error {
	if err := c.session.CheckAnswer(checkpoint, answer, c.time, c.service.options.MinDelay); err != nil {
		return err
	}
	event := checkpoint.AnswerEvent(answer)
	event.Attrs = append(event.Attrs, attrs...)
	c.events = append(c.events, event)
	c.events = append(c.events, c.session.ReleasedEvents(checkpoint, answer.Option)...)
	if answer.Assurance != engine.Relayed { // otherwise the agent knows it already
		c.view.Answer = &view.Answer{CheckpointID: checkpoint.ElementID, OptionID: engine.AnswerOf(event.Attrs).Option, Comment: answer.Comment, Assurance: answer.Assurance}
	}
	return nil
}

// YieldCheckpoint opens a question of the agent's own. It blocks as any checkpoint does, and the same activity goes on after it.
// With paths, the server words the question, and a person's answer can allow edits to them.
func (s *Service) YieldCheckpoint(ctx context.Context, req Request, message string, options []engine.Option, paths []string) Reply {
	return s.handle(ctx, req, operation{tool: "yield_checkpoint", permission: auth.Run,
		gate: (*call).requireMovable,
		evidence: func(c *call) error {
			if len(paths) > 0 {
				return c.askAboutScope(message, paths)
			}
			return c.askQuestion(message, options)
		},
	})
}

func (c *call) askQuestion(message string, options []engine.Option) error {
	if strings.TrimSpace(message) == "" || len(options) == 0 {
		return enforcement.InvalidArgument.Refuse("A question needs a message, and options as [{id, label}]. Call again with both.")
	}
	if len(options) > maxOptions {
		return enforcement.LimitExceeded.Refuse("A question has at most %d options. Offer fewer: the person can add a comment.", maxOptions)
	}
	offered := make([]engine.Option, len(options))
	for i, option := range options {
		if option.ID == "" || slices.ContainsFunc(options[:i], func(earlier engine.Option) bool { return earlier.ID == option.ID }) {
			return enforcement.InvalidArgument.Refuse("Option %d has no id of its own. Give each option a different id.", i+1)
		}
		offered[i] = engine.Option{ID: option.ID, Label: cmp.Or(option.Label, option.ID)}
	}
	c.entry.ActivityID = enforcement.QuestionID
	c.rows = append(c.rows, enforcement.QuestionRow(message, offered))
	return nil
}

// askAboutScope opens the checkpoint at which a person claims or allows edits outside the scope.
func (c *call) askAboutScope(message string, paths []string) error {
	if !c.session.Workflow.NeedsEvidence() {
		return enforcement.NotAvailable.Refuse("%s has no edit scopes, so there is nothing to allow. Call again without paths.", c.session.Workflow.ID())
	}
	inspection, changed, err := c.inspectEdits()
	if inspection == nil {
		return err
	}
	c.entry.ActivityID = verdict.ScopeCheckpoint
	row, err := enforcement.AskAboutScope(message, paths, changed, inspection.Baseline, inspection.Tree)
	if err != nil {
		return err
	}
	c.rows = append(c.rows, row)
	return nil
}
