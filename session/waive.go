package session

import (
	"context"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Waiving is what a person is about to waive.
type Waiving struct {
	Findings []verdict.Status `json:"findings"`
	// Statement is what they sign, if they do.
	Statement approval.Statement `json:"statement"`
}

// PrepareWaiver finds the open findings of those ids or, with none given, all that a person can waive.
func (s Scoped) PrepareWaiver(ctx context.Context, index string, ids []string) (waiving Waiving, err error) {
	err = s.inspect(ctx, index, func(t *turn) (err error) {
		waiving, err = waivable(t.c, ids)
		return err
	})
	return waiving, err
}

func waivable(c *enforcement.Case, ids []string) (Waiving, error) {
	index := c.Start.Session
	var waiving Waiving
	var known, chosen []string
	for _, status := range c.Ledger.Summary().Open() {
		known = append(known, status.ID)
		switch {
		case len(ids) > 0 && !slices.Contains(ids, status.ID):
		case status.Level == verdict.Ask:
			waiving.Findings = append(waiving.Findings, status)
			chosen = append(chosen, status.ID)
		case len(ids) > 0:
			return waiving, enforcement.NotAvailable.Refuse("The finding %s blocks, so it has to be fixed. To let a person decide on %s, set it to ask under findings in %s.",
				status.ID, status.Code, config.Path)
		}
	}
	for _, id := range ids {
		if !slices.Contains(known, id) {
			return waiving, enforcement.Unknown("open finding", id, known, "`lockstep status "+index+"` lists them.")
		}
	}
	if len(chosen) == 0 {
		return waiving, enforcement.NotAvailable.Refuse("Session %s has no open finding that can be waived. `lockstep status %[1]s` shows its verdict.", index)
	}
	waiving.Statement = approval.Waiver(index, chosen, c.Ledger.Head)
	return waiving, nil
}

// Waive accepts the findings of a statement from [Scoped.PrepareWaiver], in a session that may have ended.
// With no signature, the caller vouches that a person was at a terminal, as for [Scoped.Approve].
func (s Scoped) Waive(ctx context.Context, statement approval.Statement, reason, signature string) (*AgentView, error) {
	return s.command(ctx, statement.Session, verdict.WaiveAction, answers, func(t *turn) error {
		if err := s.caller.may(approves, t.op.tool); err != nil && signature == "" && !t.c.Start.Remote() {
			return err
		}
		if strings.TrimSpace(reason) == "" {
			return enforcement.InvalidArgument.Refuse("A waiver needs a reason, for whoever reads the record. Pass --reason.")
		}
		if err := checkLength("reason", reason); err != nil {
			return err
		}
		ids := statement.Waived()
		waiving, err := waivable(t.c, ids)
		if err != nil {
			return err
		}
		if waiving.Statement != statement {
			return enforcement.HandleUsed.Refuse("The change was examined again meanwhile. Look at `lockstep status %s`, and run the command again.", statement.Session)
		}
		answer := s.personsAnswer(AnswerRequest{})
		var signed engine.Attrs
		if signature != "" {
			answer.Assurance = engine.Identified
			answer.Approver, signed, err = t.identify(statement, "", signature)
			if err != nil {
				return err
			}
		}
		row := s.caller.actionRow(verdict.WaiveAction, "Waived "+near.List(ids)+": "+reason)
		row.Attrs = append(row.Attrs, signed...).WithStrings("findings", ids).WithString("reason", reason).
			WithString("assurance", string(answer.Assurance)).WithString("approver", answer.Approver)
		t.rows = append(t.rows, row)
		return nil
	})
}

// PrepareWaiver is [Scoped.PrepareWaiver], for the home's owner.
func (s *Service) PrepareWaiver(ctx context.Context, index string, ids []string) (Waiving, error) {
	return s.As(Caller{}).PrepareWaiver(ctx, index, ids)
}

// Waive is [Scoped.Waive], for the home's owner.
func (s *Service) Waive(ctx context.Context, statement approval.Statement, reason, signature string) (*AgentView, error) {
	return s.As(Caller{}).Waive(ctx, statement, reason, signature)
}
