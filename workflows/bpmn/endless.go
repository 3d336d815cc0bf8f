package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/cycles"
	"github.com/lockstep/lockstep/workflows/engine"
)

// findEndlessLoops reports the loops that never wait and never end: those of flows, and those of a repeated activity.
func (p *Process) findEndlessLoops() (problems []engine.Problem) {
	var nodes []*node
	var graph []cycles.Node
	position := map[*node]int{}
	for n := range p.root.descendants() {
		var described cycles.Node
		if n != p.root && addInstantWrites(&described, n) {
			position[n] = len(nodes)
			nodes = append(nodes, n)
			graph = append(graph, described)
		}
	}
	for i, n := range nodes {
		for _, f := range instantFlows(n) {
			if f.guard != nil {
				graph[i].Reads = append(graph[i].Reads, f.guard.Expression.Variables()...)
			}
			if next, isInstant := position[f.target]; isInstant {
				graph[i].Next = append(graph[i].Next, next)
			}
		}
		switch n.behaviour.(type) {
		case parallelGateway, inclusiveGateway:
			graph[i].Joins = len(n.incoming)
		}
		// The body of a standard loop has no flows, and follows itself.
		if loop, ok := n.parent.behaviour.(standardLoop); ok && loop.maximum < 0 && loop.condition != nil && loop.condition.Text != "false" {
			graph[i].Next = []int{i}
			graph[i].Reads = loop.condition.Expression.Variables()
			graph[i].Writes = append(graph[i].Writes, loopCounter)
		}
	}
	forks, interrupts := p.concurrency()
	for _, group := range cycles.Endless(graph) {
		var ids, reads []string
		decisions := 0
		for _, i := range group {
			ids = append(ids, nodes[i].id)
			reads = append(reads, graph[i].Reads...)
			if len(graph[i].Reads) > 0 {
				decisions++
			}
		}
		// Several conditions may exclude each other, and another branch may set a variable or interrupt the loop.
		severity := engine.Error
		if decisions > 1 || forks && decisions > 0 || interrupts {
			severity = engine.Warning
		}
		first := nodes[group[0]]
		problems = append(problems, engine.Problem{File: p.file, Line: first.source.Line, Element: first.id, Severity: severity, Code: cycles.Code, Message: cycles.Message(ids, reads)})
	}
	return problems
}

// addInstantWrites adds the variables that a node sets to a description. It returns false if the node may wait, or throws anything.
func addInstantWrites(described *cycles.Node, n *node) bool {
	addResult := func(variable string) {
		described.Writes = append(described.Writes, variable)
		described.WritesAny = described.WritesAny || variable == ""
	}
	for _, m := range slices.Concat(n.inputs, n.outputs) {
		described.Writes = append(described.Writes, m.target[0])
	}
	switch b := n.behaviour.(type) {
	case passThrough, exclusiveGateway, parallelGateway, inclusiveGateway:
	case scriptTask:
		addResult(b.result)
	case ruleTask:
		addResult(b.decision.Result)
	case throwEvent:
		return len(n.messages) == 0 && !slices.ContainsFunc(n.triggers, func(t *trigger) bool { return t.kind != onLink })
	case subprocess:
		if slices.ContainsFunc(n.children, func(child *node) bool { return child.choice != nil || !addInstantWrites(described, child) }) {
			return false
		}
	default:
		return false
	}
	return len(n.messages) == 0 && len(n.boundaries) == 0
}

// instantFlows returns the flows that a token may take out of a node without anyone's choice.
func instantFlows(n *node) (flows []*flow) {
	if n.choice != nil && n.choice.many {
		return nil
	}
	_, isExclusive := n.behaviour.(exclusiveGateway)
	for _, f := range n.outgoing {
		if !f.inChoice && (f.guard == nil || f.guard.Text != "false") {
			flows = append(flows, f)
		}
	}
	always := slices.IndexFunc(flows, func(f *flow) bool { return f.guard != nil && f.guard.Text == "true" })
	switch {
	case always < 0:
		return flows
	case isExclusive: // Only the conditions before it can still be tried.
		return slices.DeleteFunc(flows[:always+1], func(f *flow) bool { return f.guard == nil })
	}
	return slices.DeleteFunc(flows, func(f *flow) bool { return f == n.defaultFlow })
}

// concurrency reports whether the process can have several branches at once, and whether one could be interrupted while it does not wait.
func (p *Process) concurrency() (forks, interrupts bool) {
	throws := false
	for n := range p.root.descendants() {
		_, isExclusive := n.behaviour.(exclusiveGateway)
		_, isMultiple := n.behaviour.(multiInstance)
		_, isThrow := n.behaviour.(throwEvent)
		isSideBranch := len(n.triggers) > 0 && !n.interrupting
		forks = forks || len(n.outgoing) > 1 && !isExclusive || len(n.starts) > 1 || isMultiple || isSideBranch
		throws = throws || isThrow && len(n.triggers) > 0 && n.trigger(onLink) == nil
		interrupts = interrupts || n.trigger(onCondition) != nil
	}
	return forks, interrupts || forks && throws
}
