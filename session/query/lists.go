package query

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/view"
)

// AnyOpenStatus is the status with which a [Filter] matches every session that has not ended.
const AnyOpenStatus view.Status = "open"

// maxSearched limits how many of a token's open sessions are searched for those of one workspace.
const maxSearched = 200

// Statuses lists those that a [Filter] takes.
func Statuses() []view.Status {
	return []view.Status{AnyOpenStatus, view.Active, view.AtCheckpoint, view.Waiting, view.AtIncident, view.Completed, view.Failed, view.Terminated}
}

// Filter picks a page of sessions. A field that is left zero matches all.
type Filter struct {
	WorkflowID string
	Status     view.Status
	// Cursor is what was returned with the previous page.
	Cursor string
	Limit  int
}

func (f Filter) matchesStatus(summary view.Summary) bool {
	return f.Status == "" || f.Status == summary.Status || f.Status == AnyOpenStatus && !summary.Ended
}

// summarize loads a session for a list. It returns false for one that the caller may not see, or that is gone.
func (r Reader) summarize(ctx context.Context, index string) (summary view.Summary, isVisible bool) {
	locked, err := r.source.Store.Lock(ctx, r.caller, index)
	if err != nil {
		refusal := refusals.From(err)
		isVisible = r.caller.Role != auth.Agent && refusal.Code != enforcement.NotFound.Name
		return view.Summary{Session: index, Status: view.Damaged, Problem: refusal.Error()}, isVisible
	}
	defer locked.Release()
	return view.SummaryOf(hoststate.Session(locked)), true
}

// findPage returns a page of the host's entries, and the cursor of the next page if there is one.
func (r Reader) findPage(ctx context.Context, filter Filter, onlyAtCheckpoint bool) (page []host.Entry, next string, err error) {
	// The entry beyond the limit shows whether there is a next page.
	hostFilter := host.Filter{WorkflowID: filter.WorkflowID, Status: string(filter.Status), Asking: onlyAtCheckpoint, Limit: max(filter.Limit, 1) + 1}
	if filter.Status == AnyOpenStatus {
		hostFilter.Status = ""
		hostFilter.Open = true
	} else if filter.Status != "" && !slices.Contains(Statuses(), filter.Status) {
		return nil, "", enforcement.InvalidArgument.Refuse("%.40q is not a status. Use one of %v.", filter.Status, Statuses())
	}
	if r.caller.Role == auth.Agent {
		hostFilter.Owner = r.caller.ID
	}
	if filter.Cursor != "" {
		started, index, _ := strings.Cut(filter.Cursor, ".")
		hostFilter.After.Started, err = strconv.ParseInt(started, 10, 64)
		if err != nil || index == "" {
			return nil, "", refusals.ErrBadCursor
		}
		hostFilter.After.Index = index
	}
	page, err = r.source.Store.Host.Find(ctx, hostFilter)
	if len(page) == hostFilter.Limit {
		page = page[:len(page)-1]
		last := page[len(page)-1]
		next = fmt.Sprintf("%d.%s", last.Started, last.Index)
	}
	return page, next, err
}

// Sessions returns a page of the sessions that the caller may see, the latest started first, and the cursor of the next page.
func (r Reader) Sessions(ctx context.Context, filter Filter) (summaries []view.Summary, next string, err error) {
	page, next, err := r.findPage(ctx, filter, false)
	summaries = []view.Summary{}
	for _, entry := range page {
		// Loading a session fires its due timers, so it may no longer match the filter.
		summary, isVisible := r.summarize(ctx, entry.Index)
		if isVisible && filter.matchesStatus(summary) {
			summaries = append(summaries, summary)
		}
	}
	return summaries, next, err
}

