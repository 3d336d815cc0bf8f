package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/session/workflowtrust"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Signed is a statement with an approver's signature. The zero value stands for a command that nobody signed.
type Signed struct {
	Statement approval.Statement
	Signature string
}

// Accept makes the edits in the workspace count as the person's, and returns the paths that were out of scope.
// It is for an admin or, in a remote session, for the token that submits the edits in any case.
func (s Scoped) Accept(ctx context.Context, index string, signed Signed) (accepted []string, err error) {
	_, err = s.commandOnOpen(ctx, index, "accept", auth.Run, func(c *call) error {
		if !c.session.Start.Remote() {
			if err := s.Caller().Require(auth.Administer, c.op.tool); err != nil {
				return err
			}
		}
		if !c.session.Workflow.NeedsEvidence() {
			return enforcement.NotAvailable.Refuse("%s has no edit scopes, so there is nothing to accept.", c.session.Workflow.ID())
		}
		if signed.Signature != "" && signed.Statement != approval.Acceptance(index, signed.Statement.Head) {
			return enforcement.InvalidArgument.Refuse("The signature is for something other than accepting the edits of session %s.", index)
		}
		person, err := c.identify(signed.Statement, "", signed.Signature)
		if err != nil {
			return err
		}
		request := evidence.RequestFor(c.session)
		request.Freeze = true // git's rules as they are now are the person's too, so a file that they have since ignored stays out
		inspection, err := c.inspect(request)
		if inspection == nil {
			return err
		}
		var detail string
		accepted, detail, err = c.editsToAccept(inspection)
		if err != nil {
			return err
		}
		attrs := slices.Concat(enforcement.BaselineAttrs(inspection.FrozenTree, inspection.FrozenRules), enforcement.BaseAttrs(inspection.Base, inspection.Commit))
		attrs = attrs.WithStrings("paths", accepted)
		if signed.Signature != "" {
			attrs = attrs.WithString("approver", person.name)
		}
		if c.session.Start.Remote() {
			attrs = append(attrs, c.collector.Provenance(inspection)...)
		}
		c.addActionRow("accept", detail, attrs...)
		return nil
	})
	return accepted, err
}

// Rewind puts back the files that a session has edited. If the session is open, its record says so.
func (s Scoped) Rewind(ctx context.Context, index string, request evidence.RewindRequest) (evidence.Rewound, error) {
	if err := s.Caller().Require(auth.Administer, "lockstep rewind"); err != nil {
		return evidence.Rewound{}, err
	}
	export, err := s.exportWithLocalFiles(ctx, index)
	if err != nil {
		return evidence.Rewound{}, err
	}
	rewound, err := s.service.machine.Rewind(ctx, export, request, workspaceOf(export))
	if err != nil || !rewound.IsOpen || len(rewound.Paths) == 0 {
		return rewound, err
	}
	_, err = s.command(ctx, index, "rewind", auth.Administer, func(c *call) error {
		c.addActionRow("rewind", "Put back "+suggest.List(rewound.Paths))
		return nil
	})
	return rewound, err
}

// editsToAccept returns the edited paths that no open activity's scope allows, and a sentence on them for the record.
func (c *call) editsToAccept(inspection *evidence.Inspection) (paths []string, detail string, err error) {
	if inspection.DiffError != nil {
		return nil, "The edits could not be listed.", nil //nolint:nilerr // accepting them is the way out of this error
	}
	paths = inspection.Changed
	if c.state.Waits().Count(engine.WaitActivity) > 0 {
		paths, err = c.session.OutOfScope(paths, inspection.Config)
		if err != nil {
			return nil, "", err
		}
	}
	if len(paths) == 0 {
		return paths, "No edit was out of scope.", nil
	}
	return paths, "Accepted the edits to: " + suggest.List(paths), nil
}

// TrustConfig records that a person trusts a workspace's config as they were shown it. Nil trusts it to have none.
func (s *Service) TrustConfig(ctx context.Context, folder string, shown *config.Config) error {
	folder, err := workspaces.RealFolder(folder)
	if err != nil {
		return fmt.Errorf("the workspace %w", err)
	}
	before, loadErr := workspace.Load(s.options.Home, folder)
	if err := workspace.Trust(s.options.Home, folder, shown); err != nil {
		return err
	}
	wasTrusted := loadErr == nil && (before == nil) == (shown == nil)
	if !wasTrusted {
		s.recordInOpenSessions(ctx, func(other string) bool { return other == folder }, "trust", trustDetail(shown))
	}
	return nil
}

// InspectWorkflows reads a project's own workflows, for a person to see and then to trust.
func (s *Service) InspectWorkflows(folder string) workflowtrust.Project {
	return workflowtrust.Inspect(folder, append(slices.Clone(s.catalog.Folders), s.catalog.HomeFolder)...)
}

// NoteTrust records in a remote session that a person has trusted the config which comes with the call.
func (s Scoped) NoteTrust(ctx context.Context, index string) (*view.View, error) {
	return s.commandOnOpen(ctx, index, "trust", auth.Run, func(c *call) error {
		if !c.session.Start.Remote() || s.from == nil || s.from.Workspace == nil {
			return enforcement.NotAvailable.Refuse("The workspace of session %s is not on this machine.", index)
		}
		cfg, err := s.from.Workspace.Config()
		if err != nil {
			return err
		}
		inspection := &evidence.Inspection{Snapshot: s.from.Workspace, Source: &s.from.Submission, Config: cfg}
		c.addActionRow("trust", trustDetail(cfg), c.collector.Provenance(inspection)...)
		return nil
	})
}

func trustDetail(cfg *config.Config) string {
	if cfg == nil {
		return "Trusted the workspace to have no config."
	}
	return "Trusted the config " + cfg.Digest
}

// recordInOpenSessions records a command that belongs to no one session in each that it could affect. A nil inWorkspace matches all.
func (s *Service) recordInOpenSessions(ctx context.Context, inWorkspace func(string) bool, action, detail string) {
	owner := s.AsOwner()
	open, _ := owner.OpenIndexes(ctx, inWorkspace)
	for _, index := range open {
		// A damaged session cannot take the row, and must not block the command.
		_, _ = owner.commandOnOpen(ctx, index, action, auth.Administer, func(c *call) error {
			c.addActionRow(action, detail)
			return nil
		})
	}
}
