package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/view"
)

// Latest returns the session that was started last in a project, or with no workspace. Folders are the workspaces that
// count as that project; with none, every session counts. For a caller with a token it looks among the token's own
// sessions or, if there are none, takes the latest that the token may see.
func (r Reader) Latest(ctx context.Context, folders []string) (string, error) {
	indexes, err := r.ownIndexes(ctx)
	if err != nil {
		return "", err
	}
	if len(indexes) == 0 {
		return r.latestOfOthers(ctx)
	}
	var elsewhere view.Summary
	for _, index := range indexes {
		summary, _ := r.summarize(ctx, index)
		// A token's session that is not on the caller's machine is in the server's own workspace. The workspace of a
		// damaged session is not known, and passing it over could yield an older session than the one that is meant.
		hasNoProject := summary.Workspace == "" || !r.caller.IsOwner() && summary.Machine == ""
		if len(folders) == 0 || hasNoProject || slices.Contains(folders, summary.Workspace) {
			return index, nil
		}
		if elsewhere.Session == "" {
			elsewhere = summary
		}
	}
	return "", enforcement.NotFound.Refuse("No session has run in this project, %s. The latest elsewhere is %s, in %s: name it by that index, or run the command there.",
		folders[0], elsewhere.Session, elsewhere.Workspace)
}

// ownIndexes lists all sessions for the home's owner, and a token's own for any other caller, the latest started first.
func (r Reader) ownIndexes(ctx context.Context) ([]string, error) {
	if r.caller.IsOwner() {
		return r.source.Store.Host.List(ctx, host.Query{})
	}
	page, err := r.source.Store.Host.Find(ctx, host.Filter{Owner: r.caller.ID, Limit: maxSearched})
	indexes := make([]string, len(page))
	for i, entry := range page {
		indexes[i] = entry.Index
	}
	return indexes, err
}

func (r Reader) latestOfOthers(ctx context.Context) (string, error) {
	if r.caller.IsOwner() {
		return "", fmt.Errorf("there is no session yet %s; an agent starts one with start_session", r.source.Location)
	}
	page, _, err := r.findPage(ctx, Filter{Limit: 1}, false)
	if err != nil {
		return "", err
	}
	if len(page) == 0 {
		return "", enforcement.NotFound.Refuse("This token sees no session yet. An agent starts one with start_session.")
	}
	return page[0].Index, nil
}
