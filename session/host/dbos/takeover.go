package dbos

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
)

// DBOS does not reassign a dead server's workflows, so the servers watch each other.
const (
	heartbeatInterval = time.Second
	// lease is how long a server may miss its heartbeat before the others take over its jobs.
	lease = 8 * time.Second

	cleanupInterval   = 10 * time.Second
	finishedRetention = 10 * time.Minute
	cleanupBatchSize  = 1000
)

// runWatchers sends heartbeats, takes over dead servers' jobs and cleans up the queues, until the host is closed.
func (e *executor) runWatchers() {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	var orphanedSince map[string]time.Time
	watchers.Go(func() { every(e.ctx, heartbeatInterval, func() { orphanedSince = e.reconcile(orphanedSince) }) })
	watchers.Go(func() { every(e.ctx, cleanupInterval, func() { e.warn("tidying the queues", e.cleanUp()) }) })
	// After an outage every server looks dead. So a server removes others only after its own heartbeats have succeeded for a whole lease.
	heardSince := time.Now()
	lastHeard := time.Now()
	every(e.ctx, heartbeatInterval, func() {
		err := e.heartbeat()
		if err != nil || time.Since(lastHeard) > lease/2 {
			heardSince = time.Now()
		}
		lastHeard = time.Now()
		if time.Since(heardSince) > lease {
			_, err = e.db.exec(e.ctx, `DELETE FROM lockstep.servers WHERE seen < now() - $1::interval`, lease)
		}
		e.warn("the heartbeat", err)
	})
}

func (e *executor) warn(what string, err error) {
	if err != nil && e.ctx.Err() == nil && !errors.Is(err, errNoAnswer) {
		e.log.Warn(what+" failed", "cause", err)
	}
}

func (e *executor) heartbeat() error {
	_, err := e.db.exec(e.ctx, `INSERT INTO lockstep.servers VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET seen = now()`, e.id)
	return err
}

// leave removes this server from the list, so that the others take over its jobs at once.
func (e *executor) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_, _ = e.db.exec(ctx, `DELETE FROM lockstep.servers WHERE id = $1`, e.id) // If this fails, the lease expires.
}

func (e *executor) list(ctx context.Context, options ...transact.ListWorkflowsOption) ([]transact.WorkflowStatus, error) {
	options = append(options, transact.WithFilterLoadInput(false), transact.WithFilterLoadOutput(false))
	return transact.ListWorkflows(transact.From(e.dbos, ctx), options...)
}

// reconcile makes the jobs that run here match the jobs that DBOS has assigned to this server. It takes and returns
// the workflows that are assigned here but not running, each with the time when that was first seen. A connection that
// breaks during a dequeue causes those.
func (e *executor) reconcile(orphanedSince map[string]time.Time) map[string]time.Time {
	e.warn("taking over", e.takeOver())
	ctx, cancel := context.WithTimeout(e.ctx, queryTimeout)
	defer cancel()
	listedAt := time.Now()
	assigned, err := e.list(ctx, transact.WithFilterStatus(transact.WorkflowStatusPending), transact.WithFilterExecutorIDs(e.id))
	if err != nil {
		return nil
	}
	stillOrphaned := map[string]time.Time{}
	var dropped []transact.WorkflowStatus
	e.mu.Lock()
	for id, r := range e.running {
		if r.began.Before(listedAt) && !slices.ContainsFunc(assigned, func(w transact.WorkflowStatus) bool { return w.ID == id }) {
			r.abort() // This server was presumed dead, and another has the job.
		}
	}
	for _, w := range assigned {
		switch since, known := orphanedSince[w.ID]; {
		case e.running[w.ID] != nil:
		case !known:
			stillOrphaned[w.ID] = listedAt
		case listedAt.Sub(since) < lease:
			stillOrphaned[w.ID] = since
		default:
			dropped = append(dropped, w)
		}
	}
	e.mu.Unlock()
	e.warn("resuming abandoned jobs", e.resume(ctx, dropped))
	return stillOrphaned
}

// takeOver puts the workflows of dead servers back in their queues. Only one server does so at a time, so that a job
// is not taken from its new owner.
func (e *executor) takeOver() error {
	return e.db.transaction(e.ctx, func(ctx context.Context, tx pgx.Tx) error {
		var locked bool
		if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, takeoverLock).Scan(&locked); err != nil || !locked {
			return err
		}
		// List the jobs before the servers, because a server registers before it takes any job.
		pending, err := e.list(ctx, transact.WithFilterStatus(transact.WorkflowStatusPending))
		if err != nil || len(pending) == 0 {
			return err
		}
		var alive []string
		if err := tx.QueryRow(ctx, `SELECT array_agg(id) FROM lockstep.servers`).Scan(&alive); err != nil {
			return err
		}
		return e.resume(ctx, slices.DeleteFunc(pending, func(w transact.WorkflowStatus) bool { return slices.Contains(alive, w.ExecutorID) }))
	})
}

func (e *executor) resume(ctx context.Context, orphans []transact.WorkflowStatus) error {
	byQueue := map[string][]string{}
	for _, w := range orphans {
		byQueue[w.QueueName] = append(byQueue[w.QueueName], w.ID)
	}
	for queue, ids := range byQueue {
		if _, err := transact.ResumeWorkflows[bool](transact.From(e.dbos, ctx), ids, transact.WithResumeQueue(queue)); err != nil {
			return err
		}
		e.log.Info("took over jobs that no server was running", "queue", queue, "jobs", len(ids))
	}
	return nil
}

// cleanUp deletes finished workflows, since the record holds everything that they did. It first enqueues again any
// that DBOS gave up on.
func (e *executor) cleanUp() error {
	ctx, cancel := context.WithTimeout(e.ctx, cleanupInterval)
	defer cancel()
	if err := e.retryFailed(ctx); err != nil {
		return err
	}
	for {
		finished, err := e.list(ctx, transact.WithFilterStatus(transact.WorkflowStatusSuccess),
			transact.WithFilterCompletedBefore(time.Now().Add(-finishedRetention)), transact.WithFilterLimit(cleanupBatchSize))
		if err == nil {
			err = e.delete(ctx, finished)
		}
		if err != nil || len(finished) < cleanupBatchSize {
			return err
		}
	}
}

func (e *executor) retryFailed(ctx context.Context) error {
	failed, err := e.list(ctx, transact.WithFilterLimit(cleanupBatchSize),
		transact.WithFilterStatus(transact.WorkflowStatusError, transact.WorkflowStatusCancelled, transact.WorkflowStatusMaxRecoveryAttemptsExceeded))
	for _, w := range failed {
		j, unreadable := jobOf(w.ID)
		if unreadable != nil {
			continue
		}
		// The new id is derived from the old, so the job is enqueued once even if several servers find it.
		_, err := transact.Enqueue[bool](transact.From(e.dbos, ctx), j.Queue, workflowName, j, transact.WithEnqueueWorkflowID(w.ID+"+"))
		if err != nil {
			return err
		}
	}
	return errors.Join(err, e.delete(ctx, failed))
}

func (e *executor) delete(ctx context.Context, workflows []transact.WorkflowStatus) error {
	if len(workflows) == 0 {
		return nil
	}
	ids := make([]string, len(workflows))
	for i, w := range workflows {
		ids[i] = w.ID
	}
	return transact.DeleteWorkflows(transact.From(e.dbos, ctx), ids)
}
