package dbos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	transact "github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	// maxInFlight limits how many jobs from each queue one server runs at once.
	maxInFlight  = 256
	pollInterval = 100 * time.Millisecond

	firstDelay = 250 * time.Millisecond
	maxDelay   = 30 * time.Second
)

// executor runs jobs on this server, as DBOS hands them out.
type executor struct {
	*store
	worker host.Worker
	dbos   transact.Context
	id     string

	mu      sync.Mutex
	running map[string]*run // by workflow id
}

// run is one execution of a job's workflow.
type run struct {
	began time.Time
	abort context.CancelFunc
}

// Work implements [host.Host].
func (s *store) Work(worker host.Worker) {
	s.working.Do(func() {
		s.background.Go(func() {
			for s.ctx.Err() == nil {
				e := &executor{store: s, worker: worker, running: map[string]*run{}}
				if err := e.work(); err != nil && s.ctx.Err() == nil {
					s.log.Warn("commands and timers cannot be run yet", "cause", err)
					time.Sleep(heartbeatInterval)
				}
			}
		})
	})
}

// work runs jobs until the host is closed. It returns an error if it cannot start.
func (e *executor) work() (err error) {
	// Only Shutdown may end DBOS's context. Cancelling it in any other way cancels the workflows permanently.
	e.dbos, err = transact.NewContext(context.WithoutCancel(e.ctx), e.queueConfig(rand.Text(), true))
	if err != nil {
		return err
	}
	e.id = transact.GetExecutorID(e.dbos)
	shutDown := sync.OnceFunc(func() { _ = transact.Shutdown(e.dbos, closeTimeout) }) // Other servers take over the unfinished jobs.
	defer e.leave()
	defer shutDown()
	stop := context.AfterFunc(e.ctx, shutDown)
	defer stop()

	transact.RegisterWorkflow(e.dbos, e.workflow, transact.WithWorkflowName(workflowName))
	for _, queue := range []string{commandQueue, timerQueue} {
		_, err := transact.RegisterQueue(e.dbos, queue, transact.WithWorkerConcurrency(maxInFlight), transact.WithQueueBasePollingInterval(pollInterval))
		if err != nil {
			return err
		}
	}
	if err := e.heartbeat(); err != nil {
		return err
	}
	if err := transact.Launch(e.dbos); err != nil {
		return err
	}
	e.runWatchers()
	return nil
}

// workflow makes one attempt at a job, as a DBOS step. If the job is still pending afterwards, it is enqueued again
// for any server.
func (e *executor) workflow(ctx transact.Context, j job) (done bool, err error) {
	id, err := transact.GetWorkflowID(ctx)
	if err != nil {
		return false, err
	}
	owned, leave := e.registerRun(ctx, id)
	defer leave()
	done, err = transact.RunAsStep(ctx, func(context.Context) (bool, error) {
		err := e.attempt(owned, j)
		isExpected := errors.Is(err, errNotYet) || errors.Is(err, errNoAnswer) || errors.Is(err, host.ErrPostponed)
		if err != nil && owned.Err() == nil && !isExpected {
			e.log.Warn("a job failed, and will be tried again", "job", id, "cause", err)
		}
		return err == nil, ctx.Err() // After a shutdown, the step is not recorded.
	}, transact.WithStepName(j.Queue))
	if err != nil || done {
		return done, err
	}
	delay := min(firstDelay<<min(j.Tries, 10), maxDelay)
	j.Tries++
	_, err = transact.Enqueue[bool](ctx, j.Queue, workflowName, j, transact.WithEnqueueWorkflowID(j.newID()), transact.WithEnqueueDelay(delay))
	return false, err
}

// registerRun records that a workflow runs here. It aborts any earlier run of the same workflow, which was taken from
// this server and has now been returned to it.
func (e *executor) registerRun(ctx context.Context, id string) (owned context.Context, leave func()) {
	r := &run{began: time.Now()}
	owned, r.abort = context.WithCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	if earlier := e.running[id]; earlier != nil {
		earlier.abort()
	}
	e.running[id] = r
	return owned, func() {
		r.abort()
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.running[id] == r {
			delete(e.running, id)
		}
	}
}

// errNotYet means that another server must do the job, or that its timer is not yet due by this server's clock or has
// not fired yet.
var errNotYet = errors.New("the job is not due, or belongs to another server")

// attempt tries a job once. It returns nil if the job is no longer pending.
func (e *executor) attempt(ctx context.Context, j job) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("a fault in Lockstep: %v", panicked)
		}
	}()
	if pending, err := e.pending(ctx, j); !pending || err != nil {
		return err
	}
	if j.Queue == commandQueue {
		return e.worker.RunCommand(ctx, j.Session, engine.Key(j.Target))
	}
	if time.UnixMilli(j.Target + 1).After(e.now()) {
		return errNotYet
	}
	if err := e.worker.FireTimers(ctx, j.Session); err != nil {
		return err
	}
	// One Wake fires a limited number of timers, and no commit creates a job for the others that are due at the same instant.
	if pending, err := e.pending(ctx, j); !pending || err != nil {
		return err
	}
	return errNotYet
}

// pending reports whether the job is still in its session's backlog. It returns errNotYet if this server cannot do it.
func (e *executor) pending(ctx context.Context, j job) (bool, error) {
	locked, err := e.Lock(ctx, j.Session)
	if errors.Is(err, host.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer locked.Release()
	pending := j.isIn(locked.State().Backlog())
	if pending && !e.worker.Accepts(locked.State()) {
		return true, errNotYet
	}
	return pending, nil
}
