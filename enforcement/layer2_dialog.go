package enforcement

import (
	"strconv"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Some clients decline a dialog without showing it. No person declines as fast as this.
const unshownWithin = time.Second

// The values of "dialog" in a checkpoint.presented row.
const (
	dialogOpened   = "opened"
	dialogDeclined = "declined"
	dialogUnshown  = "unshown"
)

// Dialog is a question that the client was asked to put to the person, and has not come back with.
type Dialog struct {
	Row int64     `json:"row"`
	At  time.Time `json:"at"`
}

// InDialog tells whether the client's dialog has, or had, the question. The agent then gets no handle.
func (k *Checkpoint) InDialog() bool {
	return k.Presented != nil && (k.Presented.Dialog != nil || k.Presented.Withheld)
}

// OpenDialog is the row that hands the question to the client's dialog.
func (k *Checkpoint) OpenDialog() engine.Row { return k.presentedRow(dialogOpened) }

// CloseDialog is the row for a dialog that came back with no answer.
func (k *Checkpoint) CloseDialog(failed bool, now time.Time) engine.Row {
	if failed || now.Sub(k.Presented.Dialog.At) < unshownWithin {
		return k.presentedRow(dialogUnshown)
	}
	return k.presentedRow(dialogDeclined)
}

// DialogState is what the client must bring back with its answer to the open dialog.
func (c *Case) DialogState(keys *trace.Keys) string {
	return c.sign(keys, trace.ForDialog, "dialog", strconv.FormatInt(c.Presented.Dialog.Row, 10))
}

// InDialog returns the checkpoint whose open dialog the state belongs to. A state
// works once; a genuine one that is spent gives nil, and one that we never made an error.
func (c *Case) InDialog(keys *trace.Keys, state string) (*Checkpoint, error) {
	row, genuine := c.open(keys, trace.ForDialog, "dialog", state)
	if !genuine {
		return nil, BadHandle.Refuse("This answers no dialog that session %s opened. Call present_checkpoint again.", c.Start.Session)
	}
	if p := c.Presented; p == nil || p.Dialog == nil || row != strconv.FormatInt(p.Dialog.Row, 10) {
		return nil, nil
	}
	return c.Checkpoint(c.Presented.Visit), nil
}

func (p *Presentation) noteDialog(row trace.StoredRow) {
	switch row.Attrs.String("dialog") {
	case dialogOpened:
		// One that is still open was left unanswered.
		p.Withheld = p.Withheld || p.Dialog != nil
		p.Dialog = &Dialog{Row: row.Seq, At: row.Time}
	case dialogDeclined:
		p.Dialog = nil
		p.Withheld = true
	case dialogUnshown:
		p.Dialog = nil
	}
}
