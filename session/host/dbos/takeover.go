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

// DBOS gives a dead server's workflows to nobody, so the servers watch each other.
const (
	beatEvery = time.Second
	// lease is how long a server may be silent before its jobs go to the others.
	lease = 8 * time.Second

	tidyEvery    = 10 * time.Second
	keptFinished = 10 * time.Minute
	tidiedAtOnce = 1000
)

// keepWatch returns when the host is closed.
func (e *executor) keepWatch() {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	var unseen map[string]time.Time
	watchers.Go(func() { every(e.ctx, beatEvery, func() { unseen = e.review(unseen) }) })
	watchers.Go(func() { every(e.ctx, tidyEvery, func() { e.warn("tidying the queues", e.tidy()) }) })
	// After an outage all look dead, so only a server that has itself been heard for a whole lease may judge the others.
	heardSince := time.Now()
	lastHeard := time.Now()
	every(e.ctx, beatEvery, func() {
		err := e.beat()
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

func (e *executor) beat() error {
	_, err := e.db.exec(e.ctx, `INSERT INTO lockstep.servers VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET seen = now()`, e.id)
	return err
}

// leave lets the others take over at once.
func (e *executor) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_, _ = e.db.exec(ctx, `DELETE FROM lockstep.servers WHERE id = $1`, e.id) // or else the lease runs out
}

func (e *executor) list(ctx context.Context, options ...transact.ListWorkflowsOption) ([]transact.WorkflowStatus, error) {
	options = append(options, transact.WithFilterLoadInput(false), transact.WithFilterLoadOutput(false))
	return transact.ListWorkflows(transact.From(e.dbos, ctx), options...)
}

// review sets right who runs what. It takes and returns the workflows that are in this server's name and
// do not run here, each with when that was first seen: a connection that breaks during a dequeue leaves such.
func (e *executor) review(unseen map[string]time.Time) map[string]time.Time {
	e.warn("taking over", e.takeOver())
	ctx, cancel := context.WithTimeout(e.ctx, patience)
	defer cancel()
	asked := time.Now()
	own, err := e.list(ctx, transact.WithFilterStatus(transact.WorkflowStatusPending), transact.WithFilterExecutorIDs(e.id))
	if err != nil {
		return nil
	}
	stillUnseen := map[string]time.Time{}
	var dropped []transact.WorkflowStatus
	e.mu.Lock()
	for id, r := range e.running {
		if r.began.Before(asked) && !slices.ContainsFunc(own, func(w transact.WorkflowStatus) bool { return w.ID == id }) {
			r.abort() // this server was thought dead, and another has the job
		}
	}
	for _, w := range own {
		switch since, known := unseen[w.ID]; {
		case e.running[w.ID] != nil:
		case !known:
			stillUnseen[w.ID] = asked
		case asked.Sub(since) < lease:
			stillUnseen[w.ID] = since
		default:
			dropped = append(dropped, w)
		}
	}
	e.mu.Unlock()
	e.warn("taking up dropped jobs", e.resume(ctx, dropped))
	return stillUnseen
}

// takeOver puts the workflows of servers that are gone back in their queues. One server does so at a time, lest a job be taken from its new owner.
func (e *executor) takeOver() error {
	return e.db.transaction(e.ctx, func(ctx context.Context, tx pgx.Tx) error {
		var locked bool
		if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, takeoverLock).Scan(&locked); err != nil || !locked {
			return err
		}
		// In this order, since a server is listed before it takes any job.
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

// tidy deletes finished workflows, since the record has all that they did. One that DBOS gave up on is first enqueued anew.
func (e *executor) tidy() error {
	ctx, cancel := context.WithTimeout(e.ctx, tidyEvery)
	defer cancel()
	if err := e.retryFailed(ctx); err != nil {
		return err
	}
	for {
		finished, err := e.list(ctx, transact.WithFilterStatus(transact.WorkflowStatusSuccess),
			transact.WithFilterCompletedBefore(time.Now().Add(-keptFinished)), transact.WithFilterLimit(tidiedAtOnce))
		if err == nil {
			err = e.delete(ctx, finished)
		}
		if err != nil || len(finished) < tidiedAtOnce {
			return err
		}
	}
}

func (e *executor) retryFailed(ctx context.Context) error {
	failed, err := e.list(ctx, transact.WithFilterLimit(tidiedAtOnce),
		transact.WithFilterStatus(transact.WorkflowStatusError, transact.WorkflowStatusCancelled, transact.WorkflowStatusMaxRecoveryAttemptsExceeded))
	for _, w := range failed {
		j, unreadable := jobOf(w.ID)
		if unreadable != nil {
			continue
		}
		// Its id follows from the old one's, so servers that find it at once enqueue it once.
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
