package session

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
)

const (
	// maxRequests bounds the rounds of one call. It needs more than three only where the files or the session change meanwhile.
	maxRequests = 8
	// mostRemembered bounds the keys and the runs that are kept for retries that never come.
	mostRemembered = 256
)

// Send makes an agent's call on the team's server. A server that cannot be reached gives a refusal.
type Send func(ctx context.Context, from Submission) Relayed

// Settle forwards a call that names a workspace, or assumes one. Calls that have the same non-empty
// identity count as one for as long as the server has answered none of them.
func (w *Workbench) Settle(ctx context.Context, req Request, asked, parent, identity string, send Send) Relayed {
	folder, err := w.local.workspaceFor(req, asked)
	if err != nil {
		return Relayed{Refusal: RefusalOf(err)}
	}
	if inherited := w.folderOf(parent); asked == "" && inherited != "" {
		folder = inherited
	}
	from := w.NewSubmission()
	from.Folder = folder
	return w.once(ctx, from, identity, send)
}

// Forward forwards a call on a session. The identity is as for [Workbench.Settle].
func (w *Workbench) Forward(ctx context.Context, req Request, identity string, send Send) Relayed {
	return w.once(ctx, w.submission(req.Session), identity, send)
}

func (w *Workbench) submission(index string) Submission {
	from := w.NewSubmission()
	if index != "" {
		for _, j := range w.local.jobs.running(index) {
			from.Running = append(from.Running, j.handle)
		}
	}
	return from
}

func (w *Workbench) once(ctx context.Context, from Submission, identity string, send Send) Relayed {
	if identity != "" {
		w.mu.Lock()
		from.Key, from.Again = w.unanswered[identity]
		if !from.Again {
			from.Key = rand.Text()
		}
		delete(w.unanswered, identity)
		w.mu.Unlock()
	}
	reply := w.exchange(ctx, &from, send, true)
	if identity != "" && reply.inDoubt() {
		remember(&w.mu, w.unanswered, identity, from.Key)
	}
	return reply
}

func remember[T any](mu *sync.Mutex, kept map[string]T, key string, value T) {
	mu.Lock()
	defer mu.Unlock()
	if len(kept) >= mostRemembered {
		clear(kept)
	}
	kept[key] = value
}

// inDoubt tells that the server may or may not have taken the call.
func (r Relayed) inDoubt() bool {
	return r.Refusal != nil && (r.Refusal.Code == enforcement.Unavailable.Name || r.Refusal.Code == enforcement.StorageFailed.Name)
}

// exchange sends a call, and fulfils the server's requests until it answers. Without runs, it stops at a request for checks.
func (w *Workbench) exchange(ctx context.Context, from *Submission, send Send, runs bool) Relayed {
	for range maxRequests {
		reply := send(ctx, *from)
		if reply.Need == nil || reply.Need.Run != nil && !runs {
			w.follow(reply.Where, from.Folder)
			if from.Folder != "" && from.Seen != nil && reply.Refusal != nil && !reply.inDoubt() {
				w.forget(from.Seen.Session) // a start that was refused after its workspace was hashed
			}
			return reply
		}
		w.fulfil(ctx, w.inline(*reply.Need), *reply.Need, from)
	}
	return Relayed{Refusal: errMoved}
}

// Resume forwards get_activity, with what came of the checks that ended unheard. With wait, it first waits for those that run.
func (w *Workbench) Resume(ctx context.Context, req Request, wait bool, send func(wait bool) Send) Relayed {
	if req.Session == "" {
		return w.Forward(ctx, req, "", send(wait))
	}
	if running := w.local.jobs.running(req.Session); wait && len(running) > 0 {
		patience, stop := context.WithTimeout(ctx, w.local.options.Patience)
		running[0].wait(patience, req.Progress)
		stop()
		wait = false
	}
	for _, j := range w.local.jobs.of(req.Session, "") {
		j.sending.Lock() // so that no completion lands between this look at the jobs and the view
		defer j.sending.Unlock()
	}
	from := w.submission(req.Session)
	over := w.local.jobs.collect(req.Session, "")
	return w.catchUp(ctx, from, over, send(wait && len(over)+len(from.Running) == 0))
}

// catchUp sends a call with what came of the jobs, and keeps them if the agent does not get to hear.
func (w *Workbench) catchUp(ctx context.Context, from Submission, over []*job, send Send) Relayed {
	for _, j := range over {
		unheard := j.relayed
		unheard.Text = ""
		unheard.Structured = nil
		unheard.Activity = j.activity
		from.Unheard = append(from.Unheard, unheard)
	}
	reply := w.exchange(ctx, &from, send, true)
	if reply.Refusal != nil || ctx.Err() != nil {
		for _, j := range over {
			w.local.jobs.add(j)
		}
	}
	return reply
}

