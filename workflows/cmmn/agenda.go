package cmmn

import (
	"cmp"

	"github.com/lockstep/lockstep/workflows/engine"
)

// reviewKind says what a review examines. Kinds are processed in the order below, so that an item
// that one event both enters and exits never starts, and a stage completes only after everything
// that could start in it has started.
type reviewKind int

const (
	reviewExit       reviewKind = iota // whether an exit criterion of the instance fires
	reviewRequired                     // the instance's required rule, which was neither true nor false
	reviewEntry                        // whether the node Index may be entered in this stage
	reviewStageStart                   // whether the criterion Index, inside this stage, starts the stage
	reviewListener                     // whether a listener with a condition should listen
	reviewOffer                        // whether the discretionary item Index is offered in this stage
	reviewCompletion                   // whether this stage completes
	reviewKindCount                    // the number of kinds
)

// review is an entry of the agenda: something to examine at the instance Key.
type review struct {
	Kind  reviewKind `json:"kind"`
	Key   engine.Key `json:"key"`
	Index int        `json:"index,omitempty"`
}

// agenda holds the pending reviews without duplicates. Each kind is a first in, first out queue.
type agenda struct {
	queues  [reviewKindCount][]review
	pending map[review]bool
}

func (a *agenda) add(kind reviewKind, in *instance, index int) {
	a.push(review{Kind: kind, Key: in.Key, Index: index})
}

// push queues a review, unless it is already pending.
func (a *agenda) push(next review) {
	if a.pending == nil {
		a.pending = map[review]bool{}
	}
	if !a.pending[next] {
		a.pending[next] = true
		a.queues[next.Kind] = append(a.queues[next.Kind], next)
	}
}

// pop removes and returns the oldest review of the most urgent kind, if there is one.
func (a *agenda) pop() (review, bool) {
	for kind, queue := range a.queues {
		if len(queue) > 0 {
			a.queues[kind] = queue[1:]
			delete(a.pending, queue[0])
			return queue[0], true
		}
	}
	return review{}, false
}

// runReview re-evaluates one queued criterion or rule, unless its instance has ended meanwhile.
func (r *run) runReview(next review) {
	in := r.instance(next.Key)
	if in == nil || in.Phase.isEnded() {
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
	case reviewStageStart:
		r.reviewStageStart(in, r.model.criteria[next.Index])
	case reviewListener:
		if in.Phase == available && in.Entered {
			in.node.behaviour.start(r, in)
		}
	case reviewOffer:
		r.reviewOffer(in, r.model.nodes[next.Index])
	default:
		r.reviewCompletion(in)
	}
}

// queueAllReviews queues every review that applies to an instance and to those inside it. It makes
// up for the reviews that were dropped or had no effect while a stage was suspended or failed.
func (r *run) queueAllReviews(in *instance) {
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
	for _, c := range in.node.startCriteria {
		r.agenda.add(reviewStageStart, in, c.index)
	}
	for index := range in.slots.all() {
		r.agenda.add(reviewEntry, in, int(index))
	}
	r.queueOfferReviews(in)
	r.agenda.add(reviewCompletion, in, 0)
	for inner := range r.liveChildren(in, nil) {
		r.queueAllReviews(inner)
	}
}

// clockVariable is a made-up variable that conditions watch if they read the time. Every event
// counts as a change to it.
const clockVariable = ""

// watch is a review that is due when a variable changes.
type watch struct {
	Variable string `json:"variable"`
	review
}

func (a watch) compare(b watch) int {
	return cmp.Or(cmp.Compare(a.Variable, b.Variable), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Index, b.Index))
}

// watchCondition arranges for a review to be queued when any variable that the condition reads
// changes.
func (r *run) watchCondition(c *condition, again review) {
	in := r.instance(again.Key)
	for _, variable := range c.reads {
		in.watches.set(watch{variable, again}, struct{}{})
		r.watches.set(watch{variable, again}, struct{}{})
	}
}

// variableChanged queues the reviews that watch a variable, and removes their watches.
func (r *run) variableChanged(variable string) {
	for w := range r.watches.from(&watch{Variable: variable}) {
		if w.Variable != variable {
			return
		}
		r.watches.remove(w)
		r.instance(w.Key).watches.remove(w)
		r.agenda.push(w.review)
	}
}
