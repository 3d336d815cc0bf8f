package cmmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// This file is the end of a case, and what a person can do with one that is not active.

// leftover is an item of the case plan model that the case's end cut short. Its instance has
// ended for good, so reactivation creates another: else cancelling would be a way past required work.
type leftover struct {
	Node int `json:"node"`
	// Admitted says that its entry criteria had let it in. The rest is as in [life].
	Admitted bool `json:"admitted,omitempty"`
	Required bool `json:"required,omitempty"`
	Excused  bool `json:"excused,omitempty"`
	Wanted   bool `json:"wanted,omitempty"`
	Born     tick `json:"born,omitempty"`
	Created  tick `json:"created,omitempty"`
}

// end completes, terminates or closes a case that is under way.
func (r *run) end(root *instance, by transition, attrs ...engine.Attrs) {
	for in := range r.inside(root, nil) {
		if by == closeCase || in.Detached || in.Phase == failed && !in.Faulted {
			continue
		}
		waiting := (in.Phase == available || in.Before == available) && !in.Entered && in.Cycle == ""
		r.leftovers = append(r.leftovers, leftover{in.node.index, !waiting, in.Required && !in.Undecided, in.Excused, in.Wanted, in.Born, in.Created})
	}
	heard := root.marks
	r.dissolve(root, by, attrs...)
	root.marks = heard // the end itself sets off no sentry, now or after a reactivation
	r.status = engine.Terminated
	if root.Phase == completed {
		r.status = engine.Completed
	}
	for wait := range r.waits.Of() {
		r.withdraw(wait.Key)
	}
	r.record(engine.CaseCompleted, r.model.Definition.ID, engine.Attrs{}.WithString("status", string(r.status)))
}

// close puts a case beyond reactivation.
func (r *run) close(root *instance) error {
	switch root.Phase {
	case active:
		return fmt.Errorf("%w: the case is active, so cancel it before you close it", engine.ErrRejected)
	case closed:
		return fmt.Errorf("%w: the case is closed already", engine.ErrRejected)
	case suspended, failed:
		r.end(root, closeCase)
	default:
		r.move(root, closeCase)
		r.leftovers = nil
	}
	return nil
}

// reactivate sets variables, and makes a case active again.
func (r *run) reactivate(root *instance) error {
	r.wake(theClock)
	switch root.Phase {
	case active:
		return fmt.Errorf("%w: the case is active already", engine.ErrRejected)
	case closed:
		return fmt.Errorf("%w: the case is closed, and that is for good", engine.ErrRejected)
	case suspended:
		r.setAll(r.event.Variables())
		r.unpause(root)
		r.reviewAll(root)
	case failed:
		r.rest(root)
		r.setAll(r.event.Variables())
		r.activate(root, reactivate, nil)
	default:
		return r.reopen(root)
	}
	return nil
}

// reopen reactivates a case that has ended. What had finished stays so.
func (r *run) reopen(root *instance) error {
	leftovers := r.leftovers
	r.status = engine.Running
	r.leftovers = nil
	r.move(root, reactivate)
	r.setAll(r.event.Variables())
	root.Created = r.clock
	root.Reopened = true // what has ended it once does not count again
	for _, c := range root.node.exit {
		if len(c.parts) == 0 && r.holds(c.ifPart, r.scope(root)) {
			return fmt.Errorf("%w: the sentry %s would terminate the case again at once, so set variables that make %s false",
				engine.ErrRejected, c.sentry.Attr("id"), c.ifPart.Text)
		}
	}
	r.awaitReports(root)
	renewed := make([]*instance, len(leftovers))
	for i, left := range leftovers {
		renewed[i] = r.spawn(root, r.model.nodes[left.Node], left.Created, func(l *life) {
			l.Required = left.Required
			l.Excused = left.Excused
			l.Wanted = left.Wanted
			l.Born = left.Born
		})
	}
	for i, in := range renewed {
		r.reviewExit(in)
		if leftovers[i].Admitted && in.Phase == available {
			r.enter(in, nil)
		}
	}
	r.reviewAll(root)
	return nil
}
