// Package discovery finds the workflows that a session can start, and describes them to an agent.
//
// Start at [Catalog] for finding, and at [New] for the reply of the tool discover, which never exceeds 4 KB.
//
// This package is not part of the promised API.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/publish"
	"github.com/lockstep/lockstep/session/workflowtrust"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Catalog finds workflows among the published versions and in folders. It is safe for concurrent use, and must not be copied.
type Catalog struct {
	Published *publish.Store
	// Folders are searched first, then the workspace's folder of workflows, then HomeFolder, and then the bundled library.
	Folders    []string
	HomeFolder string

	files catalog.Catalog
}

// searchPath returns the folders to search for a workspace, which may be "".
func (c *Catalog) searchPath(workspace string) []string {
	folders := slices.Clone(c.Folders)
	if workspace != "" {
		folders = append(folders, filepath.Join(workspace, ".lockstep", "workflows"))
	}
	return append(folders, c.HomeFolder)
}

// List returns the active published versions, and then the workflows in files. The workspace may be "".
func (c *Catalog) List(ctx context.Context, workspace string) (catalog.Listing, error) {
	return c.Published.Overlay(ctx, c.files.List(c.searchPath(workspace)...))
}

// Find returns the workflow of an id. The notice, if any, tells the agent of a broken file that may have been meant instead.
func (c *Catalog) Find(ctx context.Context, workspace, id string) (entry catalog.Entry, notice string, err error) {
	if id == "" {
		return entry, "", enforcement.InvalidArgument.Refuse("workflow_id is missing. Pass one of those that discover lists.")
	}
	listing, err := c.List(ctx, workspace)
	if err != nil {
		return entry, "", err
	}
	entry, found := listing.Find(id)
	broken := slices.IndexFunc(listing.Broken, func(b catalog.Broken) bool { return b.ID == id })
	switch {
	case found && broken >= 0:
		return entry, fmt.Sprintf("This runs %s, because %s is broken. Tell the person.", entry.Source, listing.Broken[broken].Source), nil
	case found:
		return entry, "", nil
	case broken >= 0:
		return entry, "", refuseBroken(listing.Broken[broken])
	}
	var ids []string
	for _, other := range listing.Entries {
		ids = append(ids, clip.Text(other.ID(), 100))
	}
	return entry, "", enforcement.RefuseUnknown("workflow", id, ids, "Search for it with discover's query.")
}

func refuseBroken(broken catalog.Broken) error {
	code := enforcement.NotAvailable
	problems, _ := errors.AsType[workflows.Problems](broken.Err)
	if slices.ContainsFunc(problems, func(p engine.Problem) bool { return p.Code == enforcement.LimitExceeded.Name }) {
		code = enforcement.LimitExceeded
	}
	return code.Refuse("The workflow %s cannot run. %v Ask the person to fix it; `lockstep validate %s` lists every problem.", broken.ID, broken.Err, broken.Source)
}

// CheckSource warns if the file that an open session was started from has changed since. A published version never does.
func (c *Catalog) CheckSource(session *enforcement.Session) []trace.Warning {
	start := session.Start
	if session.Ended() || publish.IsSource(start.Source) {
		return nil
	}
	return session.CheckSource(c.files.Digest(start.Source, c.searchPath(start.Workspace)...))
}

// ReadSource reads again the files that a session was started from.
func (c *Catalog) ReadSource(ctx context.Context, start trace.Start) (workflows.Bundle, error) {
	if publish.IsSource(start.Source) {
		return c.Published.Bundle(ctx, start.Digest)
	}
	return catalog.Read(start.Source, c.searchPath(start.Workspace)...)
}

// RequireTrusted refuses a workflow that uses connectors, unless a person has trusted what it takes from the workspace.
func (c *Catalog) RequireTrusted(home, workspace string, entry catalog.Entry) error {
	return workflowtrust.Require(home, workspace, entry, c.searchPath(workspace))
}
