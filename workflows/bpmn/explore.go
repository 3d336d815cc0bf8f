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
	// maxWork bounds the search of one scope. It counts the tokens in all the states seen.
	maxWork = 1_000_000
	// maxShown is how many of a path's last elements a message names.
	maxShown = 30
)

// explorer plays the token game in one scope, as if any condition could be true or false.
//
// Branches do not affect each other until they meet, so one order of their steps
// stands for all. It moves the token that is furthest upstream: two that are bound
// for the same flow then get there together, and an inclusive join goes last.
type explorer struct {
	scope    *node
	flows    []*flow // upstream first; a marking holds their places
	place    map[*flow]int
	seen     map[string]bool
	canEnd   bool
	problems []engine.Problem
}

// marking is the flows that hold a token, in order, and how they came to.
type marking struct {
	tokens []int
	moved  *node
	before *marking
}

func explore(scope *node) []engine.Problem {
	e := &explorer{scope: scope, place: map[*flow]int{}, seen: map[string]bool{}}
	entries := [][]*node{scope.starts}
	for _, start := range startEvents(scope) {
		if !slices.Contains(scope.starts, start) {
			entries = append(entries, []*node{start})
		}
	}
	var queue []*marking
	entering := map[*node]*flow{}
	for _, n := range slices.Concat(entries...) {
		entering[n] = &flow{target: n}
	}
	e.rank(slices.Concat(entries...), entering)
	for _, starts := range entries {
		first := &marking{}
		for _, n := range starts {
			first.tokens = append(first.tokens, e.place[entering[n]])
		}
		slices.Sort(first.tokens)
		queue = append(queue, first)
	}
	for work := 0; len(queue) > 0; queue = queue[1:] {
		next := e.successors(queue[0])
		work += len(next) * (len(queue[0].tokens) + 4)
		if work > maxWork {
			e.report(engine.Warning, extension.CodeLimit, scope, fmt.Sprintf(
				"%s has too many states to search them all for deadlocks. Moving parts into subprocesses helps.", scope.id))
			break
		}
		for _, m := range next {
			if key := fmt.Sprint(m.tokens); !e.seen[key] && !e.doubled(m) {
				e.seen[key] = true
				queue = append(queue, m)
			}
		}
	}
	for i, problem := range e.problems {
		// In a drawing, the conditions that it leaves unsaid may rule the path out.
		if problem.Code == deadlock && e.canEnd && !scope.process.native {
			e.problems[i].Severity = engine.Warning
		}
	}
	return e.problems
}

// rank orders the flows by their targets, in reverse postorder.
func (e *explorer) rank(starts []*node, entering map[*node]*flow) {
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
				e.place[f] = len(e.flows)
				e.flows = append(e.flows, f)
			}
		}
	}
}

func (e *explorer) successors(m *marking) []*marking {
	n, consumed := e.enabled(m)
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
			if !f.target.is("endEvent") || len(f.target.triggers) > 0 && !slices.Contains(tokens, e.place[f]) { // an end takes any number of tokens
				tokens = append(tokens, e.place[f])
			}
		}
		slices.Sort(tokens)
		next = append(next, &marking{tokens, outcome.through, m})
	}
	e.canEnd = e.canEnd || len(next) == 0
	return next
}

// enabled picks the node to move, with the flows whose tokens it takes.
func (e *explorer) enabled(m *marking) (*node, []*flow) {
	filled := func(f *flow) bool { _, found := slices.BinarySearch(m.tokens, e.place[f]); return found }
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
		if !slices.ContainsFunc(m.tokens, func(token int) bool { return gateway.holdsUp(e.flows[token].target, filled) }) {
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

// outcomes is empty for an event that ends the whole scope.
func outcomes(n *node) []outcome {
	if n.is("endEvent") && cmp.Or(n.trigger(onTerminate), n.trigger(onError), n.trigger(onCancel)) != nil || escalatesOut(n) {
		return nil
	}
	var own []outcome
	for _, flows := range splits(n) {
		own = append(own, outcome{n, flows})
	}
	all := slices.Clone(own)
	for _, boundary := range n.boundaries {
		for _, flows := range splits(boundary) {
			if boundary.trigger(onCompensate) != nil {
				break
			}
			if boundary.interrupting {
				all = append(all, outcome{boundary, flows})
				continue
			}
			for _, also := range own {
				all = append(all, outcome{boundary, slices.Concat(also.flows, flows)})
			}
		}
	}
	return all
}

// escalatesOut tells whether an event throws an escalation that interrupts its scope.
func escalatesOut(n *node) bool {
	thrown := n.trigger(onEscalation)
	for scope := n.parent; thrown != nil && scope != nil; scope = scope.parent {
		for _, event := range slices.Concat(scope.handlers, scope.boundaries) {
			if on := event.trigger(onEscalation); on != nil && (on.name == "" || on.name == thrown.name) {
				return event.interrupting
			}
		}
	}
	return false
}

// splits lists the sets of flows that can leave a node together.
func splits(n *node) [][]*flow {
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
		case f == n.fallback && !f.open:
		case f.open || f.guard != nil && f.guard.Text != "true":
			sometimes = append(sometimes, f)
		default:
			always = append(always, f)
		}
	}
	var all [][]*flow
	for _, flows := range subsets(sometimes, true) {
		all = append(all, slices.Concat(always, flows))
	}
	if n.fallback != nil && !n.fallback.open && !slices.ContainsFunc(always, func(f *flow) bool { return f.guard != nil }) {
		return append(all, append(always, n.fallback))
	}
	if len(always) > 0 || len(sometimes) == 0 {
		all = append(all, always)
	}
	return all
}

// doubled reports two tokens on one flow. The search ends there, since tokens could pile up without bound.
func (e *explorer) doubled(m *marking) bool {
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

func (e *explorer) reportDeadlock(m *marking) {
	join := e.flows[m.tokens[0]].target
	var missing []string
	for _, f := range join.incoming {
		if !slices.Contains(m.tokens, e.place[f]) {
			missing = append(missing, f.source.id)
		}
	}
	e.report(engine.Error, deadlock, join, fmt.Sprintf(
		"%s can wait for ever: nothing comes from %s. Join branches that exclude each other with an exclusive or an inclusive gateway. Path: %s.",
		join.id, strings.Join(missing, ", "), m.path(join)))
}

// report keeps the first problem of each code at each node, which has the shortest path.
func (e *explorer) report(severity engine.Severity, code string, at *node, message string) {
	if !slices.ContainsFunc(e.problems, func(p engine.Problem) bool { return p.Code == code && p.Element == at.id }) {
		e.problems = append(e.problems, engine.Problem{File: at.process.file, Line: at.source.Line, Element: at.id, Severity: severity, Code: code, Message: message})
	}
}

func (m *marking) path(last *node) string {
	ids := []string{last.id}
	for ; m.moved != nil && len(ids) < maxShown; m = m.before {
		ids = append(ids, m.moved.id)
	}
	if m.moved != nil {
		ids = append(ids, "…")
	}
	slices.Reverse(ids)
	return strings.Join(ids, " → ")
}
