package session

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Usage is all that an agent needs to be told.
const Usage = `Lockstep takes you through a workflow one activity at a time, and keeps a record that a person audits.
1. Call start_session with a workflow_id from discover and its inputs in variables. To resume a session, call get_activity.
2. Do the activity that the reply shows, and nothing beyond it. Then call next_activity with its activity_handle, its outputs and, if it lists steps, a step_manifest. The server picks the route, runs the checks and examines the change itself, and refuses edits outside the scope: an empty allow is read-only, and get_activity spells out sets such as @tests. An activity that lists errors can be ended with one when you are stuck.
3. A checkpoint is the person's to answer, never yours: call present_checkpoint, and follow the reply.
Each reply's "next" says what to call. A refusal changes nothing: fix what it names and call again. If the workflow is wrong or hopeless, call end_session.`

// mostListed bounds the sessions and the problems that discover shows.
const mostListed = 10

// maxMenuTextBytes bounds a description in the list of prompts, which a client shows as a menu.
const maxMenuTextBytes = 200

// Discovery is the result of [Service.Discover]. It stays under 4 KB, and counts what it leaves out.
type Discovery struct {
	Usage         string           `json:"usage"`
	Workspace     string           `json:"workspace,omitempty"`
	Workflows     []ListedWorkflow `json:"workflows"`
	MoreWorkflows int              `json:"more_workflows,omitempty"`
	// MoreIDs names some of the workflows that are left out.
	MoreIDs      []string  `json:"more_workflow_ids,omitempty"`
	Sessions     []Summary `json:"sessions"`
	MoreSessions int       `json:"more_sessions,omitempty"`
	Problems     []string  `json:"problems,omitempty"`
	MoreProblems int       `json:"more_problems,omitempty"`
	Next         string    `json:"next"`
}

// Overview is a workflow without its steps. In a list it has no rules or activities either.
type Overview struct {
	ID          string         `json:"id"`
	Title       string         `json:"title"`
	Version     string         `json:"version"`
	Description string         `json:"description"`
	Rules       []string       `json:"rules,omitzero"`
	Inputs      []VariableView `json:"inputs,omitzero"`
	Activities  []Item         `json:"activities,omitzero"`
	warned
}

func glance(workflow *workflows.Workflow) Overview {
	overview := Overview{ID: workflow.ID(), Title: workflow.Title, Version: workflow.Version, Description: workflow.Description}
	for _, input := range workflow.Inputs {
		view := variableView(input)
		view.Required = input.Required && input.Default == nil
		overview.Inputs = append(overview.Inputs, view)
	}
	return overview
}

func overviewOf(workflow *workflows.Workflow) *Overview {
	overview := glance(workflow)
	overview.Rules = append([]string{}, workflow.Rules...)
	overview.Inputs = append([]VariableView{}, overview.Inputs...)
	overview.Activities = make([]Item, len(workflow.Activities))
	for i, activity := range workflow.Activities {
		overview.Activities[i] = Item{ActivityID: activity.ID, Name: activity.Name, Checkpoint: activity.Checkpoint != nil}
	}
	return &overview
}

// Catalog lists the workflows that a call in that workspace would find. The workspace may be "".
func (s *Service) Catalog(ctx context.Context, req Request, workspace string) (catalog.Listing, error) {
	folder, err := s.workspaceFor(req, workspace)
	if err != nil {
		return catalog.Listing{}, err
	}
	return s.listing(ctx, folder)
}

// Overviews lists the workflows of the default workspace.
func (s *Service) Overviews(ctx context.Context) []Overview {
	listing, _ := s.Catalog(ctx, Request{}, "") // discover says what is wrong
	return glances(listing)
}

func glances(listing catalog.Listing) []Overview {
	overviews := []Overview{}
	for _, entry := range listing.Entries {
		overview := glance(entry.Workflow)
		overview.Description = enforcement.Clip(overview.Description, maxMenuTextBytes)
		for i, input := range overview.Inputs {
			overview.Inputs[i].Description = enforcement.Clip(input.Description, maxMenuTextBytes)
		}
		overviews = append(overviews, overview)
	}
	return overviews
}

// listing has the active published versions first, and then the files.
func (s *Service) listing(ctx context.Context, workspace string) (catalog.Listing, error) {
	return s.withPublished(ctx, s.catalog.List(s.catalogFolders(workspace)...))
}

func (s *Service) catalogFolders(workspace string) []string {
	folders := slices.Clone(s.options.Workflows)
	if workspace != "" {
		folders = append(folders, filepath.Join(workspace, ".lockstep", "workflows"))
	}
	return append(folders, s.home.Path("workflows"))
}

