package bpmn

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/workflows/engine"
)

// exclusiveGateway passes each token on along one flow.
type exclusiveGateway struct{}

func (exclusiveGateway) enter(r *run, t *token) { r.leave(t) }

func (exclusiveGateway) route(r *run, t *token) ([]*flow, *incident) { return r.applicable(t, true) }

// parallelGateway waits for a token on each incoming flow, then takes every outgoing one.
type parallelGateway struct{}

func (parallelGateway) enter(r *run, t *token) {
	scope := r.token(t.parent)
	empty := func(f *flow) bool { return f != t.via && scope.parked.oldest(f.id) == 0 }
	// Each other flow needs a token of its own, so too few in the scope settles it without a search.
	if scope.parked.size() < len(t.node.incoming)-1 || slices.ContainsFunc(t.node.incoming, empty) {
		r.park(scope, t)
		return
	}
	r.merge(scope, t)
	r.leave(t)
}

//nolint:unparam // the signature is a router's
func (parallelGateway) route(_ *run, t *token) ([]*flow, *incident) { return t.node.outgoing, nil }

func (r *run) park(scope, t *token) {
	t.phase = joining
	scope.parked.add(t.via.id, t.key, struct{}{})
	r.transition(t, engine.StateWaiting, nil)
	r.noteMovement(scope)
	if _, ok := scope.node.behaviour.(adHoc); ok { // it may be idle now
		r.proceed(scope)
	}
}

// merge consumes the oldest token on each of a join's other flows.
func (r *run) merge(scope, t *token) {
	for _, f := range t.node.incoming {
		if partner := r.token(scope.parked.oldest(f.id)); f != t.via && partner != nil {
			r.empty(partner)
			r.detach(scope, partner)
		}
	}
}

// inclusiveGateway waits for every token that can still come, then takes each flow that applies.
type inclusiveGateway struct {
	// upstream gives, for a node, the incoming flows that a token there can reach without passing the gateway.
	upstream func() map[*node][]*flow
}

func newInclusiveGateway(gateway *node) inclusiveGateway {
	return inclusiveGateway{sync.OnceValue(func() map[*node][]*flow {
		upstream := map[*node][]*flow{}
		for _, last := range gateway.incoming {
			seen := map[*node]bool{gateway: true}
			for queue := []*node{last.source}; len(queue) > 0; queue = queue[1:] {
				if n := queue[0]; !seen[n] {
					seen[n] = true
					upstream[n] = append(upstream[n], last)
					for _, f := range n.incoming {
						queue = append(queue, f.source)
					}
					if boundary, ok := n.behaviour.(boundaryEvent); ok {
						queue = append(queue, boundary.host)
					}
				}
			}
		}
		return upstream
	})}
}

func (inclusiveGateway) enter(r *run, t *token) {
	if len(t.node.incoming) > 1 {
		r.park(r.token(t.parent), t)
	} else {
		r.leave(t)
	}
}

// holdsUp is the standard's rule: a token holds the join up if it can reach an empty flow, and none that has a token.
func (g inclusiveGateway) holdsUp(at *node, filled func(*flow) bool) bool {
	reachable := g.upstream()[at]
	return len(reachable) > 0 && !slices.ContainsFunc(reachable, filled)
}

// noteMovement has a scope's inclusive joins looked at again, since any token that moves or goes may release one.
func (r *run) noteMovement(scope *token) {
	if n := len(r.rejoin); len(scope.node.joins) > 0 && scope.parked.size() > 0 && (n == 0 || r.rejoin[n-1] != scope.key) {
		r.rejoin = append(r.rejoin, scope.key)
	}
}

func (r *run) tryInclusiveJoins(scope *token) {
	if scope == nil || scope.parked.size() == 0 {
		return
	}
	filled := func(f *flow) bool { return scope.parked.oldest(f.id) != 0 }
	for _, join := range scope.node.joins {
		if first := slices.IndexFunc(join.incoming, filled); first >= 0 && !r.heldUp(scope, join, filled) {
			t := r.token(scope.parked.oldest(join.incoming[first].id))
			scope.parked.remove(t.via.id, t.key)
			r.merge(scope, t)
			r.conclude(t)
			return // its leaving brings the others up again
		}
	}
}

func (r *run) heldUp(scope *token, join *node, filled func(*flow) bool) bool {
	gateway := join.behaviour.(inclusiveGateway)
	for key := range scope.children.All() {
		if gateway.holdsUp(r.peek(key).node, filled) {
			return true
		}
	}
	return false
}

// eventGateway waits for all the events after it, and takes the flow to the first that occurs.
type eventGateway struct{}

func (eventGateway) enter(r *run, t *token) {
	events := make([]*node, len(t.node.outgoing))
	for i, f := range t.node.outgoing {
		events[i] = f.target
	}
	r.awaitEvents(t, events)
}
