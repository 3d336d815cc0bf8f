package session

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Diff returns the files that a session changed or, for an activity's id, that each visit of that activity did.
func (s *Service) Diff(ctx context.Context, index, activityID string) ([]source.File, error) {
	export, err := s.ExportRecord(ctx, index)
	if err != nil {
		return nil, err
	}
	if start := export.Started(); start.Remote() {
		return nil, elsewhere(start)
	}
	return diffOf(ctx, s.machine, export, activityID, export.Started().Workspace)
}

// Diff is [Service.Diff] for a session of the team's server whose workspace is on this machine.
func (w *Workbench) Diff(ctx context.Context, export *trace.Export, activityID string) ([]source.File, error) {
	start := export.Started()
	if !fitsPath(start.Session) || start.Machine != w.machine {
		return nil, elsewhere(start)
	}
	return diffOf(ctx, w.local.machine, export, activityID, w.folderOf(start.Session))
}

func elsewhere(start trace.Start) error {
	return enforcement.NotAvailable.Refuse("The files of session %s are on the machine %s, and the record has only their names: see `lockstep status %[1]s`. Run this command there.",
		start.Session, cmp.Or(start.Machine, "that is the server"))
}

// span is a pair of trees.
type span struct{ from, to string }

// diffOf reads an open session's workspace only if it is the one in live.
func diffOf(ctx context.Context, machine *evidence.Machine, export *trace.Export, activityID, live string) ([]source.File, error) {
	c, whole, visits, err := spansOf(export)
	if err != nil {
		return nil, err
	}
	if c.Base.Tree == "" {
		return nil, enforcement.NotAvailable.Refuse("Session %s kept no files: %s has no checks or scopes, or an earlier Lockstep started it.", c.Start.Session, c.Workflow.ID())
	}
	if request := requestFor(c); !c.Ended() && request.Folder == live {
		if now := machine.Snapshot(ctx, request); now.Change != nil {
			whole = span{now.Base, now.Tree}
			for wait := range c.State.Waits().Of(engine.WaitActivity) {
				visits[wait.ElementID] = append(visits[wait.ElementID], span{now.Baseline, now.Tree})
			}
		}
	}
	spans := []span{whole}
	if activityID != "" {
		spans = slices.Compact(visits[activityID])
	}
	if len(spans) == 0 {
		return nil, enforcement.Unknown("activity in this session named", activityID, slices.Sorted(maps.Keys(visits)), "")
	}
	store := machine.Store(c.Start.Session, "", nil)
	var files []source.File
	for _, between := range spans {
		entries, err := store.Saved(between.from, between.to)
		if err != nil {
			return nil, enforcement.NotAvailable.Refuse("The files of session %s are not in this home: a backup or another server does not have them. `lockstep status %[1]s` names them.", c.Start.Session)
		}
		files = append(files, store.Read(entries, nil)...)
	}
	return files, nil
}

// spansOf follows a record, and returns the trees between which the whole change lies, and each visit's by activity.
func spansOf(export *trace.Export) (c *enforcement.Case, whole span, visits map[string][]span, err error) {
	workflow, err := workflows.Load(export.Bundle, export.Started().WorkflowID)
	if err != nil {
		return nil, whole, nil, err
	}
	c = &enforcement.Case{Workflow: workflow}
	visits = map[string][]span{}
	for _, row := range export.Rows {
		if err := c.Follow(row); err != nil {
			return nil, whole, nil, err
		}
		switch from := row.Attrs.String("from"); {
		case row.Type == engine.CommandResult && from != "":
			visits[row.ElementID] = append(visits[row.ElementID], span{from, c.Baseline})
			if !c.Ledger.Final {
				whole = span{c.Base.Tree, c.Baseline}
			}
		case row.Type == trace.ChangeJudged && c.Ledger.Latest != nil:
			whole = span{c.Ledger.Latest.Base, c.Ledger.Latest.Tree}
		}
	}
	return c, whole, visits, nil
}