// Recent returns up to limit sessions, the latest started first, and counts the rest. A limit of 0 means all.
// Unlike [Reader.Sessions], it lists all of the host's sessions first, so it is for the command line and not for a server.
func (r Reader) Recent(ctx context.Context, onlyOpen bool, limit int) (summaries []view.Summary, more int, err error) {
	indexes, err := r.source.Store.Host.List(ctx, host.Query{Open: onlyOpen})
	summaries = []view.Summary{}
	for i, index := range indexes {
		if limit > 0 && len(summaries) == limit {
			return summaries, len(indexes) - i, err
		}
		summary, isVisible := r.summarize(ctx, index)
		if isVisible && !(onlyOpen && summary.Ended) {
			summaries = append(summaries, summary)
		}
	}
	return summaries, 0, err
}

// OpenIndexes lists the open sessions whose workspace a function accepts, the latest started first. It loads none.
// They may include sessions that the caller may not see, which [Reader.Inspect] then refuses.
func (r Reader) OpenIndexes(ctx context.Context, acceptsWorkspace func(string) bool) ([]string, error) {
	return r.source.Store.Host.List(ctx, host.Query{Open: true, Workspace: acceptsWorkspace})
}

// OpenIn returns up to limit open sessions whose workspace lies in a folder of this machine or, for "", anywhere.
func (r Reader) OpenIn(ctx context.Context, folder string, limit int) ([]view.Summary, error) {
	indexes, err := r.OpenIndexes(ctx, func(dir string) bool { return folder == "" || fspath.Contains(folder, dir) })
	if err != nil {
		return nil, err
	}
	return r.firstOpen(ctx, indexes, limit, func(view.Summary) bool { return true }), nil
}

// OpenInRemote returns up to limit of the caller's open sessions in a folder of its own machine or, for "", anywhere.
func (r Reader) OpenInRemote(ctx context.Context, folder, userHome string, limit int) ([]view.Summary, error) {
	page, err := r.source.Store.Host.Find(ctx, host.Filter{Owner: r.caller.ID, Open: true, Limit: maxSearched})
	if err != nil {
		return nil, err
	}
	indexes := make([]string, len(page))
	for i, entry := range page {
		indexes[i] = entry.Index
	}
	return r.firstOpen(ctx, indexes, limit, func(summary view.Summary) bool {
		// Package filepath is no help, since the path may be from another operating system.
		rest, hasPrefix := strings.CutPrefix(homepath.Expand(summary.Workspace, userHome), folder)
		isWithin := hasPrefix && (rest == "" || rest[0] == '/' || rest[0] == '\\')
		return folder == "" || summary.Machine != "" && isWithin
	}), nil
}

// firstOpen summarizes sessions in order, until it has limit that are open, visible and accepted.
func (r Reader) firstOpen(ctx context.Context, indexes []string, limit int, accepts func(view.Summary) bool) []view.Summary {
	var open []view.Summary
	for _, index := range indexes {
		summary, isVisible := r.summarize(ctx, index)
		if isVisible && !summary.Ended && accepts(summary) {
			open = append(open, summary)
		}
		if len(open) == limit {
			break
		}
	}
	return open
}

// Inbox returns the open checkpoints of a page of the sessions that have any, and the cursor of the next page.
func (r Reader) Inbox(ctx context.Context, filter Filter) (open []view.OpenCheckpoint, next string, err error) {
	page, next, err := r.findPage(ctx, filter, true)
	open = []view.OpenCheckpoint{}
	for _, entry := range page {
		locked, err := r.source.Store.Lock(ctx, r.caller, entry.Index)
		if err != nil {
			continue // a damaged session shows as such in the list of sessions, and must not hide the others' checkpoints
		}
		open = append(open, view.OpenCheckpoints(hoststate.Session(locked), r.caller)...)
		locked.Release()
	}
	return open, next, err
}

// CountAtCheckpoint counts the sessions that have an open checkpoint, up to a limit. It loads none.
func (r Reader) CountAtCheckpoint(ctx context.Context, limit int) (int, error) {
	page, _, err := r.findPage(ctx, Filter{Limit: limit}, true)
	return len(page), err
}
