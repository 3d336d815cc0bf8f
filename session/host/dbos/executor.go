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
	// mostAtOnce bounds the jobs of each queue that one server runs.
	mostAtOnce = 256
	pollEvery  = 100 * time.Millisecond

	firstDelay   = 250 * time.Millisecond
	longestDelay = 30 * time.Second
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
					time.Sleep(beatEvery)
				}
			}
		})
	})
}

// work returns when the host is closed, or if it cannot begin.
func (e *executor) work() (err error) {
	// Only Shutdown may end DBOS's context: any other end cancels the workflows for good.
	e.dbos, err = transact.NewContext(context.WithoutCancel(e.ctx), e.queueConfig(rand.Text(), true))
	if err != nil {
		return err
	}
	e.id = transact.GetExecutorID(e.dbos)
	shutDown := sync.OnceFunc(func() { _ = transact.Shutdown(e.dbos, closePatience) }) // what it gives up on is taken over
	defer e.leave()
	defer shutDown()
	defer context.AfterFunc(e.ctx, shutDown)()

	transact.RegisterWorkflow(e.dbos, e.workflow, transact.WithWorkflowName(workflowName))
	for _, queue := range []string{commandQueue, timerQueue} {
		_, err := transact.RegisterQueue(e.dbos, queue, transact.WithWorkerConcurrency(mostAtOnce), transact.WithQueueBasePollingInterval(pollEvery))
		if err != nil {
			return err
		}
	}
	if err := e.beat(); err != nil {
		return err
	}
	if err := transact.Launch(e.dbos); err != nil {
		return err
	}
	e.keepWatch()
	return nil
}

// workflow makes one attempt at a job, in a step. If the job is still owed, it goes back in its queue, for any server.
func (e *executor) workflow(ctx transact.Context, j job) (done bool, err error) {
	id, err := transact.GetWorkflowID(ctx)
	if err != nil {
		return false, err
	}
	owned, leave := e.enter(ctx, id)
	defer leave()
	done, err = transact.RunAsStep(ctx, func(context.Context) (bool, error) {
		err := e.attempt(owned, j)
		if err != nil && owned.Err() == nil && !errors.Is(err, errNotYet) && !errors.Is(err, errNoAnswer) {
			e.log.Warn("a job failed, and will be tried again", "job", id, "cause", err)
		}
		return err == nil, ctx.Err() // a shutdown leaves the step unrecorded
	}, transact.WithStepName(j.Queue))
	if err != nil || done {
		return done, err
	}
	delay := min(firstDelay<<min(j.Tries, 10), longestDelay)
	j.Tries++
	_, err = transact.Enqueue[bool](ctx, j.Queue, workflowName, j, transact.WithEnqueueWorkflowID(j.newID()), transact.WithEnqueueDelay(delay))
	return false, err
}

// enter notes a run, and aborts any earlier one of that workflow, which has been taken from this server and given back.
func (e *executor) enter(ctx context.Context, id string) (owned context.Context, leave func()) {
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

// errNotYet is a job that is another server's to do, or a timer that is not due by this server's clock or has yet to fire.
var errNotYet = errors.New("not here, or not yet")

// attempt returns nil once the job is no longer owed.
func (e *executor) attempt(ctx context.Context, j job) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault in Lockstep: %v", fault)
		}
	}()
	if owed, err := e.owed(ctx, j); !owed || err != nil {
		return err
	}
	if j.Queue == commandQueue {
		return e.worker.CarryOut(ctx, j.Session, engine.Key(j.Target))
	}
	if time.UnixMilli(j.Target + 1).After(e.now()) {
		return errNotYet
	}
	if err := e.worker.Wake(ctx, j.Session); err != nil {
		return err
	}
	// One wake fires only so many timers, and no commit makes a job for the rest of those that are due at the same instant.
	if owed, err := e.owed(ctx, j); !owed || err != nil {
		return err
	}
	return errNotYet
}

func (e *executor) owed(ctx context.Context, j job) (bool, error) {
	locked, err := e.Lock(ctx, j.Session)
	if errors.Is(err, host.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer locked.Release()
	owed := j.owedBy(locked.State().Backlog())
	if owed && !e.worker.Accepts(locked.State()) {
		return true, errNotYet
	}
	return owed, nil
}
