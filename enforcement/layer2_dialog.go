package enforcement

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// minDeclineDelay is the least time in which a person could decline a dialog. A headless client
// declines at once.
const minDeclineDelay = time.Second

// The values of "dialog" in a checkpoint.presented row.
const (
	dialogOpened     = "opened"
	dialogDeclined   = "declined"
	dialogUnshown    = "unshown"
	dialogUnattended = "unattended"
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

// DialogClosedRow returns the row for a dialog that failed, or that was closed with nothing chosen.
func (c *Checkpoint) DialogClosedRow(failed bool, now time.Time) engine.Row {
	switch {
	case failed:
		return c.presentedRow(dialogUnshown)
	case now.Sub(c.Presented.Dialog.At) < minDeclineDelay:
		return c.presentedRow(dialogUnattended)
	}
	return c.DialogDeclinedRow()
}

// DialogDeclinedRow returns the row for a dialog that a person saw, and in which they chose no option.
func (c *Checkpoint) DialogDeclinedRow() engine.Row { return c.presentedRow(dialogDeclined) }

// IsUnattended reports whether the client closed a dialog for this checkpoint faster than a person could.
func (c *Checkpoint) IsUnattended() bool { return c.Presented != nil && c.Presented.Unattended }

// OptionNamed returns the id of the option whose id or label a person has chosen or typed, and whether there is one.
func (c *Checkpoint) OptionNamed(text string) (string, bool) {
	if slices.Contains(c.OptionIDs(), text) {
		return text, true
	}
	text = strings.TrimSpace(text)
	var ids []string
	for _, option := range c.Options {
		if strings.EqualFold(option.ID, text) || strings.EqualFold(option.Label, text) {
			ids = append(ids, option.ID)
		}
	}
	if len(ids) != 1 {
		return "", false
	}
	return ids[0], true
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
	case dialogUnattended:
		p.Dialog = nil
		p.Unattended = true
	}
}
