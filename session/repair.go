package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Repaired is the outcome of a repair.
type Repaired = host.Repaired

// Repair rebuilds a damaged session from the verified part of its record. It returns nil for a sound one.
func (s *Service) Repair(ctx context.Context, index string) (*Repaired, error) {
	repaired, err := s.host.Repair(ctx, index, repairer{ctx, s})
	if reason, refused := errors.AsType[host.RepairRefused](err); refused {
		return nil, enforcement.SealMismatch.Refuse("%v", reason)
	}
	if damage, hopeless := errors.AsType[host.Damage](err); hopeless {
		return nil, enforcement.SealMismatch.Refuse("Session %s cannot be repaired: %v. Its trace tokens still resolve; start a new session.", index, damage)
	} else if err != nil {
		return nil, s.hostRefusal(ctx, Caller{}, index, err)
	}
	return repaired, nil
}

type repairer struct {
	ctx     context.Context
	service *Service
}

func (r repairer) Source(start trace.Start) (workflows.Bundle, error) {
	if strings.HasPrefix(start.Source, publishedSource) {
		return r.service.publishedBundle(r.ctx, start.Digest)
	}
	return catalog.Read(start.Source, r.service.catalogFolders(start.Workspace)...)
}

func (repairer) Row(repaired Repaired) engine.Row {
	return actionRow("repair", fmt.Sprintf("Found that %s. Kept %d rows.", repaired.Damage, repaired.RowsKept),
		engine.Attrs{}.WithInt("rows_kept", repaired.RowsKept).WithFlag("rows_lost", repaired.RowsLost))
}
