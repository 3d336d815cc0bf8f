package dbos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

const maxModels = 128

// models caches the compiled workflows whose bundles are known to be pinned.
type models struct {
	mu    sync.Mutex
	known map[[2]string]*workflows.Workflow // by digest and id
}

func (m *models) get(digest, id string) *workflows.Workflow {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known[[2]string{digest, id}]
}

func (m *models) put(workflow *workflows.Workflow) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil || len(m.known) >= maxModels {
		m.known = map[[2]string]*workflows.Workflow{}
	}
	m.known[[2]string{workflow.Digest, workflow.ID()}] = workflow
}

// pin stores a workflow's bundle under its digest, unless an intact copy is already there.
func (s *store) pin(ctx context.Context, workflow *workflows.Workflow) error {
	if s.models.get(workflow.Digest, workflow.ID()) != nil {
		return nil
	}
	_, err := s.readBundle(ctx, workflow.Digest)
	if host.IsDamage(err) {
		err = s.writeBundle(ctx, workflow.Bundle)
	}
	if err == nil {
		s.models.put(workflow)
	}
	return err
}

func (s *store) writeBundle(ctx context.Context, bundle workflows.Bundle) error {
	text, err := json.Marshal(bundle)
	if err != nil {
		return err
	}
	_, err = s.db.exec(ctx, `INSERT INTO lockstep.models VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET bundle = $2`, bundle.Digest(), text)
	return err
}

func (s *store) readBundle(ctx context.Context, digest string) (bundle workflows.Bundle, err error) {
	var text []byte
	if err := s.db.row(ctx, `SELECT bundle FROM lockstep.models WHERE digest = $1`, []any{digest}, &text); err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return bundle, err
	}
	if json.Unmarshal(text, &bundle) != nil || bundle.Digest() != digest {
		return bundle, host.Damage("its pinned model was changed or removed")
	}
	return bundle, nil
}

// workflow returns the workflow that a session was started on.
func (s *store) workflow(ctx context.Context, start trace.Start) (*workflows.Workflow, error) {
	if workflow := s.models.get(start.Digest, start.WorkflowID); workflow != nil {
		return workflow, nil
	}
	bundle, err := s.readBundle(ctx, start.Digest)
	if err != nil {
		return nil, err
	}
	workflow, err := workflows.Load(bundle, start.WorkflowID)
	if err != nil {
		return nil, fmt.Errorf("this Lockstep cannot run the pinned model: %w", err)
	}
	s.models.put(workflow)
	return workflow, nil
}
