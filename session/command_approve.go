package session

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Answer answers a checkpoint as a person, whether or not the agent has presented it.
func (s Scoped) Answer(ctx context.Context, index string, given Answering) (*view.View, error) {
	return s.commandOnOpen(ctx, index, "approve", auth.Approve, func(c *call) error {
		if err := checkLength("comment", given.Comment); err != nil {
			return err
		}
		caller := s.Caller()
		checkpoint, err := c.session.CheckpointToAnswer(given.CheckpointID, enforcement.Visit(given.Visit))
		if err == nil && given.Visit == 0 && !caller.IsOwner() { // The Go API has no visits, and its calls are not delivered late.
			err = checkpoint.CheckAskedOnce(c.locked.Rows(1))
		}
		if err != nil {
			return err
		}
		c.entry.ActivityID = checkpoint.ElementID
		c.addActionRow("approve", checkpoint.ElementID+": "+given.OptionID)
		answer := enforcement.Answer{Option: given.OptionID, Comment: given.Comment, Assurance: caller.Assurance(), Approver: caller.Label()}
		return c.addAnswer(checkpoint, answer, caller.Attrs())
	})
}

// ApprovalRequest is a checkpoint as it is put to a person at a terminal.
type ApprovalRequest struct {
	Checkpoint view.Checkpoint
	// Statement is what they sign, if they do.
	Statement approval.Statement
}

// Ask presents the checkpoint of that id or, for "", the next one to be asked, to a person who means to pick the option.
func (s Scoped) Ask(ctx context.Context, index, checkpointID, option string) (request ApprovalRequest, err error) {
	if err := s.Caller().Require(auth.Answer, "lockstep approve"); err != nil {
		return request, err
	}
	err = s.Inspect(ctx, index, func(locked host.Locked) error {
		session := hoststate.Session(locked)
		checkpoint, err := checkpointToPresent(session, checkpointID)
		if err != nil && refusals.From(err).Code == enforcement.NoCheckpoint.Name { // its advice is for an agent
			return enforcement.NoCheckpoint.Refuse("Session %s asks nothing now. `lockstep status %[1]s` shows where it is.", index)
		}
		if err != nil {
			return err
		}
		if err := checkpoint.CheckOption(option); err != nil {
			return err
		}
		if checkpoint.Presented == nil {
			if err := s.service.store.CommitRow(locked, checkpoint.PresentationRow()); err != nil {
				return err
			}
		}
		request = ApprovalRequest{Checkpoint: *s.ViewOf(session).Checkpoint, Statement: statementOf(session, session.ActiveCheckpoint(), option)}
		return nil
	})
	return request, err
}

func statementOf(session *enforcement.Session, checkpoint *enforcement.Checkpoint, option string) approval.Statement {
	return approval.Statement{
		Session:    session.Start.Session,
		Checkpoint: checkpoint.ElementID,
		Visit:      int(checkpoint.Visit),
		Option:     option,
		Head:       checkpoint.Presented.Head.String(),
	}
}

// Approve answers what [Scoped.Ask] presented. With no signature, the caller vouches that a person was at a terminal.
func (s Scoped) Approve(ctx context.Context, statement approval.Statement, comment, signature string) (*view.View, error) {
	return s.commandOnOpen(ctx, statement.Session, "approve", auth.Answer, func(c *call) error {
		if err := c.requirePerson(signature); err != nil {
			return err
		}
		if err := checkLength("comment", comment); err != nil {
			return err
		}
		checkpoint := c.session.Checkpoint(enforcement.Visit(statement.Visit))
		if checkpoint == nil || checkpoint.Presented == nil {
			return enforcement.HandleUsed.Refuse("The checkpoint %s was answered or withdrawn meanwhile. `lockstep status %s` shows where the session is.", statement.Checkpoint, statement.Session)
		}
		c.entry.ActivityID = checkpoint.ElementID
		person, err := c.identify(statementOf(c.session, checkpoint, statement.Option), checkpoint.Rules.Approver, signature)
		if err != nil {
			return err
		}
		c.addActionRow("approve", checkpoint.ElementID+": "+statement.Option)
		answer := enforcement.Answer{Option: statement.Option, Comment: comment, Assurance: person.assurance, Approver: person.name}
		return c.addAnswer(checkpoint, answer, append(person.proof, s.Caller().Attrs()...))
	})
}

