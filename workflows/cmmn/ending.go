package cmmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// This file ends, closes and reactivates a case.

// unfinishedItem is an item of the case plan model that the end of the case interrupted. Its
// instance has ended permanently, so reactivation creates a new one. Otherwise, cancelling and
// reactivating a case would skip required work.
type unfinishedItem struct {
	Node int `json:"node"`
	// Admitted is true if its entry criteria had been met. The other fields are as in [instanceData].
	Admitted   bool `json:"admitted,omitempty"`
	Required   bool `json:"required,omitempty"`
	Excused    bool `json:"excused,omitempty"`
	Planned    bool `json:"wanted,omitempty"`
	EntrySince tick `json:"born,omitempty"`
	ExitSince  tick `json:"created,omitempty"`
}

// endCase completes, terminates or closes a running case. It remembers the unfinished items for a
// later reactivation.
func (r *run) endCase(root *instance, by transition, attrs ...engine.Attrs) {
	for in := range r.liveChildren(root, nil) {
		if by == closeCase || in.Detached || in.Phase == failed && !in.Faulted {
			continue
		}
		waiting := (in.Phase == available || in.PhaseBeforeSuspend == available) && !in.Entered && in.Cycle == ""
		r.unfinished = append(r.unfinished, unfinishedItem{
			Node:       in.node.index,
			Admitted:   !waiting,
			Required:   in.Required && !in.Undecided,
			Excused:    in.Excused,
			Planned:    in.Planned,
			EntrySince: in.EntrySince,
			ExitSince:  in.ExitSince,
		})
	}
	marks := root.marks
	r.endSubtree(root, by, attrs...)
	root.marks = marks // the end itself triggers no sentry, now or after a reactivation
	r.status = engine.Terminated
	if root.Phase == completed {
		r.status = engine.Completed
	}
	for wait := range r.waits.Of() {
		r.withdraw(wait.Key)
	}
	r.record(engine.CaseCompleted, r.model.Definition.ID, engine.Attrs{}.WithString("status", string(r.status)))
}

// closeInactive closes a case that is not active, after which it cannot be reactivated.
func (r *run) closeInactive(root *instance) error {
	switch root.Phase {
	case active:
		return fmt.Errorf("%w: the case is active, so cancel it before you close it", engine.ErrRejected)
	case closed:
		return fmt.Errorf("%w: the case is closed already", engine.ErrRejected)
	case suspended, failed:
		r.endCase(root, closeCase)
	default:
		r.transition(root, closeCase)
		r.unfinished = nil
	}
	return nil
}

// reactivate sets the event's variables, and makes a suspended, failed or ended case active again.
func (r *run) reactivate(root *instance) error {
	r.variableChanged(clockVariable)
	switch root.Phase {
	case active:
		return fmt.Errorf("%w: the case is active already", engine.ErrRejected)
	case closed:
		return fmt.Errorf("%w: the case is closed permanently", engine.ErrRejected)
	case suspended:
		r.setVariables(r.event.Variables())
		r.resumeInstance(root)
		r.queueAllReviews(root)
	case failed:
		r.withdrawWork(root)
		r.setVariables(r.event.Variables())
		r.activate(root, reactivate, nil)
	default:
		return r.reopen(root)
	}
	return nil
}

// reopen reactivates a case that has ended. Finished items stay finished, and each unfinished item
// gets a new instance.
func (r *run) reopen(root *instance) error {
	leftovers := r.unfinished
	r.status = engine.Running
	r.unfinished = nil
	r.transition(root, reactivate)
	r.setVariables(r.event.Variables())
	root.ExitSince = r.clock // so that the events that ended the case do not count again
	root.Reopened = true
	for _, c := range root.node.exit {
		if len(c.parts) == 0 && r.holds(c.ifPart, r.variablesAt(root)) {
			return fmt.Errorf("%w: the sentry %s would terminate the case again at once, so set variables that make %s false",
				engine.ErrRejected, c.sentry.Attr("id"), c.ifPart.Text)
		}
	}
	r.awaitExternalItems(root)
	renewed := make([]*instance, len(leftovers))
	for i, left := range leftovers {
		renewed[i] = r.spawn(root, r.model.nodes[left.Node], left.ExitSince, func(l *instanceData) {
			l.Required = left.Required
			l.Excused = left.Excused
			l.Planned = left.Planned
			l.EntrySince = left.EntrySince
		})
	}
	for i, in := range renewed {
		r.reviewExit(in)
		if leftovers[i].Admitted && in.Phase == available {
			r.enter(in, nil)
		}
	}
	r.queueAllReviews(root)
	return nil
}
