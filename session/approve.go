package session

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Asking is a checkpoint as it is put to a person at a terminal.
type Asking struct {
	Checkpoint CheckpointView
	// Statement is what they sign, if they do.
	Statement approval.Statement
}

// Ask presents the checkpoint of that id or, for "", the one whose turn it is, for a person who means to pick the option.
func (s *Service) Ask(ctx context.Context, index, checkpointID, option string) (Asking, error) {
	return s.As(Caller{}).Ask(ctx, index, checkpointID, option)
}

// Ask is [Service.Ask], for a caller who may answer.
func (s Scoped) Ask(ctx context.Context, index, checkpointID, option string) (asking Asking, err error) {
	if err := s.caller.may(answers, "lockstep approve"); err != nil {
		return asking, err
	}
	err = s.inspect(ctx, index, func(t *turn) error {
		checkpoint, err := t.toPresent(checkpointID)
		if err == nil {
			err = checkpoint.Offers(option)
		} else if RefusalOf(err).Code == enforcement.NoCheckpoint.Name { // its advice is for an agent
			err = enforcement.NoCheckpoint.Refuse("Session %s asks nothing now. `lockstep status %[1]s` shows where it is.", index)
		}
		if err != nil {
			return err
		}
		if checkpoint.Presented == nil {
			if err := t.commit(checkpoint.Presentation()); err != nil {
				return err
			}
		}
		asking = Asking{Checkpoint: *t.buildView().Checkpoint, Statement: statementOf(t.c, t.c.Active(), option)}
		return nil
	})
	return asking, err
}

func statementOf(c *enforcement.Case, checkpoint *enforcement.Checkpoint, option string) approval.Statement {
	return approval.Statement{Session: c.Start.Session, Checkpoint: checkpoint.ElementID, Visit: int(checkpoint.Visit),
		Option: option, Head: checkpoint.Presented.Head.String()}
}

// Approve answers what [Service.Ask] presented. With no signature, the caller vouches that a person was at a terminal.
func (s *Service) Approve(ctx context.Context, asked approval.Statement, comment, signature string) (*AgentView, error) {
	return s.As(Caller{}).Approve(ctx, asked, comment, signature)
}

// Approve is [Service.Approve] over the network. An agent's token vouches for a terminal only where it vouches for
// the workspace too. An approver's token identifies its holder.
func (s Scoped) Approve(ctx context.Context, asked approval.Statement, comment, signature string) (*AgentView, error) {
	return s.operate(ctx, asked.Session, "approve", answers, func(t *turn) error {
		if err := s.caller.may(approves, t.op.tool); err != nil && signature == "" && !t.c.Start.Remote() {
			return err
		}
		if err := checkLength("comment", comment); err != nil {
			return err
		}
		checkpoint := t.c.Checkpoint(enforcement.Visit(asked.Visit))
		if checkpoint == nil || checkpoint.Presented == nil {
			return enforcement.HandleUsed.Refuse("The checkpoint %s was answered or withdrawn meanwhile. `lockstep status %s` shows where the session is.", asked.Checkpoint, asked.Session)
		}
		t.entry.ActivityID = checkpoint.ElementID
		answer := s.personsAnswer(AnswerRequest{Option: asked.Option, Comment: comment})
		var evidence engine.Attrs
		if signature != "" {
			var err error
			answer.Assurance = engine.Identified
			answer.Approver, evidence, err = t.identify(statementOf(t.c, checkpoint, asked.Option), checkpoint.Rules.Approver, signature)
			if err != nil {
				return err
			}
		}
		t.rows = append(t.rows, s.caller.actionRow("approve", checkpoint.ElementID+": "+asked.Option))
		return t.answer(checkpoint, answer, append(evidence, s.caller.attrs()...))
	})
}

// personsAnswer is an unsigned answer, from a terminal or from a token's holder.
func (s Scoped) personsAnswer(given AnswerRequest) enforcement.Answer {
	answer := s.answerOf(given)
	if s.caller.Role == "" {
		answer.Approver = userName()
	}
	return answer
}

// identify returns the approver who signed a statement, and what an auditor needs to check that again.
// Only, if it is not "", names the one approver who may.
func (t *turn) identify(statement approval.Statement, only, signature string) (string, engine.Attrs, error) {
	cfg, submitted, err := t.approversConfig()
	if err != nil {
		return "", nil, err
	}
	if cfg == nil || len(cfg.Approvers) == 0 {
		return "", nil, enforcement.AssuranceRequired.Refuse("The workspace lists no approvers. Add the public key under approvers in %s, and run `lockstep trust`.", config.Path)
	}
	approvers := cfg.Approvers
	if only != "" {
		approvers = map[string]string{only: approvers[only]}
	}
	name, err := approval.Verify(statement, signature, approvers)
	if errors.Is(err, approval.ErrBadSignature) {
		return "", nil, enforcement.AssuranceRequired.Refuse("The answer does not count: %v. Run the command again.", err)
	} else if err != nil {
		return "", nil, enforcement.AssuranceRequired.Refuse("This key may not answer %s. Sign with the key that %s lists for: %s.",
			statement.Checkpoint, config.Path, near.List(slices.Sorted(maps.Keys(approvers))))
	}
	return name, engine.Attrs{}.WithString("signature", signature).WithString("head", statement.Head).
		WithString("public_key", cfg.Approvers[name]).WithString("config", cfg.Digest).WithFlag("approvers_submitted", submitted), nil
}

// approversConfig is the config that says who may sign. For a remote session the server's own list outranks the
// submitted one, to which an agent's token could add any key. So on that token's word alone, the server calls no connector.
func (t *turn) approversConfig() (cfg *config.Config, submitted bool, err error) {
	cfg, err = t.config(t.c.Start.Workspace)
	if err != nil || !t.c.Start.Remote() {
		return cfg, false, err
	}
	theirs, err := t.sessionConfig()
	if cfg != nil && len(cfg.Approvers) > 0 {
		own := *cfg
		own.Digest = ""
		if theirs != nil {
			own.Digest = theirs.Digest // which verify compares with the base branch's
		}
		return &own, false, nil
	}
	if len(t.c.Workflow.Connectors) > 0 && !t.req.Caller.MayApprove() {
		return nil, false, enforcement.AssuranceRequired.Refuse("The server acts on this answer, so it does not take the list of approvers from an agent's token. " +
			"Answer with an approver's token, or have the operator list the key in the server's own workspace.")
	}
	return theirs, true, err
}