// requirePerson refuses an unsigned answer from an agent's token. Such a token may vouch
// for a terminal only in a remote session, where it vouches for the workspace too.
func (c *call) requirePerson(signature string) error {
	if signature != "" || c.session.Start.Remote() {
		return nil
	}
	return c.req.Caller.Require(auth.Approve, c.op.tool)
}

// identity is who gave an answer, and how sure that is.
type identity struct {
	name      string
	assurance engine.Assurance
	// proof is what an auditor needs to verify a signature again.
	proof engine.Attrs
}

// identify returns the approver who signed a statement or, with no signature, the caller.
// OnlyApprover, unless it is "", names the one approver who may sign.
func (c *call) identify(statement approval.Statement, onlyApprover, signature string) (identity, error) {
	if signature == "" {
		return identity{name: c.req.Caller.UserName(), assurance: c.req.Caller.Assurance()}, nil
	}
	cfg, isSubmitted, err := c.approversConfig()
	if err != nil {
		return identity{}, err
	}
	if cfg == nil || len(cfg.Approvers) == 0 {
		return identity{}, enforcement.AssuranceRequired.Refuse("The workspace lists no approvers. Add the public key under approvers in %s, and run `lockstep trust`.", config.Path)
	}
	approvers := cfg.Approvers
	if onlyApprover != "" {
		approvers = map[string]string{onlyApprover: approvers[onlyApprover]}
	}
	name, err := approval.Verify(statement, signature, approvers)
	if errors.Is(err, approval.ErrBadSignature) {
		return identity{}, enforcement.AssuranceRequired.Refuse("The answer does not count: %v. Run the command again.", err)
	}
	if err != nil {
		return identity{}, enforcement.AssuranceRequired.Refuse("This key may not answer %s. Sign with the key that %s lists for: %s.",
			statement.Checkpoint, config.Path, suggest.List(slices.Sorted(maps.Keys(approvers))))
	}
	proof := engine.Attrs{}.WithString("signature", signature).WithString("head", statement.Head).
		WithString("public_key", cfg.Approvers[name]).WithString("config", cfg.Digest).WithFlag("approvers_submitted", isSubmitted)
	return identity{name: name, assurance: engine.Identified, proof: proof}, nil
}

// approversConfig returns the config that says who may sign, and whether a remote runner submitted it.
// The server's own list comes first, since an agent's token could add any key to a submitted one.
// For the same reason, a submitted list is not enough where the answer could make the server run a connector.
func (c *call) approversConfig() (cfg *config.Config, isSubmitted bool, err error) {
	serverConfig, err := c.service.machine.Config(c.session.Start.Workspace)
	if err != nil || !c.session.Start.Remote() {
		return serverConfig, false, err
	}
	submitted, submittedErr := c.sessionConfig()
	if serverConfig != nil && len(serverConfig.Approvers) > 0 {
		combined := *serverConfig
		combined.Digest = ""
		if submitted != nil {
			combined.Digest = submitted.Digest // `lockstep verify` compares it with the base branch's
		}
		return &combined, false, nil
	}
	if len(c.session.Workflow.Connectors) > 0 && !c.req.Caller.MayApprove() {
		return nil, false, enforcement.AssuranceRequired.Refuse("The server acts on this answer, so it does not take the list of approvers from an agent's token. " +
			"Answer with an approver's token, or have the operator list the key in the server's own workspace.")
	}
	return submitted, true, submittedErr
}
