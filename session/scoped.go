package session

import (
	"context"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/publish"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/feel"
)

// maxTextBytes limits a goal, a reason or a comment.
const maxTextBytes = 64 << 10

// Scoped is the service as far as one caller may use it, from the command line, the gateway or the console.
// It has the reads of its Reader, and the commands in the files command_*.go.
type Scoped struct {
	query.Reader
	service *Service
	// from is set for a caller on a developer's machine.
	from *remoterunner.Submission
}

// As returns the service for a caller.
func (s *Service) As(caller auth.Caller) Scoped {
	return Scoped{Reader: s.queries.As(caller), service: s}
}

// AsOwner returns the service for the home's owner, who may do everything.
func (s *Service) AsOwner() Scoped { return s.As(auth.Caller{}) }

// WithSubmission returns the service for the same caller on a developer's machine.
// A command may then do nothing but leave a request for evidence in the submission's Need.
func (s Scoped) WithSubmission(from *remoterunner.Submission) Scoped {
	s.from = from
	return s
}

// Published returns the store of published workflows.
func (s Scoped) Published() *publish.Store { return s.service.catalog.Published }

// Catalog lists the workflows that a session which names no workspace can start.
func (s Scoped) Catalog(ctx context.Context) (catalog.Listing, error) {
	return s.service.catalog.List(ctx, s.defaultWorkspace())
}

// Workflow returns the workflow that a session which names no workspace would get.
func (s Scoped) Workflow(ctx context.Context, id string) (catalog.Entry, error) {
	entry, _, err := s.service.catalog.Find(ctx, s.defaultWorkspace(), id)
	return entry, err
}

func (s Scoped) defaultWorkspace() string {
	folder, _ := s.service.resolveWorkspace(Request{Caller: s.Caller(), Submission: s.from}, "") // only a workspace that is named can be refused
	return folder
}

// Diff returns the files that a session changed or, for an activity's id, that each visit of that activity did.
func (s Scoped) Diff(ctx context.Context, index, activityID string) ([]source.File, error) {
	export, err := s.exportWithLocalFiles(ctx, index)
	if err != nil {
		return nil, err
	}
	return s.service.machine.Diff(ctx, export, activityID, workspaceOf(export))
}

func workspaceOf(export *trace.Export) string {
	return homepath.Expand(export.Started().Workspace, homepath.Dir())
}

// exportWithLocalFiles returns a session's export, or a refusal if its files are on another machine.
func (s Scoped) exportWithLocalFiles(ctx context.Context, index string) (*trace.Export, error) {
	export, err := s.Export(ctx, index)
	if err != nil {
		return nil, err
	}
	if start := export.Started(); start.Remote() {
		return nil, evidence.RefuseDiffElsewhere(start)
	}
	return export, nil
}

// command takes a person's command down the call path, with do as its gate. The call goes into the agent's next trace token.
func (s Scoped) command(ctx context.Context, index, action string, permission auth.Permission, do func(*call) error) (*view.View, error) {
	op := operation{tool: "lockstep " + action, permission: permission, terminates: action == "cancel", waitsForChecks: true}
	if !s.Caller().IsOwner() && s.from == nil {
		op.tool = "gateway " + action
	}
	op.gate = func(c *call) error {
		c.view.ForPerson = true
		return do(c)
	}
	reply := s.service.handle(ctx, Request{Caller: s.Caller(), Session: index, Submission: s.from}, op)
	if reply.Need != nil {
		s.from.Need = reply.Need
	}
	return reply.view()
}

// commandOnOpen is command for a session that must not have ended.
func (s Scoped) commandOnOpen(ctx context.Context, index, action string, permission auth.Permission, do func(*call) error) (*view.View, error) {
	return s.command(ctx, index, action, permission, func(c *call) error {
		if err := c.session.RequireOpen(); err != nil {
			return err
		}
		return do(c)
	})
}

// addActionRow records that the caller ran a person's command, with more attributes if there are any.
func (c *call) addActionRow(action, detail string, attrs ...feel.Entry) {
	row := c.req.Caller.ActionRow(action, detail)
	row.Attrs = append(row.Attrs, attrs...)
	c.rows = append(c.rows, row)
}

func checkLength(name, text string) error {
	if len(text) > maxTextBytes {
		return enforcement.LimitExceeded.Refuse("%s has %d bytes, and the limit is %d. Shorten it.", name, len(text), maxTextBytes)
	}
	return nil
}
