package enforcement

import (
	"strconv"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// minDeclineDelay is the least time in which a person could decline a dialog. Some clients decline at
// once without showing it.
const minDeclineDelay = time.Second

// The values of "dialog" in a checkpoint.presented row.
const (
	dialogOpened   = "opened"
	dialogDeclined = "declined"
	dialogUnshown  = "unshown"
)

// Dialog is a question that the client was asked to show to the person, and has not answered yet.
type Dialog struct {
	Row int64     `json:"row"`
	At  time.Time `json:"at"`
}

// InDialog reports whether the question is in the client's dialog, or the person has left that dialog
// unanswered. The agent then gets no handle, so it cannot answer.
func (c *Checkpoint) InDialog() bool {
	return c.Presented != nil && (c.Presented.Dialog != nil || c.Presented.Declined)
}

// DialogOpenedRow returns the row that records that the client was asked to show the question.
func (c *Checkpoint) DialogOpenedRow() engine.Row { return c.presentedRow(dialogOpened) }

// DialogClosedRow returns the row for a dialog that closed without an answer.
func (c *Checkpoint) DialogClosedRow(failed bool, now time.Time) engine.Row {
	if failed || now.Sub(c.Presented.Dialog.At) < minDeclineDelay {
		return c.presentedRow(dialogUnshown)
	}
	return c.presentedRow(dialogDeclined)
}

// DialogState returns the signed value that the client must send back with its answer to the open
// dialog.
func (s *Session) DialogState(keys *trace.Keys) string {
	return s.sign(keys, trace.ForDialog, "dialog", strconv.FormatInt(s.Presented.Dialog.Row, 10))
}

// CheckpointForDialog returns the checkpoint whose open dialog the state belongs to. A state works only once: a
// valid one that has been used returns nil, and one that this server did not issue returns an error.
func (s *Session) CheckpointForDialog(keys *trace.Keys, state string) (*Checkpoint, error) {
	row, genuine := s.verify(keys, trace.ForDialog, "dialog", state)
	if !genuine {
		return nil, BadHandle.Refuse("This answers no dialog that session %s opened. Call present_checkpoint again.", s.Start.Session)
	}
	if p := s.Presented; p == nil || p.Dialog == nil || row != strconv.FormatInt(p.Dialog.Row, 10) {
		return nil, nil
	}
	return s.Checkpoint(s.Presented.Visit), nil
}

func (p *Presentation) applyDialog(change string, row trace.StoredRow) {
	switch change {
	case dialogOpened:
		// If a dialog is still open, the person left it unanswered.
		p.Declined = p.Declined || p.Dialog != nil
		p.Dialog = &Dialog{Row: row.Seq, At: row.Time}
	case dialogDeclined:
		p.Dialog = nil
		p.Declined = true
	case dialogUnshown:
		p.Dialog = nil
	}
}
