package cmmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
)

// move makes one transition of one instance, if its life cycle has it from where
// it stands. It records it, and tells the sentries and the stage.
func (r *run) move(in *instance, by transition, attrs ...engine.Attrs) bool {
	to, ok := in.node.lifecycle.next(in.Phase, by)
	if !ok {
		return false
	}
	if to == former {
		to = in.Before
	}
	r.reweigh(in, func() {
		in.Before = unborn
		if to == suspended {
			in.Before = in.Phase
		}
		in.Phase = to
		in.Faulted = to == failed
	})
	row := make(engine.Attrs, 0, 4).WithString("transition", string(by)).WithString("state", stateWord(to)).WithInt("item", int64(in.Key))
	if in.Number > 1 {
		row = row.WithInt("instance", in.Number)
	}
	var details engine.Attrs
	if len(attrs) > 0 {
		details = attrs[0]
	}
	began := to == active || to == completed || in.Entered && in.node.lifecycle != ofEvent
	r.record(engine.StateTransition, in.node.id, append(row, details...).WithFlag(engine.Unstarted, !began))
	r.clock++
	for _, part := range in.node.listeners[by] {
		if part.via == "" || part.via == details.String("criterion") {
			r.occurred(part, r.around(in, part.scope), in.Key)
		}
	}
	if stage := r.instance(in.Parent); stage != nil {
		r.reviewPlanning(stage, in.node)
	}
	return true
}

// stateWord is a state as the record names it, for either notation.
func stateWord(p phase) string {
	if p == terminated {
		return engine.StateInterrupted
	}
	return string(p)
}

// reweigh keeps a stage's tally true across a change to one of its children.
func (r *run) reweigh(in *instance, change func()) {
	before := in.weight()
	change()
	if stage := r.instance(in.Parent); stage != nil && in.weight() != before {
		stage.tally.add(before, -1)
		stage.tally.add(in.weight(), 1)
		r.agenda.add(reviewStage, stage, 0)
	}
}

// spawn creates the next instance of a node. Its exit criteria count the marks after since.
func (r *run) spawn(stage *instance, n *node, since tick, adjust func(*life)) *instance {
	place := stage.slots.get(number(n.index))
	in := &instance{node: n, life: life{Key: r.nextKey(), Parent: stage.Key, Number: place.Count + 1, Born: stage.Born, Created: since}}
	if place.Count > 0 {
		in.Born = since // what an earlier instance has heard is not news to this one
	}
	if adjust != nil {
		adjust(&in.life)
	}
	place.Count = in.Number
	place.Latest = in.Key
	stage.slots.set(number(n.index), place)
	stage.children.set(childKey(in), struct{}{})
	r.keep(in)
	r.move(in, create)
	r.decideRequired(in)
	if len(n.exit) > 0 {
		r.agenda.add(reviewExit, in, 0)
	}
	r.agenda.add(reviewEntry, stage, n.index)
	for _, c := range n.openers {
		r.agenda.add(reviewOpening, in, c.index)
	}
	return in
}

// decideRequired evaluates the required rule. One that is neither true nor false
// binds until it is: a variable that is not set yet must not excuse any work.
func (r *run) decideRequired(in *instance) {
	rule := in.node.required
	if rule == nil || in.Excused || in.Required && !in.Undecided {
		return
	}
	holds, decided := r.evaluate(rule, r.scope(in))
	r.reweigh(in, func() { in.Required = holds || !decided })
	in.Undecided = !decided
	if in.Undecided {
		r.watch(rule, review{Kind: reviewRequired, Key: in.Key})
	}
}

// enter takes an available instance on, now that its entry criteria allow it.
func (r *run) enter(in *instance, attrs engine.Attrs) {
	if in.node.lifecycle == ofEvent {
		r.perform(in)
		return
	}
	if !r.holds(in.node.manual, r.scope(in)) {
		r.activate(in, start, attrs)
		return
	}
	r.move(in, enable, attrs)
	r.reconsiderRequired(in)
	if in.Wanted {
		r.activate(in, manualStart, nil)
	}
}

// reconsiderRequired is for the transitions on which the standard asks a false rule again.
func (r *run) reconsiderRequired(in *instance) {
	if !in.Required {
		r.decideRequired(in)
	}
}

