package cmmn

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/subworkflow"
)

// callTask runs a process or a case.
type callTask struct {
	taskMappings
	workflow *subworkflow.Workflow
	blocking bool
}

// start calls the workflow, or resumes the call after a suspension.
func (t callTask) start(r *run, in *instance) {
	if in.callee != nil {
		in.callee = in.callee.Resume(r.event, workflowCaller{r, in})
		r.shareChangeWith(in) // it may have been measured while the task was suspended
		return
	}
	mapped, err := evaluateMappings(t.inputs, r.variablesAt(in))
	if err != nil {
		r.failCall(in, err)
		return
	}
	holder := in
	if !t.blocking && !in.Detached {
		holder = r.newDetachedInstance(in.node)
	}
	builtins := subworkflow.Builtins{NotesFolder: r.builtins.get(engine.NotesFolder), Change: r.builtins.get(engine.Change)}
	holder.callee, err = subworkflow.Start(t.workflow, engine.AttrsOf(r.Variables()), mapped, builtins, r.event, workflowCaller{r, holder})
	if err != nil {
		if holder != in {
			r.endInstance(holder, exit)
		}
		r.failCall(in, err)
		return
	}
	r.endCallIfDone(holder)
	if holder != in {
		r.succeed(in)
	}
}

// failCall stops a task whose workflow could not be started.
func (r *run) failCall(in *instance, err error) {
	r.failWithIncident(in, &incident{codeCallFailed, fmt.Sprintf("%s cannot make its call: %v. Set it, or map it in the task.", in.node.id, err)})
}

// newDetachedInstance creates the instance that holds the call of a non-blocking task. It is a
// child of the case plan model and prevents that from completing, because the call has no session
// of its own in which to continue.
func (r *run) newDetachedInstance(n *node) *instance {
	holder := &instance{node: n, instanceData: instanceData{Key: r.nextKey(), Parent: rootKey, Entered: true, Detached: true}}
	r.track(holder)
	r.instance(rootKey).children.set(childKey(holder), struct{}{})
	r.updateTally(holder, func() { holder.Phase = active })
	return holder
}

// forward applies the event to the workflow that an instance has called.
func (r *run) forward(in *instance, wait *engine.Wait) (err error) {
	in.callee, err = in.callee.Apply(r.event, wait, workflowCaller{r, in})
	if err != nil {
		return err
	}
	r.endCallIfDone(in)
	return nil
}

// endCallIfDone completes or fails a task if the workflow that it called has ended.
func (r *run) endCallIfDone(in *instance) {
	callee := in.callee
	switch {
	case callee.State().Status() == engine.Running:
	case in.Detached:
		r.endInstance(in, complete)
	case callee.State().Status() == engine.Failed:
		cause := callee.Failure()
		cause.Code = cmp.Or(cause.Code, codeCallFailed)
		r.fail(in, cause, &incident{codeCallFailed, fmt.Sprintf(
			"The workflow that %s called failed with %s, and no sentry takes that up. Resolving this calls it again.", in.node.id, cause.Code)})
	default:
		in.node.behaviour.(callTask).completeWithResults(r, in, callee.Results(), callee.State().Variables())
	}
}

// workflowCaller implements [subworkflow.Caller] for the instance that called a workflow.
type workflowCaller struct {
	run *run
	in  *instance
}

func (c workflowCaller) Await(wait *engine.Wait) engine.Key { return c.run.await(c.in, wait) }

func (c workflowCaller) Record(row engine.Row) { c.run.rows = append(c.run.rows, row) }

func (c workflowCaller) Release(key engine.Key, withdrawn bool) {
	if withdrawn {
		c.run.withdraw(key)
	} else {
		c.run.waits = c.run.waits.Without(c.run.waits.Get(key))
	}
}
