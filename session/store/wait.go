package store

import (
	"context"
	"slices"
	"time"
)

// pollInterval is how often a waiting call checks whether another process has changed the session.
const pollInterval = 200 * time.Millisecond

// Notify wakes the calls of [Store.WaitUntil] that wait for a session.
func (s *Store) Notify(index string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, changed := range s.waiters[index] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// WaitUntil calls done until it returns true: at once, whenever this process changes the session, and
// at intervals in case another process has. It returns false if the context ends first.
func (s *Store) WaitUntil(ctx context.Context, index string, done func() bool) bool {
	changed := s.subscribe(index)
	defer s.unsubscribe(index, changed)
	for ctx.Err() == nil {
		if done() {
			return true
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pollInterval):
		}
	}
	return false
}

func (s *Store) subscribe(index string) chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiters == nil {
		s.waiters = map[string][]chan struct{}{}
	}
	changed := make(chan struct{}, 1)
	s.waiters[index] = append(s.waiters[index], changed)
	return changed
}

func (s *Store) unsubscribe(index string, changed chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiters[index] = slices.DeleteFunc(s.waiters[index], func(other chan struct{}) bool { return other == changed })
	if len(s.waiters[index]) == 0 {
		delete(s.waiters, index)
	}
}
