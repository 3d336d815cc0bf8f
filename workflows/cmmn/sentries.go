package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// occurred marks an on-part at the instance of its scope, and has each instance that listens reviewed.
func (r *run) occurred(part *onPart, scope *instance, source engine.Key) {
	if scope == nil {
		return
	}
	scope.marks.set(number(part.index), mark{r.clock, source})
	r.notify(scope, part.criterion)
}

func (r *run) notify(in *instance, c *criterion) {
	switch anchor := c.anchor(); {
	case in.node == anchor && c.exits:
		r.agenda.add(reviewExit, in, 0)
	case !in.Entered:
		if slices.Contains(in.node.openers, c) {
			r.agenda.add(reviewOpening, in, c.index)
		}
	case in.node == anchor:
		r.agenda.add(reviewEntry, in, c.target.index)
	default:
		for inner := range r.inside(in, anchor.at(in.node.depth+1)) {
			r.notify(inner, c)
		}
	}
}

// heard returns the on-part's mark, as seen from an instance, if it came after since.
func (r *run) heard(part *onPart, from *instance, since tick) (mark, bool) {
	scope := r.around(from, part.scope)
	if scope == nil {
		return mark{}, false
	}
	if part.criterion.fresh {
		since = max(since, r.began)
	}
	m := scope.marks.get(number(part.index))
	return m, m.At > since
}

// satisfied tells whether a sentry fires. On-parts are remembered: where only the
// if-part is lacking, the review is made again when one of its variables changes.
func (r *run) satisfied(c *criterion, sees visible, since tick, again review) bool {
	for _, part := range c.parts {
		if _, ok := r.heard(part, sees.at, since); !ok {
			return false
		}
	}
	if c.ifPart == nil {
		return len(c.parts) > 0
	}
	if !r.holds(c.ifPart, sees) {
		r.watch(c.ifPart, again)
		return false
	}
	return true
}

// fire notes that the model has dealt with any fault that a sentry listens for, and returns the row's attributes.
func (r *run) fire(c *criterion, from *instance) engine.Attrs {
	for _, part := range c.parts {
		if m, _ := r.heard(part, from, 0); part.event == fault {
			r.takeUp(r.instance(m.Source))
		}
	}
	return engine.Attrs{}.WithString("sentry", c.sentry.Attr("id")).WithString("criterion", c.id)
}

func (r *run) reviewExit(in *instance) {
	if in.Detached {
		return
	}
	for _, c := range in.node.exit {
		if r.satisfied(c, r.scope(in), in.Created, review{Kind: reviewExit, Key: in.Key}) {
			r.stop(in, in.node.lifecycle.pick(exit, terminate), r.fire(c, in))
			return
		}
	}
}

func (in *instance) since(c *criterion) tick { return max(in.Born, in.fired.get(number(c.index))) }

// reviewEntry enters the instance of a node that waits in a stage. With none waiting, an entry criterion repeats the item.
func (r *run) reviewEntry(stage *instance, n *node) {
	place := stage.slots.get(number(n.index))
	if stage.Phase != active || place.Count == 0 {
		return
	}
	in := r.instance(place.Latest)
	waiting := in != nil && in.Phase == available && !in.Entered
	switch {
	case waiting && (len(n.entry) == 0 || in.Cycle != ""):
		r.enter(in, nil)
		return
	case !waiting && (n.repetition == nil || in != nil && in.Before == available && !in.Entered):
		return
	}
	sees := visible{run: r, at: stage, counter: n.counter, count: place.Count}
	var fired []*criterion
	for _, c := range n.entry {
		if (waiting || len(c.parts) > 0) && r.satisfied(c, sees, stage.since(c), review{reviewEntry, stage.Key, n.index}) {
			stage.fired.set(number(c.index), r.clock)
			fired = append(fired, c)
		}
	}
	if len(fired) == 0 || !waiting && !r.holds(n.repetition, sees) {
		return
	}
	if !waiting {
		in = r.spawn(stage, n, r.clock, nil)
		r.reviewExit(in)
		if in.Phase != available {
			return
		}
	}
	var attrs engine.Attrs
	for _, c := range slices.Backward(fired) {
		attrs = r.fire(c, stage)
	}
	r.enter(in, attrs)
}

// reviewOpening starts a stage because a sentry inside it, which listens outside it, is satisfied.
func (r *run) reviewOpening(stage *instance, c *criterion) {
	if stage.Phase != available && stage.Phase != enabled || r.instance(stage.Parent).Phase != active ||
		!r.satisfied(c, r.scope(stage), stage.Born, review{reviewOpening, stage.Key, c.index}) {
		return
	}
	by := start
	if stage.Phase == enabled {
		by = manualStart
	}
	r.activate(stage, by, engine.Attrs{}.WithString("sentry", c.sentry.Attr("id")))
}
