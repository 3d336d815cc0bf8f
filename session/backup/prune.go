package backup

import (
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

const prunePageSize = 500

// Prune deletes the sessions that have ended and whose last row is older than a time. With dryRun, it only counts them.
func (s Storage) Prune(ctx context.Context, before time.Time, dryRun bool) (Tally, error) {
	var tally Tally
	filter := host.Filter{After: host.Place{Started: before.UnixMilli(), Index: "0"}, Limit: prunePageSize}
	for {
		page, err := s.Store.Host.Find(ctx, filter)
		if err != nil {
			return tally, refusals.From(err)
		}
		for _, entry := range page {
			filter.After = entry.Place
			if entry.Open {
				continue
			}
			isOld, err := s.closeIfOld(ctx, entry.Index, before, dryRun)
			if isOld && !dryRun {
				err = s.remove(ctx, entry.Index)
			}
			damage, isDamaged := errors.AsType[host.Damage](err)
			switch {
			case isDamaged:
				tally.skip(entry.Index, damage.Error())
			case err != nil && !errors.Is(err, host.ErrNotFound):
				return tally, refusals.From(err)
			case isOld:
				tally.Sessions++
			}
		}
		if len(page) < filter.Limit || ctx.Err() != nil {
			return tally, ctx.Err()
		}
	}
}

// remove deletes a session from the host, and the copies of the files that it changed.
func (s Storage) remove(ctx context.Context, index string) error {
	hostErr := s.Store.Host.Remove(ctx, index)
	filesErr := s.Machine.Store(index, "", nil).Remove()
	return errors.Join(hostErr, filesErr)
}

// closeIfOld reports whether a session ended before a time. It goes by the record, since a host's list is not verified.
// Unless dryRun is set, it closes a CMMN case under the same lock, so that nobody reactivates what is about to be deleted.
func (s Storage) closeIfOld(ctx context.Context, index string, before time.Time, dryRun bool) (bool, error) {
	locked, err := s.Store.Host.Lock(ctx, index)
	if err != nil {
		return false, err
	}
	defer locked.Release()
	c := hoststate.Session(locked)
	isOld := c.Ended() && c.Updated.Before(before)
	if !isOld || dryRun {
		return isOld, nil
	}
	event := engine.Close()
	event.Time = trace.Instant(s.Store.Now())
	rows, err := store.Apply(c, event)
	if err != nil {
		return true, nil // it is no CMMN case, or is closed already
	}
	err = locked.Commit(rows, false)
	if errors.Is(err, host.ErrMoved) {
		return false, nil
	}
	return err == nil, err
}
