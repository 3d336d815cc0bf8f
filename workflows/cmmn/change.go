package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// hidesChange tells whether the case has a variable of its own that is named like the measured change.
func (c *Case) hidesChange() bool {
	return c.Definition.Declares(engine.Change) || c.items[engine.Change] != nil
}

// takeChange sets the variable [engine.Change] from the event, and reports whether it has a new value.
func (r *run) takeChange() bool {
	change, measured := r.event.Change()
	if !measured || change.Equal(r.given.get(engine.Change)) {
		return false
	}
	r.given.set(engine.Change, change)
	if !r.model.hidesChange() {
		r.wake(engine.Change)
	}
	return true
}

// shareChange passes the measured change to the called workflows that are running.
func (r *run) shareChange() {
	if !r.model.calleeReadsChange {
		return
	}
	told := map[engine.Key]bool{}
	for _, wait := range slices.Collect(r.waits.Of()) {
		// A workflow that ends may take other instances with it.
		if told[wait.Owner] || r.waits.Get(wait.Key) == nil {
			continue
		}
		in := r.instance(wait.Owner)
		if in.callee.Has(wait.Key) {
			told[wait.Owner] = true
			r.shareChangeWith(in)
		}
	}
}

func (r *run) shareChangeWith(in *instance) {
	in.callee = in.callee.ShareChange(r.given.get(engine.Change), r.event, calling{r, in})
	r.returned(in)
}
