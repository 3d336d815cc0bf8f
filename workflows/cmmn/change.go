package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// hidesChange reports whether the case declares a variable with the same name as [engine.Change].
func (c *Case) hidesChange() bool {
	return c.Definition.Declares(engine.Change) || c.fileItems[engine.Change] != nil
}

// updateChange sets the variable [engine.Change] from the event, and reports whether it has a new value.
func (r *run) updateChange() bool {
	change, measured := r.event.Change()
	if !measured || change.Equal(r.builtins.get(engine.Change)) {
		return false
	}
	r.builtins.set(engine.Change, change)
	if !r.model.hidesChange() {
		r.variableChanged(engine.Change)
	}
	return true
}

// shareChange passes the measured change to the called workflows that are running.
func (r *run) shareChange() {
	if !r.model.calleeReadsChange {
		return
	}
	notified := map[engine.Key]bool{}
	for _, wait := range slices.Collect(r.waits.Of()) {
		// A workflow that ends may terminate other instances, so a wait may be gone by now.
		if notified[wait.Owner] || r.waits.Get(wait.Key) == nil {
			continue
		}
		in := r.instance(wait.Owner)
		if in.callee.Has(wait.Key) {
			notified[wait.Owner] = true
			r.shareChangeWith(in)
		}
	}
}

// shareChangeWith passes the measured change to the workflow that one instance has called.
func (r *run) shareChangeWith(in *instance) {
	in.callee = in.callee.ShareChange(r.builtins.get(engine.Change), r.event, workflowCaller{r, in})
	r.endCallIfDone(in)
}