// find returns a workflow. The notice tells of a broken file that may have been meant instead.
func (s *Service) find(ctx context.Context, workspace, id string) (entry catalog.Entry, notice string, err error) {
	if id == "" {
		return entry, "", enforcement.InvalidArgument.Refuse("workflow_id is missing. Pass one of those that discover lists.")
	}
	listing, err := s.listing(ctx, workspace)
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
		return entry, "", brokenRefusal(listing.Broken[broken])
	}
	var ids []string
	for _, entry := range listing.Entries {
		ids = append(ids, enforcement.Clip(entry.ID(), 100))
	}
	return entry, "", enforcement.Unknown("workflow", id, ids, "Search for it with discover's query.")
}

func brokenRefusal(broken catalog.Broken) error {
	code := enforcement.NotAvailable
	if problems, ok := broken.Err.(workflows.Problems); ok && //nolint:errorlint // the catalog does not wrap it
		slices.ContainsFunc(problems, func(p engine.Problem) bool { return p.Code == enforcement.LimitExceeded.Name }) {
		code = enforcement.LimitExceeded
	}
	return code.Refuse("The workflow %s cannot run. %v Ask the person to mend it; `lockstep validate %s` lists every problem.", broken.ID, broken.Err, broken.Source)
}

// Discover gives a *[Discovery]: how to use the server, its workflows, and the workspace's open sessions.
// With a query, it lists only the workflows that match.
func (s *Service) Discover(ctx context.Context, req Request, workspace, query string) (reply Reply) {
	t := s.newTurn(ctx, req, operation{tool: "discover"})
	defer t.survive(&reply)
	folder, err := s.workspaceFor(req, workspace)
	if err != nil {
		return t.logged(nil, err)
	}
	listing, err := s.listing(t.ctx, folder)
	if err != nil {
		return t.logged(nil, err)
	}
	found := &Discovery{Usage: Usage, Workspace: folder, Next: "Call start_session with the workflow that fits the task."}
	if req.From != nil {
		found.Workspace = req.From.Folder
	}
	found.Workspace = clipJSON(found.Workspace, maxProblemBytes)
	sessions, err := s.openSessions(t.ctx, req, folder)
	if err != nil {
		return t.logged(nil, err)
	}
	if len(sessions) > 0 {
		found.Next = "If an open session is yours, resume it with get_activity. Otherwise call start_session."
	}
	entries := listing.Entries
	query = enforcement.Clip(strings.TrimSpace(query), maxQueryBytes)
	if query != "" {
		entries = search(entries, query)
	}
	if len(entries) == 0 {
		found.Next = "No workflow matches the query. Call discover with other words, or with no query."
	}
	var problems []string
	for _, broken := range listing.Broken {
		problems = append(problems, fmt.Sprintf("%s cannot run: %v", broken.Source, broken.Err))
	}
	found.fill(entries, sessions, problems)
	return t.logged(found, nil)
}

// openSessions gives the first of the open sessions that a caller may see in a workspace.
// With no workspace to go by, any open session may be the one that the agent has lost.
func (s *Service) openSessions(ctx context.Context, req Request, folder string) ([]Summary, error) {
	var open []string
	var err error
	if req.From != nil {
		open, err = s.openElsewhere(ctx, req.Caller, req.From.Folder)
	} else {
		open, err = s.host.List(ctx, host.Query{Open: true, Workspace: func(dir string) bool { return folder == "" || place.Holds(folder, dir) }})
	}
	sessions := []Summary{}
	for _, index := range open {
		summary, visible := s.summarise(ctx, req.Caller, index)
		if !visible || summary.ended {
			continue
		}
		summary.Workspace = ""
		summary.Machine = ""
		summary.Calls = 0
		sessions = append(sessions, summary)
		if len(sessions) == mostListed {
			break
		}
	}
	return sessions, err
}

// GetWorkflow gives an *[Overview] of a session's pinned workflow or, with no session, of the catalog's.
func (s *Service) GetWorkflow(ctx context.Context, req Request, workflowID, workspace string) (reply Reply) {
	op := operation{
		tool:     "get_workflow",
		validate: func(t *turn) { t.checkWorkflow(workflowID) },
		reply:    func(t *turn) any { return overviewOf(t.c.Workflow) },
	}
	if req.Session != "" {
		return s.call(ctx, req, op)
	}
	t := s.newTurn(ctx, req, op)
	defer t.survive(&reply)
	folder, err := s.workspaceFor(req, workspace)
	if err != nil {
		return t.logged(nil, err)
	}
	entry, _, err := s.find(t.ctx, folder, workflowID)
	if err != nil {
		return t.logged(nil, err)
	}
	return t.logged(overviewOf(entry.Workflow), nil)
}

// checkWorkflow is layer 3's look at the workflow as a whole.
func (t *turn) checkWorkflow(claimed string) {
	t.warn(t.c.CheckWorkflow(claimed)...)
	if !t.c.Ended() && !strings.HasPrefix(t.c.Start.Source, publishedSource) { // a published version never changes
		t.warn(t.c.CheckSource(t.catalog.Digest(t.c.Start.Source, t.catalogFolders(t.c.Start.Workspace)...))...)
	}
}
