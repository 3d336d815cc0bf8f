package bpmn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

const (
	codeMissingSync = "MISSING_SYNCHRONISATION"
	// maxSearchWork bounds the search of one scope. It counts the tokens in all the markings
	// visited.
	maxSearchWork = 1_000_000
	// maxPathElements is how many of a path's last elements a message names.
	maxPathElements = 30
)

// explorer searches one scope for deadlocks and missing synchronisation. It simulates the movement
// of tokens, assuming that any condition can be true or false.
//
// Branches do not affect each other until they meet, so it is enough to try one order of their
// steps. The explorer always moves the token that is furthest upstream. Two tokens that are heading
// for the same flow then arrive together, and an inclusive join goes last.
type explorer struct {
	scope    *node
	flows    []*flow         // upstream first
	position map[*flow]int   // the index of each flow in flows
	seen     map[string]bool // the markings visited so far
	canEnd   bool            // some path reaches the end of the scope
	problems []engine.Problem
}

// marking is one state of the search: the flows that hold a token, and the path that led there.
type marking struct {
	tokens   []int    // sorted indexes into explorer.flows
	moved    *node    // the node that was passed last
	previous *marking // the marking before that move
}

// explore searches a scope breadth first, and returns the problems that it finds.
func explore(scope *node) []engine.Problem {
	e := &explorer{scope: scope, position: map[*flow]int{}, seen: map[string]bool{}}
	queue := e.initialMarkings()
	for work := 0; len(queue) > 0; queue = queue[1:] {
		next := e.successors(queue[0])
		work += len(next) * (len(queue[0].tokens) + 4)
		if work > maxSearchWork {
			e.report(engine.Warning, extension.CodeLimit, scope, fmt.Sprintf(
				"%s has too many states to search them all for deadlocks. Moving parts into subprocesses helps.", scope.id))
			break
		}
		for _, m := range next {
			if key := fmt.Sprint(m.tokens); !e.seen[key] && !e.checkDoubleToken(m) {
				e.seen[key] = true
				queue = append(queue, m)
			}
		}
	}
	for i, problem := range e.problems {
		// A drawing may rely on conditions that it does not state, which could rule the path out.
		if problem.Code == codeDeadlock && e.canEnd && !scope.process.usesLockstep {
			e.problems[i].Severity = engine.Warning
		}
	}
	return e.problems
}

// initialMarkings orders the scope's flows, and returns one marking for each way to start the scope.
func (e *explorer) initialMarkings() []*marking {
	entries := [][]*node{e.scope.starts}
	for _, start := range startEvents(e.scope) {
		if !slices.Contains(e.scope.starts, start) {
			entries = append(entries, []*node{start})
		}
	}
	// A token lies on a flow, so each start node gets a made-up flow that enters it.
	entering := map[*node]*flow{}
	for _, n := range slices.Concat(entries...) {
		entering[n] = &flow{target: n}
	}
	e.orderFlows(slices.Concat(entries...), entering)
	var markings []*marking
	for _, starts := range entries {
		first := &marking{}
		for _, n := range starts {
			first.tokens = append(first.tokens, e.position[entering[n]])
		}
		slices.Sort(first.tokens)
		markings = append(markings, first)
	}
	return markings
}

// orderFlows fills e.flows with the flows ordered by their targets, in reverse postorder.
func (e *explorer) orderFlows(starts []*node, entering map[*node]*flow) {
	visited := map[*node]bool{}
	var order []*node
	var visit func(n *node)
	visit = func(n *node) {
		if visited[n] {
			return
		}
		visited[n] = true
		for _, boundary := range n.boundaries {
			visit(boundary)
		}
		for _, f := range slices.Backward(n.outgoing) {
			visit(f.target)
		}
		order = append(order, n)
	}
	for _, n := range starts {
		visit(n)
	}
	for _, n := range slices.Backward(order) {
		for _, f := range append(slices.Clip(n.incoming), entering[n]) {
			if f != nil {
				e.position[f] = len(e.flows)
				e.flows = append(e.flows, f)
			}
		}
	}
}

// successors returns the markings that can follow m after one move. It reports a deadlock if tokens
// remain and none can move.
func (e *explorer) successors(m *marking) []*marking {
	n, consumed := e.nextToMove(m)
	if n == nil {
		if len(m.tokens) > 0 {
			e.reportDeadlock(m)
		}
		e.canEnd = e.canEnd || len(m.tokens) == 0
		return nil
	}
	rest := slices.DeleteFunc(slices.Clone(m.tokens), func(token int) bool { return slices.Contains(consumed, e.flows[token]) })
	var next []*marking
	for _, outcome := range outcomes(n) {
		tokens := slices.Clone(rest)
		for _, f := range outcome.flows {
			// An end event takes any number of tokens. One without a trigger needs no further move.
			if f.target.is("endEvent") && (len(f.target.triggers) == 0 || slices.Contains(tokens, e.position[f])) {
				continue
			}
			tokens = append(tokens, e.position[f])
		}
		slices.Sort(tokens)
		next = append(next, &marking{tokens: tokens, moved: outcome.through, previous: m})
	}
	e.canEnd = e.canEnd || len(next) == 0
	return next
}

