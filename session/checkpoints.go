package session

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/workflows/engine"
)

const mostOptions = 20

// PresentCheckpoint starts the clock of the checkpoint of that id or, for "", of the one whose turn it is.
// For a client that has a dialog, the reply holds one.
func (s *Service) PresentCheckpoint(ctx context.Context, req Request, id string) Reply {
	return s.call(ctx, req, operation{tool: "present_checkpoint", access: answers, gate: func(t *turn) error {
		checkpoint, err := t.toPresent(id)
		if err != nil {
			return err
		}
		// A dialog cannot sign, and an approver's token is the better proof.
		t.dialog = req.Dialog && checkpoint.Rules.Assurance != engine.Identified && req.Caller.Role != Approver
		if t.dialog {
			t.rows = append(t.rows, checkpoint.OpenDialog())
		} else if checkpoint.NeedsPresenting(t.at) {
			t.rows = append(t.rows, checkpoint.Presentation())
		}
		return nil
	}})
}

func (t *turn) toPresent(id string) (*enforcement.Checkpoint, error) {
	if err := t.c.RequireOpen(); err != nil {
		return nil, err
	}
	checkpoint, err := t.c.ToPresent(id)
	if err == nil {
		t.entry.ActivityID = checkpoint.ElementID
	}
	return checkpoint, err
}

// DialogResult is what came of a [Dialog].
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
	return s.call(ctx, req, operation{tool: "present_checkpoint", access: answers, gate: func(t *turn) error {
		checkpoint, err := t.c.InDialog(t.keys, result.State)
		switch {
		case err != nil:
			return err
		case checkpoint == nil && result.Answered:
			return enforcement.HandleUsed.Refuse("That dialog is over: the checkpoint was answered, asked again or withdrawn. Call get_activity.")
		case checkpoint == nil:
			return nil
		}
		t.entry.ActivityID = checkpoint.ElementID
		if !result.Answered {
			t.rows = append(t.rows, checkpoint.CloseDialog(result.Failed, t.at))
			return nil
		}
		t.entry.Token = true
		return t.answer(checkpoint, enforcement.Answer{Option: result.Option, Comment: result.Comment, Assurance: engine.Elicited}, nil)
	}})
}

// Response is an answer that comes with a handle.
type Response struct {
	Handle      string
	Option      string
	AutoAdvance bool
	Comment     string
}

// RespondCheckpoint answers the active checkpoint: for the person, by the timer, or with an approver's token.
func (s *Service) RespondCheckpoint(ctx context.Context, req Request, response Response) Reply {
	answer := enforcement.Answer{Option: response.Option, Comment: response.Comment, Assurance: engine.Relayed}
	if response.AutoAdvance {
		answer.Assurance = engine.Auto
	} else if req.Caller.Role == Approver {
		answer.Assurance, answer.Approver = engine.Identified, req.Caller.Label()
	}
	request := digestOf(engine.Attrs{}.WithString("option", response.Option).WithFlag("auto", response.AutoAdvance).WithString("comment", response.Comment))
	return s.call(ctx, req, operation{tool: "respond_checkpoint", access: answers,
		gate: func(t *turn) error {
			checkpoint, err := t.responded(response.Handle, request)
			if checkpoint == nil {
				return err
			}
			t.entry.ActivityID = checkpoint.ElementID
			t.entry.Token = true
			if response.AutoAdvance == (response.Option != "") {
				return enforcement.InvalidArgument.Refuse("Pass either option_id, with the person's choice, or auto_advance: true.")
			}
			return t.answer(checkpoint, answer, engine.Attrs{}.WithString("request", request).WithString("caller", req.Caller.ID))
		},
		validate: func(t *turn) { t.checkWorkflow("") },
	})
}

// responded finds the checkpoint that a handle is for. It is nil, with no error, for a retry.
func (t *turn) responded(handle, request string) (*enforcement.Checkpoint, error) {
	if handle == "" {
		checkpoint, err := t.toPresent("")
		// After a dialog there is no handle to give, and the gate then admits only the timer or an approver.
		if err == nil && !checkpoint.InDialog() {
			return nil, enforcement.BadHandle.Refuse("checkpoint_handle is missing. Call present_checkpoint, which returns it.")
		}
		return checkpoint, err
	}
	visit, err := t.c.OpenHandle(t.keys, enforcement.CheckpointHandle, handle)
	if err != nil {
		return nil, err
	}
	if checkpoint := t.c.Checkpoint(visit); checkpoint != nil {
		return checkpoint, nil
	}
	return nil, t.spent(visit, handle, request)
}

// answer takes an answer through the gate, whichever way it came.
func (t *turn) answer(checkpoint *enforcement.Checkpoint, answer enforcement.Answer, evidence engine.Attrs) error {
	if err := t.c.Admit(checkpoint, answer, t.at, t.options.MinDelay); err != nil {
		return err
	}
	event := checkpoint.Event(answer)
	event.Attrs = append(event.Attrs, evidence...)
	t.events = append(t.events, event)
	t.events = append(t.events, t.c.Released(checkpoint, answer.Option)...)
	if answer.Assurance != engine.Relayed { // else the agent knows it already
		t.view.answer = &AnswerView{CheckpointID: checkpoint.ElementID, OptionID: event.Attrs.String("option"), Comment: answer.Comment, Assurance: answer.Assurance}
	}
	return nil
}

// YieldCheckpoint opens a question of the agent's own. It gates like any other, and the same activity goes on after it.
// With paths, the server words the question, and a person's answer can let edits to them through.
func (s *Service) YieldCheckpoint(ctx context.Context, req Request, message string, options []engine.Option, paths []string) Reply {
	return s.call(ctx, req, operation{tool: "yield_checkpoint", access: drives,
		gate: (*turn).mayMove,
		evidence: func(t *turn) error {
			if len(paths) > 0 {
				return t.askAboutScope(message, paths)
			}
			if strings.TrimSpace(message) == "" || len(options) == 0 {
				return enforcement.InvalidArgument.Refuse("A question needs a message, and options as [{id, label}]. Call again with both.")
			}
			if len(options) > mostOptions {
				return enforcement.LimitExceeded.Refuse("A question has at most %d options. Offer fewer: the person can add a comment.", mostOptions)
			}
			offered := make([]engine.Option, len(options))
			for i, option := range options {
				if option.ID == "" || slices.ContainsFunc(options[:i], func(o engine.Option) bool { return o.ID == option.ID }) {
					return enforcement.InvalidArgument.Refuse("Option %d has no id of its own. Give each option a different id.", i+1)
				}
				offered[i] = engine.Option{ID: option.ID, Label: cmp.Or(option.Label, option.ID)}
			}
			t.entry.ActivityID, t.rows = enforcement.QuestionID, append(t.rows, enforcement.Yield(message, offered))
			return nil
		},
	})
}