// Complete forwards next_activity, and runs the checks that the server asks for. They outlive the call, as a server's own do.
// One that is failing ends its activity with an error, and so waits for no check.
func (w *Workbench) Complete(ctx context.Context, req Request, handle string, failing bool, send Send) Relayed {
	if handle == "" || req.Session == "" || failing {
		return w.once(ctx, w.NewSubmission(), "", send)
	}
	var failed *job
	for _, j := range w.local.jobs.of(req.Session, handle) {
		if !j.over() {
			j.follow(send)
			return w.await(ctx, req, j, send)
		}
		<-j.done
		w.local.jobs.forget(j)
		if j.relayed.Refusal == nil {
			return w.catchUp(ctx, w.NewSubmission(), []*job{j}, send)
		} else if j.relayed.Refusal.Code == enforcement.CheckFailed.Name {
			failed = j
		}
	}
	from := w.NewSubmission()
	w.mu.Lock()
	from.Finished = w.undelivered[handle]
	w.mu.Unlock()
	reply := w.exchange(ctx, &from, send, false)
	if !reply.inDoubt() {
		w.mu.Lock()
		delete(w.undelivered, handle)
		w.mu.Unlock()
	}
	switch {
	case reply.Need == nil:
		return reply
	case from.Seen == nil:
		return Relayed{Refusal: errMoved}
	case failed != nil && failed.tree == from.Seen.Tree: // it failed in the background, and the agent has yet to hear
		return failed.relayed
	}
	from.Finished = nil
	return w.await(ctx, req, w.start(ctx, handle, *reply.Need, from, send), send)
}

// follow joins a call to the job, which then submits its checks with that call's arguments.
func (j *job) follow(send Send) {
	j.send.Store(&send)
	j.join(Request{}, operation{})
}

func (w *Workbench) start(ctx context.Context, handle string, request evidence.Request, from Submission, send Send) *job {
	w.mu.Lock()
	defer w.mu.Unlock()
	if running := w.local.jobs.of(request.Session, handle); len(running) > 0 {
		running[0].follow(send) // the same call was made twice at once
		return running[0]
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	j := &job{session: request.Session, handle: handle, activity: request.Run.Activity, tree: from.Seen.Tree, cancel: cancel, done: make(chan struct{})}
	j.follow(send)
	j.withdrawn = func(ctx context.Context) bool {
		open, err := w.team.IsOpen(ctx, j.session, j.activity)
		return err == nil && !open
	}
	w.local.jobs.add(j)
	go func() {
		defer close(j.done)
		defer cancel()
		var fault Reply
		defer func() {
			if fault.Refusal != nil {
				j.relayed = Relayed{Refusal: fault.Refusal}
			}
		}()
		defer w.local.newTurn(ctx, Request{Session: j.session}, operation{tool: "next_activity"}).survive(&fault)
		j.relayed = w.runAndSubmit(ctx, j, request, from)
	}()
	return j
}

func (w *Workbench) runAndSubmit(ctx context.Context, j *job, request evidence.Request, from Submission) Relayed {
	for range maxRequests {
		w.fulfil(ctx, j, request, &from)
		if ctx.Err() != nil {
			return Relayed{Refusal: errStopped}
		}
		reply := w.submitResults(context.WithoutCancel(ctx), j, from)
		if reply.Need == nil {
			return reply
		}
		request = *reply.Need
	}
	return Relayed{Refusal: errChangedMeanwhile}
}

// submitResults makes the job's call with the arguments of the latest to have joined it.
func (w *Workbench) submitResults(ctx context.Context, j *job, from Submission) Relayed {
	j.sending.Lock()
	defer j.sending.Unlock()
	_, _, attended := j.latest()
	from.Unattended = !attended
	reply := (*j.send.Load())(ctx, from)
	if reply.Need != nil {
		return reply
	}
	j.settled.Store(true)
	w.follow(reply.Where, "")
	// Results that did not pass are not kept: the agent may have fixed the cause by the next call.
	if reply.inDoubt() && !slices.ContainsFunc(from.Finished, evidence.Results.HasFailure) {
		remember(&w.mu, w.undelivered, j.handle, from.Finished)
	}
	return reply
}

// await gives the job's reply if it comes in time, and otherwise the view, which then says "checking".
func (w *Workbench) await(ctx context.Context, req Request, j *job, send Send) Relayed {
	patience, stop := context.WithTimeout(ctx, w.local.options.Patience)
	defer stop()
	if !j.wait(patience, req.Progress) {
		j.sending.Lock()
		if !j.over() {
			defer j.sending.Unlock()
			j.leave()
			from := w.NewSubmission()
			from.Running = []string{j.handle}
			return send(ctx, from)
		}
		j.sending.Unlock()
		<-j.done
	}
	if ctx.Err() == nil { // else the client has given up, and its next call will collect this
		w.local.jobs.forget(j)
	}
	return j.relayed
}
