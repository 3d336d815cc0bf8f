package session

import (
	"context"

	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/view"
)

// Discover returns a *[discovery.Result]: how to use the server, its workflows, and the workspace's open sessions.
// With a search text, it lists only the workflows that match.
func (s *Service) Discover(ctx context.Context, req Request, workspace, search string) Reply {
	return s.withoutSession(ctx, req, "discover", func(c *call) (any, error) {
		folder, err := s.resolveWorkspace(req, workspace)
		if err != nil {
			return nil, err
		}
		listing, err := s.catalog.List(c.ctx, folder)
		if err != nil {
			return nil, err
		}
		// With no workspace to go by, all open sessions are listed, since any may be the one that the agent has lost.
		reader := s.queries.As(req.Caller)
		listOpen := reader.OpenIn
		if req.Submission != nil {
			folder = req.Submission.Folder
			listOpen = func(ctx context.Context, folder string, limit int) ([]view.Summary, error) {
				return reader.OpenInRemote(ctx, folder, req.remoteHome(), limit)
			}
		}
		sessions, err := listOpen(c.ctx, folder, discovery.MaxListed)
		if err != nil {
			return nil, err
		}
		return discovery.New(folder, listing, sessions, search), nil
	})
}

// GetWorkflow returns a *[discovery.Overview] of the workflow that a session started with or, with no session, of one in the catalog.
func (s *Service) GetWorkflow(ctx context.Context, req Request, workflowID, workspace string) Reply {
	if req.Session != "" {
		return s.handle(ctx, req, operation{tool: "get_workflow",
			validate: func(c *call) { c.validateWorkflow(workflowID) },
			result:   func(c *call) any { return discovery.OverviewOf(c.session.Workflow, c.session.Start.HidesBundled) },
		})
	}
	return s.withoutSession(ctx, req, "get_workflow", func(c *call) (any, error) {
		folder, err := s.resolveWorkspace(req, workspace)
		if err != nil {
			return nil, err
		}
		entry, _, err := s.catalog.Find(c.ctx, folder, workflowID)
		if err != nil {
			return nil, err
		}
		return discovery.OverviewOf(entry.Workflow, entry.HidesBundled()), nil
	})
}