func (r *run) activate(in *instance, by transition, attrs engine.Attrs) {
	r.move(in, by, attrs)
	if by == start {
		r.reconsiderRequired(in)
	}
	r.perform(in)
}

// perform starts an instance's behaviour, or takes it up again.
func (r *run) perform(in *instance) {
	again := in.Entered
	in.Entered = true
	if again && in.node.isStage() {
		r.reviewAll(in)
	} else {
		in.node.behaviour.start(r, in)
	}
}

// succeed completes a task or a stage, or lets a milestone or a listener occur.
func (r *run) succeed(in *instance, attrs ...engine.Attrs) {
	r.stop(in, in.node.lifecycle.pick(complete, occur), attrs...)
}

// stop ends an instance, and tells its stage.
func (r *run) stop(in *instance, by transition, attrs ...engine.Attrs) {
	if in.Key == rootKey {
		r.end(in, by, attrs...)
		return
	}
	r.dissolve(in, by, attrs...)
	stage := r.instance(in.Parent)
	stage.children.remove(childKey(in))
	if in.Detached {
		return
	}
	place := stage.slots.get(number(in.node.index))
	place.Ended = by
	stage.slots.set(number(in.node.index), place)
	if by == complete || by == occur || by == terminate {
		r.repeatAfter(stage, in)
	}
}

// dissolve ends an instance, and whatever is left inside it.
func (r *run) dissolve(in *instance, by transition, attrs ...engine.Attrs) {
	for inner := range r.inside(in, nil) {
		r.stop(inner, inner.node.lifecycle.pick(parentTerminate, exit))
	}
	r.rest(in)
	if !in.Detached {
		r.move(in, by, attrs...)
	} else {
		r.reweigh(in, func() { in.Phase = terminated })
	}
	for _, op := range operations {
		r.withdraw(in.Offers[op.by])
	}
	for w := range in.watches.all() {
		r.watches.remove(w)
	}
	in.Offers = nil
	in.watches = table[watch, struct{}]{}
	in.callee = nil
}

// repeatAfter follows an instance that has ended with the next, where no entry criterion is there to do that.
func (r *run) repeatAfter(stage, in *instance) {
	n := in.node
	rule := in.node.repetition
	if in.Cycle != "" && in.Phase == completed {
		r.spawn(stage, n, r.clock, func(next *life) {
			next.Cycle = in.Cycle
			next.Excused = true
		})
		return
	}
	if _, isMilestone := n.behaviour.(milestone); isMilestone || len(n.entry) > 0 || !r.holds(rule, r.scope(in)) {
		return
	}
	// Work that may be repeated without end is required once: else its stage could never complete.
	excused := len(rule.reads) == 0 && (in.Excused || in.Phase == completed)
	r.spawn(stage, n, r.clock, func(next *life) { next.Excused = excused })
}

// rest withdraws the waits for an instance's work, and what its planning table offers.
func (r *run) rest(in *instance) {
	r.withdraw(in.Work)
	in.Work = 0
	if in.callee != nil {
		in.callee = in.callee.Hide(calling{r, in})
	}
	if in.node.isStage() && in.tally.plannable > 0 {
		for _, item := range in.node.table {
			r.retract(in, item)
		}
	}
}

// pause suspends an instance and all inside it. What has failed, or is suspended already, stays as it is.
func (r *run) pause(in *instance, byParent bool) {
	by := suspend
	if byParent {
		by = in.node.lifecycle.pick(parentSuspend, suspend)
	}
	if in.Detached || !r.move(in, by) {
		return
	}
	in.ByParent = byParent
	r.rest(in)
	for inner := range r.inside(in, nil) {
		r.pause(inner, true)
	}
}

// unpause returns a suspended instance, and those that it took with it, to where they were.
func (r *run) unpause(in *instance) {
	by := in.node.lifecycle.pick(resume, reactivate)
	if in.ByParent {
		by = in.node.lifecycle.pick(parentResume, resume)
	}
	r.move(in, by)
	in.ByParent = false
	for inner := range r.inside(in, nil) {
		if inner.Phase == suspended && inner.ByParent {
			r.unpause(inner)
		}
	}
	if in.Entered && !in.node.isStage() {
		r.perform(in)
	}
}
