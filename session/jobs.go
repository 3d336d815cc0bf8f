package session

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	progressEvery = 2 * time.Second
	// mostUncollected bounds the replies that are kept for agents that never came back.
	mostUncollected = 256
)

// job runs an activity's checks with no lock held, and then makes the call again
// with their results. It outlives the call that started it, and keeps the reply for the next.
type job struct {
	session, handle string
	activity        engine.Key
	tree            string
	began           time.Time
	cancel          context.CancelFunc
	withdrawn       func(context.Context) bool
	step            atomic.Pointer[string] // what it is doing
	// settled is set under the session's lock. To whoever holds that next, the job's call is made, and done is about to close.
	settled atomic.Bool
	done    chan struct{}
	reply   Reply // set before done is closed

	mu      sync.Mutex
	req     Request // of the latest call that joined
	op      operation
	waiting int

	// A [Workbench]'s job has these in place of a request and a reply, and holds sending in place of the session's lock.
	send    atomic.Pointer[Send]
	sending sync.Mutex
	relayed Relayed
}

func (j *job) join(req Request, op operation) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.req = req
	j.op = op
	j.waiting++
}

func (j *job) leave() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiting--
}

// latest gives the last call that joined, and whether any still waits for the reply.
func (j *job) latest() (Request, operation, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.req, j.op, j.waiting > 0
}

func (j *job) over() bool {
	select {
	case <-j.done:
		return true
	default:
		return j.settled.Load()
	}
}

// wait reports whether the job finished before the context did.
func (j *job) wait(ctx context.Context, progress func(string)) bool {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for {
		select {
		case <-j.done:
			return true
		case <-ctx.Done():
			return false
		case <-ticker.C:
			if step := j.step.Load(); progress != nil && step != nil {
				progress(*step)
			}
		}
	}
}

// jobs are those of this process: running, or over with a reply that no call has fetched.
type jobs struct {
	mu  sync.Mutex
	all []*job
}

func (js *jobs) add(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if len(js.all) >= mostUncollected {
		js.all = slices.DeleteFunc(js.all, (*job).over)
	}
	js.all = append(js.all, j)
}

func (js *jobs) forget(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.all = slices.DeleteFunc(js.all, func(other *job) bool { return other == j })
}

// of lists the jobs of a session and a handle. For either, "" is any.
func (js *jobs) of(session, handle string) []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(js.all), func(j *job) bool {
		return session != "" && j.session != session || handle != "" && j.handle != handle
	})
}

// collect takes away the jobs that are over. The caller holds the session's lock.
func (js *jobs) collect(session, handle string) (over []*job) {
	for _, j := range js.of(session, handle) {
		if j.over() {
			<-j.done
			js.forget(j)
			over = append(over, j)
		}
	}
	return over
}

func (js *jobs) running(session string) []*job {
	return slices.DeleteFunc(js.of(session, ""), (*job).over)
}

func (js *jobs) cancel(session string) {
	for _, j := range js.of(session, "") {
		j.cancel()
	}
}

// stop returns once the jobs' processes are gone.
func (js *jobs) stop(session string) {
	js.cancel(session)
	for _, j := range js.of(session, "") {
		<-j.done
	}
}
