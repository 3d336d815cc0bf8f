package session

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// This file recognises a call that is made again because its reply was lost. Such a call changes nothing, and gets the reply again.

// digestOf identifies a call's arguments. The order of keys and the spelling of numbers make no difference.
func digestOf(arguments engine.Attrs) string {
	sum := sha256.Sum256(feel.Context(arguments...).AppendRecord(nil, true))
	return hex.EncodeToString(sum[:16])
}

// markRepeat skips the remaining stages. The first reply may have been lost, so this one has the techniques again.
func (c *call) markRepeat() {
	c.isRepeat = true
	c.view.Resend = true
}

// handleSpent deals with a genuine handle whose visit is over. It is a repeat if the arguments have the same digest, and is refused otherwise.
func (c *call) handleSpent(visit enforcement.Visit, handle, digest string) error {
	spent, err := c.findSpent(visit)
	if err != nil {
		return err
	}
	warning, err := spent.CheckRetry(digest)
	if err != nil {
		return err
	}
	c.markRepeat()
	if spent.Token > 0 && spent.Token == c.session.Tokens.Issued {
		c.missedToken = c.session.Tokens.Token(c.service.keys)
	}
	finishedInBackground := c.addMissedReplies(handle)
	if !finishedInBackground { // otherwise the agent was told to call again
		c.warn(warning)
	}
	return nil
}

// findSpent returns how a visit ended. It refuses if no call ended it, since the workflow then withdrew it.
func (c *call) findSpent(visit enforcement.Visit) (enforcement.EndedVisit, error) {
	if spent, found := c.session.FindEndedVisit(visit); found {
		return spent, nil
	}
	for row, err := range c.locked.Rows(1) {
		if err != nil {
			return enforcement.EndedVisit{}, err
		}
		if spent, found := enforcement.VisitEndedBy(row); found && spent.Visit == visit {
			return spent, nil
		}
	}
	return enforcement.EndedVisit{}, c.session.RefuseWithdrawn()
}

// resendToken gives a remote runner's retry the trace token that was lost with the first reply.
func (c *call) resendToken() {
	if c.req.isRemoteRetry() && c.session.Tokens.Issued > 0 {
		c.missedToken = c.session.Tokens.Token(c.service.keys)
	}
}

// wasEventDelivered reports whether an event that a remote runner sends again was recorded the first time.
func (c *call) wasEventDelivered() (bool, error) {
	if !c.req.isRemoteRetry() || c.req.Submission.Key == "" {
		return false, nil
	}
	for row, err := range c.locked.Rows(1) {
		if err != nil {
			return false, err
		}
		if row.Kind == engine.Input && engine.SenderOf(row.Attrs).Request == c.req.Submission.Key {
			return true, nil
		}
	}
	return false, nil
}
