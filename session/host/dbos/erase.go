package dbos

import (
	"context"
	"errors"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/lockstep/lockstep/session/host"
)

// Erase implements [host.Host]. It deletes the session's jobs, whether they are queued, running or finished.
func (s *store) Erase(ctx context.Context, index string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupInterval)
	defer cancel()
	queues := transact.From(s.queues, ctx)
	jobs, err := transact.ListWorkflows(queues, transact.WithFilterWorkflowIDPrefix(index+"/"),
		transact.WithFilterLoadInput(false), transact.WithFilterLoadOutput(false))
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	// Some of the jobs may be those of a new session that has taken the index.
	locked, err := s.Lock(ctx, index)
	if err == nil {
		locked.Release()
	}
	if !errors.Is(err, host.ErrNotFound) {
		return nil, err
	}
	ids := make([]string, len(jobs))
	for i, job := range jobs {
		ids[i] = job.ID
	}
	return nil, transact.DeleteWorkflows(queues, ids)
}