// nextToMove returns the most upstream node that can fire, with the flows whose tokens it consumes,
// or nil if none can.
func (e *explorer) nextToMove(m *marking) (*node, []*flow) {
	filled := func(f *flow) bool {
		_, found := slices.BinarySearch(m.tokens, e.position[f])
		return found
	}
	var inclusive []*node
	var last *node
	for _, token := range m.tokens {
		f := e.flows[token]
		if f.target == last {
			continue
		}
		last = f.target
		switch last.behaviour.(type) {
		case parallelGateway:
			if !slices.ContainsFunc(last.incoming, func(in *flow) bool { return !filled(in) }) {
				return last, append(slices.Clip(last.incoming), f)
			}
		case inclusiveGateway:
			if len(last.incoming) < 2 {
				return last, []*flow{f}
			}
			inclusive = append(inclusive, last)
		default:
			return last, []*flow{f}
		}
	}
	for _, join := range inclusive {
		gateway := join.behaviour.(inclusiveGateway)
		if !slices.ContainsFunc(m.tokens, func(token int) bool { return gateway.mustWaitFor(e.flows[token].target, filled) }) {
			return join, join.incoming
		}
	}
	return nil, nil
}

// outcome is one way to leave a node: through itself, or through one of its boundary events.
type outcome struct {
	through *node
	flows   []*flow
}

// outcomes returns every way to leave a node. It returns none for an event that ends the entire
// scope.
func outcomes(n *node) []outcome {
	if n.is("endEvent") && cmp.Or(n.trigger(onTerminate), n.trigger(onError), n.trigger(onCancel)) != nil || escalatesOut(n) {
		return nil
	}
	var normal []outcome
	for _, flows := range flowCombinations(n) {
		normal = append(normal, outcome{n, flows})
	}
	all := slices.Clone(normal)
	for _, boundary := range n.boundaries {
		for _, flows := range flowCombinations(boundary) {
			if boundary.trigger(onCompensate) != nil {
				break
			}
			if boundary.interrupting {
				all = append(all, outcome{boundary, flows})
				continue
			}
			for _, also := range normal {
				all = append(all, outcome{boundary, slices.Concat(also.flows, flows)})
			}
		}
	}
	return all
}

// escalatesOut reports whether an event throws an escalation that interrupts its scope.
func escalatesOut(n *node) bool {
	thrown := n.trigger(onEscalation)
	for scope := n.parent; thrown != nil && scope != nil; scope = scope.parent {
		for _, event := range slices.Concat(scope.eventSubprocessStarts, scope.boundaries) {
			if on := event.trigger(onEscalation); on != nil && (on.name == "" || on.name == thrown.name) {
				return event.interrupting
			}
		}
	}
	return false
}

// flowCombinations returns the sets of flows that can leave a node together.
func flowCombinations(n *node) [][]*flow {
	switch n.behaviour.(type) {
	case parallelGateway:
		return [][]*flow{n.outgoing}
	case exclusiveGateway, eventGateway:
		if len(n.outgoing) > 0 {
			return subsets(n.outgoing, false)
		}
	}
	var always, sometimes []*flow
	for _, f := range n.outgoing {
		switch {
		case f == n.defaultFlow && !f.inChoice:
		case f.inChoice || f.guard != nil && f.guard.Text != "true":
			sometimes = append(sometimes, f)
		default:
			always = append(always, f)
		}
	}
	var all [][]*flow
	for _, flows := range subsets(sometimes, true) {
		all = append(all, slices.Concat(always, flows))
	}
	// A condition that is always true rules the default flow out.
	hasTrueCondition := slices.ContainsFunc(always, func(f *flow) bool { return f.guard != nil })
	if n.defaultFlow != nil && !n.defaultFlow.inChoice && !hasTrueCondition {
		return append(all, append(always, n.defaultFlow))
	}
	if len(always) > 0 || len(sometimes) == 0 {
		all = append(all, always)
	}
	return all
}

// checkDoubleToken adds a warning and returns true if a flow holds two tokens. The search does not
// go past such a marking, because tokens could pile up without bound.
func (e *explorer) checkDoubleToken(m *marking) bool {
	for i := 1; i < len(m.tokens); i++ {
		if f := e.flows[m.tokens[i]]; m.tokens[i] == m.tokens[i-1] {
			e.report(engine.Warning, codeMissingSync, f.source, fmt.Sprintf(
				"Branches that run side by side meet at %s without a join, so %s runs more than once. Join them with a parallel or an inclusive gateway. Path: %s.",
				f.source.id, f.target.id, m.path(f.target)))
			return true
		}
	}
	return false
}

// reportDeadlock reports the join at which the first token of m is stuck.
func (e *explorer) reportDeadlock(m *marking) {
	join := e.flows[m.tokens[0]].target
	var missing []string
	for _, f := range join.incoming {
		if !slices.Contains(m.tokens, e.position[f]) {
			missing = append(missing, f.source.id)
		}
	}
	e.report(engine.Error, codeDeadlock, join, fmt.Sprintf(
		"%s can wait forever: nothing comes from %s. Join branches that exclude each other with an exclusive or an inclusive gateway. Path: %s.",
		join.id, strings.Join(missing, ", "), m.path(join)))
}

// report keeps the first problem of each code at each node, which has the shortest path.
func (e *explorer) report(severity engine.Severity, code string, at *node, message string) {
	if !slices.ContainsFunc(e.problems, func(p engine.Problem) bool { return p.Code == code && p.Element == at.id }) {
		e.problems = append(e.problems, engine.Problem{File: at.process.file, Line: at.source.Line, Element: at.id, Severity: severity, Code: code, Message: message})
	}
}

// path returns the elements that led to this marking and then to last, for a message.
func (m *marking) path(last *node) string {
	ids := []string{last.id}
	for ; m.moved != nil && len(ids) < maxPathElements; m = m.previous {
		ids = append(ids, m.moved.id)
	}
	if m.moved != nil {
		ids = append(ids, "…")
	}
	slices.Reverse(ids)
	return strings.Join(ids, " → ")
}
