package hookstate

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/query"
)

// This file finds a home's open sessions. To load a session is to verify its whole record, which is too slow to do before
// every tool, so hooks read a small file with its state. The server never relies on that file.

// cachedState is a session's state, and what it is valid for.
type cachedState struct {
	State State `json:"state"`
	// Record is the stamp of the record that State was derived from.
	Record string `json:"record"`
	// Due is when a timer will move the session.
	Due time.Time `json:"due,omitzero"`
}

func cachePath(homeDir, index string) string { return filepath.Join(homeDir, "hooks", index+".state") }

func recordStamp(homeDir, index string) string {
	return fmt.Sprint(filestamp.Of(os.Stat(filepath.Join(homeDir, "sessions", index, "history.jsonl"))))
}

func readCache(homeDir, index string) (state State, isCurrent bool) {
	cached, found := chats.ReadFile[cachedState](cachePath(homeDir, index))
	isDue := !cached.Due.IsZero() && !time.Now().Before(cached.Due)
	return cached.State, found && !isDue && cached.Record == recordStamp(homeDir, index)
}

// writeCache must be called under the session's lock, and with all of its rows committed.
func writeCache(homeDir string, c *enforcement.Session) {
	cached := cachedState{State: stateOf(c), Record: recordStamp(homeDir, c.Start.Session)}
	if timer := c.State.Waits().NextTimer(); timer != nil {
		cached.Due = timer.Due
	}
	_ = chats.WriteFile(cachePath(homeDir, c.Start.Session), cached) // Without it, hooks are only slower.
}

// UpdateCache brings a session's cached state up to date after a commit, if hooks have used it. The caller must hold its lock.
func UpdateCache(homeDir string, c *enforcement.Session) {
	if _, err := os.Stat(cachePath(homeDir, c.Start.Session)); err == nil && !c.Ended() {
		writeCache(homeDir, c)
	}
}

// LocalFinder finds a home's own sessions, the latest first. It calls open only if it has to load one. A nil open skips those.
func LocalFinder(homeDir string, open func() (query.Reader, error)) Finder {
	return func(ctx context.Context, paths []string, withView bool) iter.Seq[OpenSession] {
		var found []OpenSession
		markers, _ := os.ReadDir(filepath.Join(homeDir, "open"))
		for _, marker := range markers {
			index := marker.Name()
			folder, _ := os.ReadFile(filepath.Join(homeDir, "open", index))
			if !IsNear(string(folder), paths) {
				continue
			}
			state, isCurrent := readCache(homeDir, index)
			if (!isCurrent || withView) && open != nil {
				state, isCurrent = load(ctx, homeDir, open, index, withView)
			}
			if isCurrent {
				found = append(found, OpenSession{State: state, Workspace: string(folder)})
			}
		}
		slices.SortFunc(found, func(a, b OpenSession) int { return b.Started.Compare(a.Started) })
		return slices.Values(found)
	}
}

// load reads a session's state from its record, and caches it. It reports whether the session is open on this machine.
func load(ctx context.Context, homeDir string, open func() (query.Reader, error), index string, withView bool) (state State, isOpen bool) {
	reader, err := open()
	if err != nil {
		return State{}, false
	}
	_ = reader.Inspect(ctx, index, func(locked host.Locked) error { // A damaged session raises no objection.
		c := hoststate.Session(locked)
		isOpen = !c.Ended() && !c.Start.Remote()
		if !isOpen {
			return nil
		}
		state = stateOf(c)
		if withView {
			state.View = reader.ViewOf(c)
		}
		writeCache(homeDir, c)
		return nil
	})
	return state, isOpen
}
