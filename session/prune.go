package session

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

const prunedAtOnce = 500

// Prune deletes the sessions that have ended and whose last row is older than a time. With dryRun, it only counts them.
func (s *Service) Prune(ctx context.Context, before time.Time, dryRun bool) (tally Tally, err error) {
	for filter := (host.Filter{After: host.Place{Started: before.UnixMilli(), Index: "0"}, Limit: prunedAtOnce}); ; {
		page, err := s.host.Find(ctx, filter)
		if err != nil {
			return tally, RefusalOf(err)
		}
		for _, entry := range page {
			filter.After = entry.Place
			if entry.Open {
				continue
			}
			old, err := s.retire(ctx, entry.Index, before, dryRun)
			if old && !dryRun {
				err = errors.Join(s.host.Remove(ctx, entry.Index), s.machine.Store(entry.Index, "", nil).Remove())
			}
			if damage, damaged := errors.AsType[host.Damage](err); damaged {
				tally.Skipped = append(tally.Skipped, entry.Index+": "+damage.Error())
			} else if err != nil && !errors.Is(err, host.ErrNotFound) {
				return tally, RefusalOf(err)
			} else if old {
				tally.Sessions++
			}
		}
		if len(page) < filter.Limit || ctx.Err() != nil {
			return tally, ctx.Err()
		}
	}
}

// retire tells whether a session ended before a time. It asks the record, since a list proves nothing.
// A case is closed under the same lock, so that nobody reactivates what is about to be deleted.
func (s *Service) retire(ctx context.Context, index string, before time.Time, dryRun bool) (old bool, err error) {
	locked, err := s.host.Lock(ctx, index)
	if err != nil {
		return false, err
	}
	defer locked.Release()
	c := hoststate.Case(locked)
	closing := engine.Close()
	old = c.Ended() && c.Updated.Before(before)
	if !old || dryRun {
		return old, nil
	}
	closing.Time = trace.Instant(s.now())
	if step, input, refused := advanceAsRecorded(c, c.State, closing); refused == nil {
		c.Move(step)
		rows := []trace.StoredRow{c.Append(input, closing.Time)}
		for _, row := range step.Rows {
			rows = append(rows, c.Append(row, closing.Time))
		}
		err = locked.Commit(rows, false)
		if errors.Is(err, host.ErrMoved) {
			return false, nil
		}
	}
	return err == nil, err
}
