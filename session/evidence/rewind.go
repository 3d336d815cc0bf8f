package evidence

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/rewind"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// RewindRequest says which files to put back.
type RewindRequest struct {
	// ActivityID asks for the start of that activity's latest visit. If it is "", the session's start is meant.
	ActivityID string
	// Undo asks to revert the latest rewind instead.
	Undo bool
}

// Rewound is the result of [Machine.Rewind].
type Rewound struct {
	rewind.Result
	// IsOpen is true if the session has not ended.
	IsOpen bool `json:"-"`
	// UndoesEarlierActivity is true if the rewind reverted edits from before the open activity began.
	UndoesEarlierActivity bool `json:"-"`
	// LacksLastEdits is true if the session was ended early, and the edits of its last activity were not kept.
	LacksLastEdits bool `json:"-"`
}

// maxKeepTime limits how long the end of a session waits for its workspace to be read.
const maxKeepTime = 30 * time.Second

// KeepLastEdits saves the edits of a session that has ended without being completed, for [Machine.Rewind] and [Machine.Diff].
// It must be called before [Machine.End].
func (m *Machine) KeepLastEdits(c *enforcement.Session) {
	store := m.Store(c.Start.Session, "", nil)
	store.ForgetUnfinished() // A session that was reactivated ends a second time.
	_, err := os.Stat(m.TreesFolder(c.Start.Session))
	if err != nil || c.State.Status() == engine.Completed || c.Base.Tree == "" || c.Start.Remote() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxKeepTime)
	defer cancel()
	now := m.Snapshot(ctx, RequestFor(c))
	var trees changes.Unfinished
	if now.Change != nil {
		if now.Tree == now.Baseline {
			return // The record has every edit.
		}
		trees = changes.Unfinished{Base: now.Base, Baseline: now.Baseline, Tree: now.Tree}
	}
	_ = store.SaveUnfinished(trees) // The session has ended in any case.
}

// Rewind reverts the edits that a session has made in folder since some point. Other files, such as those that a pull
// brought, stay as they are.
func (m *Machine) Rewind(ctx context.Context, export *trace.Export, request RewindRequest, folder string) (Rewound, error) {
	history, err := m.editsOf(ctx, export, folder)
	if err != nil {
		return Rewound{}, err
	}
	c := history.session
	store := m.Store(c.Start.Session, folder, nil)
	journal := rewind.Journal{Workspace: folder, Folder: store.RewindsFolder()}
	rewound := Rewound{IsOpen: !c.Ended(), LacksLastEdits: history.lacksLastEdits && !request.Undo}
	if request.Undo {
		rewound.Result, err = journal.Undo()
		if errors.Is(err, rewind.ErrNothingToUndo) {
			return rewound, enforcement.NotAvailable.Refuse("Session %s has no rewind to undo.", c.Start.Session)
		}
		return rewound, err
	}
	if history.unreadable != nil {
		return rewound, history.unreadable
	}
	ranges, err := history.rangesSince(request.ActivityID)
	if err != nil {
		return rewound, err
	}
	entries, err := earliestVersions(store, ranges)
	if err != nil {
		return rewound, refuseFilesElsewhere(c.Start.Session)
	}
	files, err := rewind.OldVersions(ctx, store, entries)
	if err != nil {
		return rewound, err
	}
	rewound.UndoesEarlierActivity = rewound.IsOpen && ranges[0].from != history.baseline
	rewound.Result, err = journal.Restore(files)
	return rewound, err
}

// rangesSince returns the edits since the start of an activity's latest visit or, for "", of the session.
func (h *editHistory) rangesSince(activityID string) ([]treeRange, error) {
	if activityID == "" {
		return []treeRange{h.total}, nil
	}
	for i, visit := range slices.Backward(h.visits) {
		if visit.activityID == activityID {
			return rangesOf(h.visits[i:]), nil
		}
	}
	return nil, h.refuseUnknownActivity(activityID)
}

// earliestVersions returns, for each file that any of the ranges changes, the first of its changes.
func earliestVersions(store changes.Store, ranges []treeRange) ([]changes.Entry, error) {
	earliest := map[string]changes.Entry{}
	for _, trees := range slices.Backward(ranges) {
		entries, err := store.Saved(trees.from, trees.to)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			earliest[entry.Path] = entry
		}
	}
	var entries []changes.Entry
	for _, path := range slices.Sorted(maps.Keys(earliest)) {
		entries = append(entries, earliest[path])
	}
	return entries, nil
}
