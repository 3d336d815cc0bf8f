package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/cycles"
	"github.com/lockstep/lockstep/workflows/engine"
)

// findEndlessLoops reports the repeating items that never wait and never end, alone or by triggering each other.
func (c *Case) findEndlessLoops() (problems []engine.Problem) {
	changing, known := c.instantWrites()
	graph := make([]cycles.Node, len(c.nodes))
	for _, n := range c.nodes {
		if n.repetition == nil || n.repetition.Text == "false" || !isInstant(n) {
			continue
		}
		reads := slices.Clone(n.repetition.reads)
		var sources []*node
		if _, isMilestone := n.behaviour.(milestone); len(n.entry) == 0 && !isMilestone {
			sources = append(sources, n)
		}
		for _, entry := range n.entry {
			if len(entry.parts) != 1 || !isOnEachRun(entry.parts[0]) || entry.ifPart != nil && entry.ifPart.Text == "false" {
				continue
			}
			sources = append(sources, entry.parts[0].source)
			if entry.ifPart != nil {
				reads = append(reads, entry.ifPart.reads...)
			}
		}
		// An item outside the loop may follow one inside it, and so set a variable each time round.
		if slices.ContainsFunc(reads, func(name string) bool { return !known || changing[name] }) {
			continue
		}
		graph[n.index].Reads = reads
		for _, source := range sources {
			graph[source.index].Next = append(graph[source.index].Next, n.index)
		}
	}
	for _, group := range cycles.Endless(graph) {
		var ids, reads []string
		decisions := 0
		mayExit := false
		for _, i := range group {
			ids = append(ids, c.nodes[i].id)
			reads = append(reads, graph[i].Reads...)
			if len(graph[i].Reads) > 0 {
				decisions++
			}
			for n := c.nodes[i]; n != nil; n = n.parent {
				mayExit = mayExit || len(n.exit) > 0
			}
		}
		// Several conditions may exclude each other, and an exit criterion may end the loop.
		severity := engine.Error
		if decisions > 1 || mayExit {
			severity = engine.Warning
		}
		first := c.nodes[group[0]]
		problems = append(problems, engine.Problem{File: c.file, Line: first.source.Line, Element: first.id, Severity: severity, Code: cycles.Code, Message: cycles.Message(ids, reads)})
	}
	return problems
}

// isInstant reports whether an item completes as soon as it is entered.
func isInstant(n *node) bool {
	if n.manual != nil && n.manual.Text != "false" || n.plannedBy != nil {
		return false
	}
	switch n.behaviour.(type) {
	case nonBlockingTask, decisionTask, milestone:
		return true
	case stage:
		waits := func(child *node) bool { return len(child.entry) > 0 || !isInstant(child) }
		return len(n.children) > 0 && len(n.planningTable) == 0 && !slices.ContainsFunc(n.children, waits)
	}
	return false
}

// isOnEachRun reports whether an on-part listens for something that an instant item does each time that it runs.
func isOnEachRun(part *onPart) bool {
	return part.source != nil && slices.Contains([]transition{create, start, complete, occur}, part.event) &&
		(part.event == create || (part.event == occur) == (part.source.lifecycle == eventLifecycle))
}

// instantWrites returns the variables that can change while the case does not wait. known is false if any may.
func (c *Case) instantWrites() (changing map[string]bool, known bool) {
	changing = map[string]bool{engine.CaughtError: true}
	for _, n := range c.nodes {
		if n.counter != "" {
			changing[n.counter] = true
		}
		switch b := n.behaviour.(type) {
		case milestone:
			if b.variable != "" {
				changing[b.variable] = true
			}
		case decisionTask:
			changing[b.decision.Result] = true
			for _, output := range b.outputs {
				changing[output.Name] = true
			}
		case callTask:
			return nil, false
		}
	}
	return changing, true
}
