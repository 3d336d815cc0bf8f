package bpmn

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/workflows/engine"
)

// exclusiveGateway passes each token on along one flow.
type exclusiveGateway struct{}

func (exclusiveGateway) enter(r *run, t *token) { r.leave(t) }

func (exclusiveGateway) route(r *run, t *token) ([]*flow, *incident) {
	return r.applicableFlows(t, true)
}

// parallelGateway waits for a token on each incoming flow, then takes every outgoing one.
type parallelGateway struct{}

// enter parks the token until every other incoming flow has one, and then joins them.
func (parallelGateway) enter(r *run, t *token) {
	scope := r.mutableToken(t.parent)
	empty := func(f *flow) bool { return f != t.via && scope.parked.oldest(f.id) == 0 }
	// Every other flow needs a parked token, so comparing the counts first often saves the search.
	if scope.parked.size() < len(t.node.incoming)-1 || slices.ContainsFunc(t.node.incoming, empty) {
		r.park(scope, t)
		return
	}
	r.consumeJoinedTokens(scope, t)
	r.leave(t)
}

//nolint:unparam // the signature is a router's
func (parallelGateway) route(_ *run, t *token) ([]*flow, *incident) { return t.node.outgoing, nil }

// park makes a token wait at a join for the other branches.
func (r *run) park(scope, t *token) {
	t.phase = joining
	scope.parked.add(t.via.id, t.key, struct{}{})
	r.recordTransition(t, engine.StateWaiting, nil)
	r.scheduleJoinCheck(scope)
	if _, ok := scope.node.behaviour.(adHoc); ok { // it may be idle now
		r.proceed(scope)
	}
}

// consumeJoinedTokens removes the oldest parked token from each of a join's incoming flows, except
// the one that t arrived on.
func (r *run) consumeJoinedTokens(scope, t *token) {
	for _, f := range t.node.incoming {
		if partner := r.mutableToken(scope.parked.oldest(f.id)); f != t.via && partner != nil {
			r.cancelContents(partner)
			r.removeToken(scope, partner)
		}
	}
}

// inclusiveGateway waits for every token that can still come, then takes each flow that applies.
type inclusiveGateway struct {
	// upstream maps each node to the gateway's incoming flows that a token at that node can reach
	// without passing the gateway. It is computed on first use, when the graph is complete.
	upstream func() map[*node][]*flow
}

// newInclusiveGateway returns the behaviour of one gateway. Its upstream map is built by searching
// backwards from each incoming flow.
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
		r.park(r.mutableToken(t.parent), t)
	} else {
		r.leave(t)
	}
}

// mustWaitFor reports whether the join must wait for a token at the given node. By the standard's
// rule it must if the token can reach an empty incoming flow, and cannot reach one that already has
// a token.
func (g inclusiveGateway) mustWaitFor(at *node, filled func(*flow) bool) bool {
	reachable := g.upstream()[at]
	return len(reachable) > 0 && !slices.ContainsFunc(reachable, filled)
}

// scheduleJoinCheck queues a check of the scope's inclusive joins, because any token that moves or
// ends may release one.
func (r *run) scheduleJoinCheck(scope *token) {
	if len(scope.node.joins) == 0 || scope.parked.size() == 0 {
		return
	}
	if n := len(r.joinsToCheck); n == 0 || r.joinsToCheck[n-1] != scope.key {
		r.joinsToCheck = append(r.joinsToCheck, scope.key)
	}
}

// tryInclusiveJoins fires the first inclusive join of the scope that no longer has to wait. The
// scope may be nil.
func (r *run) tryInclusiveJoins(scope *token) {
	if scope == nil || scope.parked.size() == 0 {
		return
	}
	filled := func(f *flow) bool { return scope.parked.oldest(f.id) != 0 }
	for _, join := range scope.node.joins {
		if first := slices.IndexFunc(join.incoming, filled); first >= 0 && !r.joinMustWait(scope, join, filled) {
			t := r.mutableToken(scope.parked.oldest(join.incoming[first].id))
			scope.parked.remove(t.via.id, t.key)
			r.consumeJoinedTokens(scope, t)
			r.completeLater(t)
			return // when the token leaves, the other joins are checked again
		}
	}
}

// joinMustWait reports whether an inclusive join must wait for any token in the scope.
func (r *run) joinMustWait(scope *token, join *node, filled func(*flow) bool) bool {
	gateway := join.behaviour.(inclusiveGateway)
	for key := range scope.children.All() {
		if gateway.mustWaitFor(r.peekToken(key).node, filled) {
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
