package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// updateChange sets the variable [engine.Change] from the event, and reports whether it has a new value.
func (r *run) updateChange() bool {
	change, measured := r.event.Change()
	before, _ := r.builtins.get(engine.Change)
	if !measured || change.Equal(before) {
		return false
	}
	r.builtins = r.builtins.with(engine.Change, change)
	r.variableChanged(engine.Change)
	return true
}

// shareChange passes the measured change to the called cases that are running.
func (r *run) shareChange() {
	callsCases := slices.ContainsFunc(r.process.reachable, func(p *Process) bool { return len(p.cases) > 0 })
	if !callsCases || !r.process.Definition.ReadsChange {
		return
	}
	change, _ := r.builtins.get(engine.Change)
	notified := map[engine.Key]bool{}
	for _, wait := range slices.Collect(r.waits.Of()) {
		// A case that ends may interrupt other tokens, so a wait may be gone by now.
		if notified[wait.Owner] || r.waits.Get(wait.Key) == nil || !r.peekToken(wait.Owner).callee.Has(wait.Key) {
			continue
		}
		notified[wait.Owner] = true
		t := r.mutableToken(wait.Owner)
		t.callee = t.callee.ShareChange(change, r.event, caseCaller{r, t})
		r.returnFromCase(t)
	}
}
