package cmmn

import (
	"cmp"

	"github.com/lockstep/lockstep/workflows/engine"
)

// reviewKind says what a review looks at. Reviews are made in this order: an item
// that one event both enters and exits never starts, and a stage completes only
// when all that could start in it has.
type reviewKind int

const (
	reviewExit     reviewKind = iota // of an instance
	reviewRequired                   // of an instance whose rule was neither true nor false
	reviewEntry                      // of the node Index, in a stage
	reviewOpening                    // of a stage that has not started, for the criterion Index inside it
	reviewListener                   // of a listener with a condition
	reviewOffer                      // of the discretionary item Index, in a stage
	reviewStage                      // of whether a stage completes
	reviewKinds
)

// review is an entry of the agenda.
type review struct {
	Kind  reviewKind `json:"kind"`
	Key   engine.Key `json:"key"`
	Index int        `json:"index,omitempty"`
}

// agenda holds each review once, each kind first in first out.
type agenda struct {
	queues  [reviewKinds][]review
	pending map[review]bool
}

func (a *agenda) add(kind reviewKind, in *instance, index int) { a.push(review{kind, in.Key, index}) }

func (a *agenda) push(next review) {
	if a.pending == nil {
		a.pending = map[review]bool{}
	}
	if !a.pending[next] {
		a.pending[next] = true
		a.queues[next.Kind] = append(a.queues[next.Kind], next)
	}
}

func (a *agenda) next() (review, bool) {
	for kind, queue := range a.queues {
		if len(queue) > 0 {
			a.queues[kind] = queue[1:]
			delete(a.pending, queue[0])
			return queue[0], true
		}
	}
	return review{}, false
}

func (r *run) carryOut(next review) {
	in := r.instance(next.Key)
	if in == nil || in.Phase.ended() {
		return
	}
	switch next.Kind {
	case reviewExit:
		r.reviewExit(in)
	case reviewRequired:
		if in.Undecided { // the rule's other variables may still be watched
			r.decideRequired(in)
		}
	case reviewEntry:
		r.reviewEntry(in, r.model.nodes[next.Index])
	case reviewOpening:
		r.reviewOpening(in, r.model.criteria[next.Index])
	case reviewListener:
		if in.Phase == available && in.Entered {
			in.node.behaviour.start(r, in)
		}
	case reviewOffer:
		r.reviewOffer(in, r.model.nodes[next.Index])
	default:
		r.reviewStage(in)
	}
}

// reviewAll makes up for the reviews that were dropped or refused while a stage stood still.
func (r *run) reviewAll(in *instance) {
	r.agenda.add(reviewExit, in, 0)
	if in.Undecided {
		r.agenda.add(reviewRequired, in, 0)
	}
	if _, listens := in.node.behaviour.(eventListener); listens {
		r.agenda.add(reviewListener, in, 0)
	}
	if !in.node.isStage() {
		return
	}
	for _, c := range in.node.openers {
		r.agenda.add(reviewOpening, in, c.index)
	}
	for index := range in.slots.all() {
		r.agenda.add(reviewEntry, in, int(index))
	}
	r.reviewTable(in)
	r.agenda.add(reviewStage, in, 0)
	for inner := range r.inside(in, nil) {
		r.reviewAll(inner)
	}
}

// theClock is watched by the conditions that read the time. Each event changes it.
const theClock = ""

// watch is a review that is due when a variable changes.
type watch struct {
	Variable string `json:"variable"`
	review
}

func (a watch) compare(b watch) int {
	return cmp.Or(cmp.Compare(a.Variable, b.Variable), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Index, b.Index))
}

// watch has a review made again once the condition could come out differently.
func (r *run) watch(c *condition, again review) {
	in := r.instance(again.Key)
	for _, variable := range c.reads {
		in.watches.set(watch{variable, again}, struct{}{})
		r.watches.set(watch{variable, again}, struct{}{})
	}
}

func (r *run) wake(variable string) {
	for w := range r.watches.from(&watch{Variable: variable}) {
		if w.Variable != variable {
			return
		}
		r.watches.remove(w)
		r.instance(w.Key).watches.remove(w)
		r.agenda.push(w.review)
	}
}
