package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// takeChange sets the variable [engine.Change] from the event, and reports whether it has a new value.
func (r *run) takeChange() bool {
	change, measured := r.event.Change()
	before, _ := r.given.get(engine.Change)
	if !measured || change.Equal(before) {
		return false
	}
	r.given = r.given.with(engine.Change, change)
	r.notify(engine.Change)
	return true
}

// shareChange passes the measured change to the called cases that are running.
func (r *run) shareChange() {
	callsCases := slices.ContainsFunc(r.process.reach, func(p *Process) bool { return len(p.cases) > 0 })
	if !callsCases || !r.process.Definition.ReadsChange {
		return
	}
	change, _ := r.given.get(engine.Change)
	told := map[engine.Key]bool{}
	for _, wait := range slices.Collect(r.waits.Of()) {
		// A case that ends may take other tokens with it.
		if told[wait.Owner] || r.waits.Get(wait.Key) == nil || !r.peek(wait.Owner).callee.Has(wait.Key) {
			continue
		}
		told[wait.Owner] = true
		t := r.token(wait.Owner)
		t.callee = t.callee.ShareChange(change, r.event, hosting{r, t})
		r.returnFromCase(t)
	}
}
