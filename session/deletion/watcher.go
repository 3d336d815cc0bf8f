package deletion

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lockstep/lockstep/session/host"
)

// pollInterval is how often a server looks for sessions that another process has deleted.
const pollInterval = 2 * time.Second

// Watcher removes the files that a server's home holds for the sessions that other processes delete. The zero value is
// ready to use.
type Watcher struct {
	mu      sync.Mutex
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start starts watching, unless the watcher has been started before.
func (w *Watcher) Start(d Deleter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancel != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	w.running.Go(func() { d.watch(ctx) })
}

// Stop stops watching, and waits for the removals in progress.
func (w *Watcher) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancel != nil {
		w.cancel()
	}
	w.running.Wait()
}

// watch first handles every earlier deletion, since some may have happened while the server was down. After an error it
// tries again at the next poll.
func (d Deleter) watch(ctx context.Context) {
	var handledVersion int64
	handled := map[string]time.Time{}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		}
		latest, err := d.Host.Get(ctx, kind, latestKey)
		if err != nil || latest.Version == handledVersion {
			continue
		}
		if d.catchUp(ctx, handled) == nil {
			handledVersion = latest.Version
		}
	}
}

// catchUp removes the files of the deleted sessions that are not in handled, and adds each with the time of its deletion.
func (d Deleter) catchUp(ctx context.Context, handled map[string]time.Time) error {
	list, err := d.List(ctx)
	if err != nil {
		return err
	}
	var gone []Record
	var indexes []string
	for _, record := range list {
		if handled[record.Session].Equal(record.Time) {
			continue
		}
		// The index may belong to a new session by now.
		locked, err := d.Host.Lock(ctx, record.Session)
		switch {
		case err == nil:
			locked.Release()
		case errors.Is(err, host.ErrNotFound):
			gone = append(gone, record)
			indexes = append(indexes, record.Session)
		case !host.IsDamage(err):
			return err
		}
	}
	if err := d.removeFiles(indexes...); err != nil {
		return err
	}
	for _, record := range gone {
		handled[record.Session] = record.Time
	}
	return nil
}
