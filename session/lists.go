package session

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/workflows/engine"
)

// AnyOpenStatus is the status by which a [Filter] matches each session that has not ended.
const AnyOpenStatus Status = "open"

// Statuses lists those that a [Filter] takes.
func Statuses() []Status {
	return []Status{AnyOpenStatus, Active, AtCheckpoint, Waiting, AtIncident, Status(engine.Completed), Status(engine.Failed), Status(engine.Terminated)}
}

// Filter picks a page of sessions. A field that is left zero matches all.
type Filter struct {
	WorkflowID string
	Status     Status
	// Cursor is what the page before gave.
	Cursor string
	Limit  int
}

// find gives a page of entries, and the cursor of the next if there is one.
func (s Scoped) find(ctx context.Context, filter Filter, asking bool) (page []host.Entry, next string, err error) {
	query := host.Filter{WorkflowID: filter.WorkflowID, Status: string(filter.Status), Asking: asking, Limit: max(filter.Limit, 1) + 1}
	if filter.Status == AnyOpenStatus {
		query.Status = ""
		query.Open = true
	} else if filter.Status != "" && !slices.Contains(Statuses(), filter.Status) {
		return nil, "", enforcement.InvalidArgument.Refuse("%.40q is no status. Use one of %v.", filter.Status, Statuses())
	}
	if s.caller.Role == Agent {
		query.Owner = s.caller.ID
	}
	if filter.Cursor != "" {
		started, index, _ := strings.Cut(filter.Cursor, ".")
		query.After.Started, err = strconv.ParseInt(started, 10, 64)
		if err != nil || index == "" {
			return nil, "", errBadCursor
		}
		query.After.Index = index
	}
	page, err = s.service.host.Find(ctx, query)
	if len(page) == query.Limit {
		page = page[:len(page)-1]
		next = fmt.Sprintf("%d.%s", page[len(page)-1].Started, page[len(page)-1].Index)
	}
	return page, next, err
}

// Sessions gives a page of the sessions that the caller may see, the latest started first, and the cursor of the next.
func (s Scoped) Sessions(ctx context.Context, filter Filter) (summaries []Summary, next string, err error) {
	page, next, err := s.find(ctx, filter, false)
	summaries = []Summary{}
	for _, entry := range page {
		// Loading it fires the timers that fell due, which may take it out of the filter.
		summary, visible := s.service.summarise(ctx, s.caller, entry.Index)
		if visible && (filter.Status == "" || filter.Status == summary.Status || filter.Status == AnyOpenStatus && !summary.ended) {
			summaries = append(summaries, summary)
		}
	}
	return summaries, next, err
}

// Inbox gives the open checkpoints of a page of the sessions that have any, and the cursor of the next.
func (s Scoped) Inbox(ctx context.Context, filter Filter) (open []OpenCheckpoint, next string, err error) {
	page, next, err := s.find(ctx, filter, true)
	open = []OpenCheckpoint{}
	for _, entry := range page {
		// A damaged session shows as such in the list of sessions, and must not hide the others' checkpoints.
		if locked, err := s.service.lock(ctx, s.caller, entry.Index); err == nil {
			open = append(open, s.openCheckpoints(hoststate.Case(locked))...)
			locked.Release()
		}
	}
	return open, next, err
}

// CountAsking counts the sessions that have an open checkpoint, up to a most. It loads none.
func (s Scoped) CountAsking(ctx context.Context, most int) (int, error) {
	page, _, err := s.find(ctx, Filter{Limit: most}, true)
	return len(page), err
}
