package query

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Follow waits until a session has ended or needs a person, an agent or an event, and returns its view then.
// It waits for running connectors without limit, and for timers up to maxTimerWait in all. A postponed connector gets what is left of that.
// OnRow, unless nil, is given each row from the one numbered firstRow, with no lock held.
// If the context ends first, it returns the view with the context's error.
func (r Reader) Follow(ctx context.Context, index string, firstRow int64, maxTimerWait time.Duration, onRow func(trace.StoredRow)) (*view.View, error) {
	f := &follower{reader: r, index: index, nextRow: firstRow, timerBudget: maxTimerWait, onRow: onRow}
	isDone := r.source.Store.WaitUntil(ctx, index, func() bool { return f.poll(ctx) })
	if !isDone {
		isDone = f.poll(ctx) // for the last rows and the view
	}
	if !isDone {
		return f.view, ctx.Err()
	}
	return f.view, f.err
}

// follower is the state of one call of [Reader.Follow].
type follower struct {
	reader  Reader
	index   string
	nextRow int64
	onRow   func(trace.StoredRow)
	// timerBudget is the time left for timers. The wait until chargedDue has been taken off it.
	timerBudget time.Duration
	chargedDue  time.Time

	view *view.View
	err  error
}

// poll passes on the new rows, and reports whether there is nothing more to wait for.
func (f *follower) poll(ctx context.Context) bool {
	var rows []trace.StoredRow
	isAtRest := false
	f.err = f.reader.Inspect(ctx, f.index, func(locked host.Locked) (err error) {
		c := hoststate.Session(locked)
		if f.onRow != nil && f.nextRow <= c.Head.Seq {
			rows, err = store.ReadRows(locked, f.nextRow)
			if err != nil {
				return err
			}
		}
		isAtRest = !f.keepWaiting(c)
		if isAtRest || ctx.Err() != nil {
			f.view = f.reader.ViewOf(c)
		}
		return nil
	})
	for _, row := range rows {
		f.nextRow = row.Seq + 1
		f.onRow(row)
	}
	return isAtRest || f.err != nil
}

// keepWaiting reports whether the session will move by itself soon enough. It charges each new timer to the budget.
func (f *follower) keepWaiting(c *enforcement.Session) bool {
	waits := c.State.Waits()
	if waits.Count(engine.WaitConnector) > 0 {
		return !f.reader.source.HasWaitedLongerThan(c, f.timerBudget)
	}
	timer := waits.NextTimer()
	if timer == nil || view.StatusOf(c) != view.Waiting {
		return false
	}
	if timer.Due.Equal(f.chargedDue) {
		return true
	}
	f.chargedDue = timer.Due
	f.timerBudget -= timer.Due.Sub(trace.Instant(f.reader.source.Store.Now()))
	return f.timerBudget >= 0
}
