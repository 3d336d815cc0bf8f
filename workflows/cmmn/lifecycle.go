package cmmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
)

// transition makes one transition of an instance, and returns false if its life cycle does not
// allow that from the current state. It records a row, marks the on-parts that listen for the
// transition, and queues the reviews that the stage needs. attrs is at most one set of extra
// attributes for the row.
func (r *run) transition(in *instance, by transition, attrs ...engine.Attrs) bool {
	to, ok := in.node.lifecycle.next(in.Phase, by)
	if !ok {
		return false
	}
	if to == previousPhase {
		to = in.PhaseBeforeSuspend
	}
	r.updateTally(in, func() {
		in.PhaseBeforeSuspend = notCreated
		if to == suspended {
			in.PhaseBeforeSuspend = in.Phase
		}
		in.Phase = to
		in.Faulted = to == failed
	})
	row := make(engine.Attrs, 0, 4).WithString("transition", string(by)).WithString("state", recordedState(to)).WithInt("item", int64(in.Key))
	if in.Number > 1 {
		row = row.WithInt("instance", in.Number)
	}
	var details engine.Attrs
	if len(attrs) > 0 {
		details = attrs[0]
	}
	began := to == active || to == completed || in.Entered && in.node.lifecycle != eventLifecycle
	r.record(engine.StateTransition, in.node.id, append(row, details...).WithFlag(engine.Unstarted, !began))
	r.clock++
	for _, part := range in.node.listeners[by] {
		if part.exitCriterionID == "" || part.exitCriterionID == details.String("criterion") {
			r.markOnPart(part, r.enclosing(in, part.scope), in.Key)
		}
	}
	if stage := r.instance(in.Parent); stage != nil {
		r.queuePlanningReviews(stage, in.node)
	}
	return true
}

// recordedState returns the name that the record uses for a state, which is the same for BPMN and
// CMMN.
func recordedState(p phase) string {
	if p == terminated {
		return engine.StateInterrupted
	}
	return string(p)
}

// updateTally calls change, which modifies an instance, and adjusts the tally of the instance's
// stage to match.
func (r *run) updateTally(in *instance, change func()) {
	before := in.tallyShare()
	change()
	if stage := r.instance(in.Parent); stage != nil && in.tallyShare() != before {
		stage.tally.add(before, -1)
		stage.tally.add(in.tallyShare(), 1)
		r.agenda.add(reviewCompletion, stage, 0)
	}
}

// spawn creates the next instance of a node in a stage, and queues its reviews. Its exit criteria
// count only the marks after since. adjust, if not nil, may modify the instance before it is
// created.
func (r *run) spawn(stage *instance, n *node, since tick, adjust func(*instanceData)) *instance {
	slot := stage.slots.get(intKey(n.index))
	in := &instance{node: n, instanceData: instanceData{Key: r.nextKey(), Parent: stage.Key, Number: slot.Count + 1, EntrySince: stage.EntrySince, ExitSince: since}}
	if slot.Count > 0 {
		in.EntrySince = since // marks that an earlier instance saw must not count again
	}
	if adjust != nil {
		adjust(&in.instanceData)
	}
	slot.Count = in.Number
	slot.Latest = in.Key
	stage.slots.set(intKey(n.index), slot)
	stage.children.set(childKey(in), struct{}{})
	r.track(in)
	r.transition(in, create)
	r.decideRequired(in)
	if len(n.exit) > 0 {
		r.agenda.add(reviewExit, in, 0)
	}
	r.agenda.add(reviewEntry, stage, n.index)
	for _, c := range n.startCriteria {
		r.agenda.add(reviewStageStart, in, c.index)
	}
	return in
}

// decideRequired evaluates an instance's required rule. While the rule is neither true nor false
// the instance counts as required, because a variable that is not set yet must not excuse any work.
func (r *run) decideRequired(in *instance) {
	rule := in.node.required
	if rule == nil || in.Excused || in.Required && !in.Undecided {
		return
	}
	holds, decided := r.evaluate(rule, r.variablesAt(in))
	r.updateTally(in, func() { in.Required = holds || !decided })
	in.Undecided = !decided
	if in.Undecided {
		r.watchCondition(rule, review{Kind: reviewRequired, Key: in.Key})
	}
}

// enter advances an available instance whose entry criteria are met. A task or a stage becomes
// active, or enabled if it must be started by hand. A milestone or a listener starts its behaviour.
func (r *run) enter(in *instance, attrs engine.Attrs) {
	if in.node.lifecycle == eventLifecycle {
		r.startBehaviour(in)
		return
	}
	if !r.holds(in.node.manual, r.variablesAt(in)) {
		r.activate(in, start, attrs)
		return
	}
	r.transition(in, enable, attrs)
	r.recheckRequired(in)
	if in.Planned {
		r.activate(in, manualStart, nil)
	}
}

