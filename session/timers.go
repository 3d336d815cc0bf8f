package session

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// mostTimerRows bounds one call's catching up: a short cycle may have fallen due without end while no server ran.
const mostTimerRows = 50_000

// fireTimers fires the timers that have fallen due, in order, each at its own time.
func (s *Service) fireTimers(locked host.Locked) error {
	c := hoststate.Case(locked)
	now := s.now()
	due := func() *engine.Wait {
		if timer := c.State.Waits().NextTimer(); timer != nil && !timer.Due.After(now) {
			return timer
		}
		return nil
	}
	var rows []trace.StoredRow
	for timer := due(); timer != nil && len(rows) < mostTimerRows; timer = due() {
		event := engine.Fire(timer)
		step, input, err := advanceAsRecorded(c, c.State, event)
		if err != nil {
			return err
		}
		c.Move(step)
		rows = append(rows, c.Append(input, event.Time))
		for _, row := range step.Rows {
			rows = append(rows, c.Append(row, event.Time))
		}
	}
	if len(rows) == 0 {
		return nil
	}
	if err := locked.Commit(rows, true); err != nil {
		return err
	}
	s.committed(c)
	return nil
}

// caughtUp keeps a call from moving a session past timers that are long due. It may still be read and ended:
// a timer that sets itself again at once would otherwise leave no way out.
func (t *turn) caughtUp() error {
	timer := t.c.State.Waits().NextTimer()
	if t.op.access == reads || t.op.ends || timer == nil || timer.Due.After(t.began) {
		return nil
	}
	return enforcement.Unavailable.Refuse("Session %s is still catching up on timers that fell due. Call again or, if they never end, end the session.", t.c.Start.Session)
}
