package evidence

import (
	"cmp"
	"context"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// treeRange is the trees before and after some edits.
type treeRange struct{ from, to string }

// RefuseDiffElsewhere returns the refusal for the diff of a session whose files are on another machine.
func RefuseDiffElsewhere(start trace.Start) error {
	return enforcement.NotAvailable.Refuse("The files of session %s are on the machine %s, and the record has only their names: see `lockstep status %[1]s`. Run this command there.",
		start.Session, cmp.Or(start.Machine, "that is the server"))
}

// Diff returns the files that a session changed or, for an activity's id, that each visit of that activity did.
// For an open session it includes the edits that are not recorded yet, but only if the workspace is liveFolder.
func (m *Machine) Diff(ctx context.Context, export *trace.Export, activityID, liveFolder string) ([]source.File, error) {
	history, err := m.editsOf(ctx, export, liveFolder)
	if err != nil {
		return nil, err
	}
	c := history.session
	ranges := []treeRange{history.total}
	if activityID != "" {
		ranges = rangesOf(slices.DeleteFunc(slices.Clone(history.visits), func(visit visitEdits) bool { return visit.activityID != activityID }))
	}
	if len(ranges) == 0 {
		return nil, history.refuseUnknownActivity(activityID)
	}
	saved := m.Store(c.Start.Session, "", nil)
	var files []source.File
	for _, trees := range ranges {
		entries, err := saved.Saved(trees.from, trees.to)
		if err != nil {
			return nil, refuseFilesElsewhere(c.Start.Session)
		}
		files = append(files, saved.Read(entries, nil)...)
	}
	return files, nil
}

func refuseFilesElsewhere(index string) error {
	return enforcement.NotAvailable.Refuse("The files of session %s are not in this home: another server does not have them. `lockstep status %[1]s` names them.", index)
}

// editHistory says between which trees a session's edits lie: in total, and for each visit of an activity, in order.
type editHistory struct {
	session *enforcement.Session
	total   treeRange
	visits  []visitEdits
	// baseline is the tree from which the open activities' edits count.
	baseline string
	// unreadable says why the edits since the last row could not be listed, if they could not.
	unreadable error
	// unreported are the activities that were open at the last input, unless that recorded their edits.
	unreported []string
	// lacksLastEdits is true if the session ended while they were open, and their edits were not kept.
	lacksLastEdits bool
}

// visitEdits are the edits of one visit of an activity.
type visitEdits struct {
	activityID string
	trees      treeRange
}

func rangesOf(visits []visitEdits) []treeRange {
	var ranges []treeRange
	for _, visit := range visits {
		ranges = append(ranges, visit.trees)
	}
	return slices.Compact(ranges)
}

func (h *editHistory) refuseUnknownActivity(activityID string) error {
	var known []string
	for _, visit := range h.visits {
		known = append(known, visit.activityID)
	}
	slices.Sort(known)
	return enforcement.RefuseUnknown("activity in this session named", activityID, slices.Compact(known), "")
}

// editsOf returns a session's edits. For an open session whose workspace is liveFolder, it adds those that are not recorded yet.
func (m *Machine) editsOf(ctx context.Context, export *trace.Export, liveFolder string) (*editHistory, error) {
	history, err := replayEdits(export)
	if err != nil {
		return nil, err
	}
	c := history.session
	if c.Base.Tree == "" {
		return nil, enforcement.NotAvailable.Refuse("Session %s kept no files: %s has no checks or scopes, or an earlier Lockstep started it.", c.Start.Session, c.Workflow.ID())
	}
	request := RequestFor(c)
	request.Folder = homepath.Expand(request.Folder, homepath.Dir()) // A remote session's folder is as the record has it.
	if !c.Ended() && request.Folder == liveFolder {
		history.addCurrent(m.Snapshot(ctx, request))
	}
	if c.Ended() {
		history.addUnfinished(m.Store(c.Start.Session, "", nil))
	}
	return history, nil
}

func replayEdits(export *trace.Export) (*editHistory, error) {
	workflow, err := workflows.Load(export.Bundle, export.Started().WorkflowID)
	if err != nil {
		return nil, err
	}
	c := hoststate.NewSession(workflow)
	history := &editHistory{session: c}
	for _, row := range export.Rows {
		if row.Kind == engine.Input && c.State != nil {
			history.unreported = openActivities(c)
		}
		if err := c.ApplyRow(row); err != nil {
			return nil, err
		}
		switch {
		case row.Type == engine.CommandResult:
			from := engine.ResultOf(row.Attrs).From
			if from == "" {
				continue
			}
			history.unreported = nil
			history.visits = append(history.visits, visitEdits{activityID: row.ElementID, trees: treeRange{from: from, to: c.Baseline}})
			if !c.Ledger.Final {
				history.total = treeRange{from: c.Base.Tree, to: c.Baseline}
			}
		case row.Type == trace.ChangeJudged && c.Ledger.Latest != nil:
			history.total = treeRange{from: c.Ledger.Latest.Base, to: c.Ledger.Latest.Tree}
		}
	}
	return history, nil
}

// addCurrent adds the edits that have been made since the last row, as a visit of each open activity.
func (h *editHistory) addCurrent(now *Snapshot) {
	if now.Change == nil {
		h.unreadable = enforcement.NotAvailable.Refuse("The edits of session %s cannot be listed, so nothing was changed. `lockstep doctor` in its workspace may say why.", h.session.Start.Session)
		return
	}
	h.baseline = now.Baseline
	h.addVisits(openActivities(h.session), changes.Unfinished{Base: now.Base, Baseline: now.Baseline, Tree: now.Tree})
}

// addUnfinished adds the edits that were kept when the session was ended early.
func (h *editHistory) addUnfinished(store changes.Store) {
	trees, found := store.Unfinished()
	if trees.Tree != "" {
		h.addVisits(h.unreported, trees)
		return
	}
	h.lacksLastEdits = len(h.unreported) > 0 && (found || h.session.Start.Remote())
}

func (h *editHistory) addVisits(activityIDs []string, trees changes.Unfinished) {
	h.total = treeRange{from: trees.Base, to: trees.Tree}
	for _, id := range activityIDs {
		h.visits = append(h.visits, visitEdits{activityID: id, trees: treeRange{from: trees.Baseline, to: trees.Tree}})
	}
}

func openActivities(c *enforcement.Session) (ids []string) {
	for wait := range c.State.Waits().Of(engine.WaitActivity) {
		ids = append(ids, wait.ElementID)
	}
	return ids
}