// recheckRequired evaluates a false required rule again, as the standard demands on some
// transitions.
func (r *run) recheckRequired(in *instance) {
	if !in.Required {
		r.decideRequired(in)
	}
}

// activate makes an instance active by the given transition, and starts its behaviour.
func (r *run) activate(in *instance, by transition, attrs engine.Attrs) {
	r.transition(in, by, attrs)
	if by == start {
		r.recheckRequired(in)
	}
	r.startBehaviour(in)
}

// startBehaviour starts an instance's behaviour. A stage that has started before only reviews its
// children again.
func (r *run) startBehaviour(in *instance) {
	again := in.Entered
	in.Entered = true
	if again && in.node.isStage() {
		r.queueAllReviews(in)
	} else {
		in.node.behaviour.start(r, in)
	}
}

// succeed completes a task or a stage, or lets a milestone or a listener occur.
func (r *run) succeed(in *instance, attrs ...engine.Attrs) {
	r.endInstance(in, in.node.lifecycle.firstOf(complete, occur), attrs...)
}

// endInstance ends an instance, removes it from its stage, and repeats the item if its rule says
// so. Ending the root ends the case.
func (r *run) endInstance(in *instance, by transition, attrs ...engine.Attrs) {
	if in.Key == rootKey {
		r.endCase(in, by, attrs...)
		return
	}
	r.endSubtree(in, by, attrs...)
	stage := r.instance(in.Parent)
	stage.children.remove(childKey(in))
	if in.Detached {
		return
	}
	slot := stage.slots.get(intKey(in.node.index))
	slot.Ended = by
	stage.slots.set(intKey(in.node.index), slot)
	if by == complete || by == occur || by == terminate {
		r.repeatAfter(stage, in)
	}
}

// endSubtree ends every instance inside this one and then the instance itself, and removes their
// waits, offers and watches.
func (r *run) endSubtree(in *instance, by transition, attrs ...engine.Attrs) {
	for inner := range r.liveChildren(in, nil) {
		r.endInstance(inner, inner.node.lifecycle.firstOf(parentTerminate, exit))
	}
	r.withdrawWork(in)
	if !in.Detached {
		r.transition(in, by, attrs...)
	} else {
		r.updateTally(in, func() { in.Phase = terminated })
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

// repeatAfter creates the next instance after one has ended, for a timer with a cycle or for a
// repeating item without entry criteria. An item with entry criteria repeats in reviewEntry
// instead.
func (r *run) repeatAfter(stage, in *instance) {
	n := in.node
	rule := in.node.repetition
	if in.Cycle != "" && in.Phase == completed {
		r.spawn(stage, n, r.clock, func(next *instanceData) {
			next.Cycle = in.Cycle
			next.Excused = true
		})
		return
	}
	if _, isMilestone := n.behaviour.(milestone); isMilestone || len(n.entry) > 0 || !r.holds(rule, r.variablesAt(in)) {
		return
	}
	// An item that repeats unconditionally is required only once, or its stage could never complete.
	excused := len(rule.reads) == 0 && (in.Excused || in.Phase == completed)
	r.spawn(stage, n, r.clock, func(next *instanceData) { next.Excused = excused })
}

// withdrawWork withdraws the waits for an instance's work, including those of a called workflow and
// the offers of its planning table.
func (r *run) withdrawWork(in *instance) {
	r.withdraw(in.Work)
	in.Work = 0
	if in.callee != nil {
		in.callee = in.callee.Suspend(workflowCaller{r, in})
	}
	if in.node.isStage() && in.tally.plannable > 0 {
		for _, item := range in.node.planningTable {
			r.withdrawOffer(in, item)
		}
	}
}

// suspendInstance suspends an instance and everything inside it. An instance that has failed or is
// already suspended stays as it is.
func (r *run) suspendInstance(in *instance, byParent bool) {
	by := suspend
	if byParent {
		by = in.node.lifecycle.firstOf(parentSuspend, suspend)
	}
	if in.Detached {
		return
	}
	if suspendedNow := r.transition(in, by); !suspendedNow {
		return
	}
	in.SuspendedByParent = byParent
	r.withdrawWork(in)
	for inner := range r.liveChildren(in, nil) {
		r.suspendInstance(inner, true)
	}
}

// resumeInstance returns a suspended instance, and those that were suspended with it, to their
// previous states.
func (r *run) resumeInstance(in *instance) {
	by := in.node.lifecycle.firstOf(resume, reactivate)
	if in.SuspendedByParent {
		by = in.node.lifecycle.firstOf(parentResume, resume)
	}
	r.transition(in, by)
	in.SuspendedByParent = false
	for inner := range r.liveChildren(in, nil) {
		if inner.Phase == suspended && inner.SuspendedByParent {
			r.resumeInstance(inner)
		}
	}
	if in.Entered && !in.node.isStage() {
		r.startBehaviour(in)
	}
}
