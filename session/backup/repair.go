package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Repair rebuilds a damaged session from the verified part of its record. It returns nil for one that is not damaged.
func (s Storage) Repair(ctx context.Context, index string) (*host.Repaired, error) {
	repaired, err := s.Store.Host.Repair(ctx, index, repairer{ctx: ctx, readSource: s.ReadSource})
	if reason, isRefused := errors.AsType[host.RepairRefused](err); isRefused {
		return nil, enforcement.SealMismatch.Refuse("%v", reason)
	}
	if damage, isBeyondRepair := errors.AsType[host.Damage](err); isBeyondRepair {
		return nil, enforcement.SealMismatch.Refuse("Session %s cannot be repaired: %v. Its trace tokens still resolve; start a new session.", index, damage)
	}
	if err != nil {
		return nil, s.Store.Explain(ctx, auth.Caller{}, index, err)
	}
	return repaired, nil
}

// repairer implements [host.Repairer].
type repairer struct {
	ctx        context.Context
	readSource func(context.Context, trace.Start) (workflows.Bundle, error)
}

func (r repairer) Source(start trace.Start) (workflows.Bundle, error) {
	return r.readSource(r.ctx, start.Under(homepath.Dir()))
}

func (repairer) Row(repaired host.Repaired) engine.Row {
	detail := fmt.Sprintf("Found that %s. Kept %d rows.", repaired.Damage, repaired.RowsKept)
	row := auth.Caller{}.ActionRow("repair", redact.Redactor{}.WithHomes(homepath.Spellings()...).Text(detail))
	counts := engine.Attrs{}.WithInt("rows_kept", repaired.RowsKept).WithFlag("rows_lost", repaired.RowsLost)
	row.Attrs = slices.Concat(counts, row.Attrs)
	return row
}
