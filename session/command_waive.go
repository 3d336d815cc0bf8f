package session

import (
	"context"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/verdict"
)

// WaiverRequest is what a person is about to waive.
type WaiverRequest struct {
	Findings []verdict.Status `json:"findings"`
	// Statement is what they sign, if they do.
	Statement approval.Statement `json:"statement"`
}

// PrepareWaiver finds the open findings of those ids or, with none given, all that a person can waive.
func (s Scoped) PrepareWaiver(ctx context.Context, index string, ids []string) (request WaiverRequest, err error) {
	err = s.Inspect(ctx, index, func(locked host.Locked) (err error) {
		request, err = findWaivable(hoststate.Session(locked), ids)
		return err
	})
	return request, err
}

func findWaivable(session *enforcement.Session, ids []string) (WaiverRequest, error) {
	index := session.Start.Session
	var request WaiverRequest
	var open, chosen []string
	for _, status := range session.Ledger.Summary().Open() {
		open = append(open, status.ID)
		isNamed := slices.Contains(ids, status.ID)
		if isNamed && status.Level != verdict.Ask {
			return request, enforcement.NotAvailable.Refuse("The finding %s blocks, so it has to be fixed. To let a person decide on %s, set it to ask under findings in %s.",
				status.ID, status.Code, config.Path)
		}
		if isNamed || len(ids) == 0 && status.Level == verdict.Ask {
			request.Findings = append(request.Findings, status)
			chosen = append(chosen, status.ID)
		}
	}
	for _, id := range ids {
		if !slices.Contains(open, id) {
			return request, enforcement.RefuseUnknown("open finding", id, open, "`lockstep status "+index+"` lists them.")
		}
	}
	if len(chosen) == 0 {
		return request, enforcement.NotAvailable.Refuse("Session %s has no open finding that can be waived. `lockstep status %[1]s` shows its verdict.", index)
	}
	request.Statement = approval.Waiver(index, chosen, session.Ledger.Head)
	return request, nil
}

// Waive accepts the findings of a statement from [Scoped.PrepareWaiver], in a session that may have ended.
// With no signature, the caller vouches that a person was at a terminal, as for [Scoped.Approve].
func (s Scoped) Waive(ctx context.Context, statement approval.Statement, reason, signature string) (*view.View, error) {
	return s.command(ctx, statement.Session, verdict.WaiveAction, auth.Answer, func(c *call) error {
		if err := c.requirePerson(signature); err != nil {
			return err
		}
		if strings.TrimSpace(reason) == "" {
			return enforcement.InvalidArgument.Refuse("A waiver needs a reason, for whoever reads the record. Pass --reason.")
		}
		if err := checkLength("reason", reason); err != nil {
			return err
		}
		ids := statement.Waived()
		current, err := findWaivable(c.session, ids)
		if err != nil {
			return err
		}
		if current.Statement != statement {
			return enforcement.HandleUsed.Refuse("The change was examined again meanwhile. Look at `lockstep status %s`, and run the command again.", statement.Session)
		}
		person, err := c.identify(statement, "", signature)
		if err != nil {
			return err
		}
		attrs := person.proof.WithStrings("findings", ids).WithString("reason", reason).
			WithString("assurance", string(person.assurance)).WithString("approver", person.name)
		c.addActionRow(verdict.WaiveAction, "Waived "+suggest.List(ids)+": "+reason, attrs...)
		return nil
	})
}
