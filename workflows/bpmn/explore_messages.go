package bpmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
)

// messageAnalysis works out which elements of a file's pools can ever be passed. It takes every
// branch at once, so an element that it never passes is stuck on every path.
type messageAnalysis struct {
	main    *Process       // the process being checked
	reached map[*node]bool // a token can arrive at the node
	passed  map[*node]bool // a token can leave the node
	// waiting maps a sender to the elements to examine again once the sender is reached.
	waiting map[*node][]*node
	agenda  []*node
}

// findMessageDeadlocks finds the elements that wait for a message whose senders in turn wait for
// them. These are only warnings, because send_event can deliver any message.
func (p *Process) findMessageDeadlocks() (problems []engine.Problem) {
	c := &messageAnalysis{main: p, reached: map[*node]bool{}, passed: map[*node]bool{}, waiting: map[*node][]*node{}}
	for _, pool := range p.pools {
		c.markReached(pool.root)
	}
	for ; len(c.agenda) > 0; c.agenda = c.agenda[1:] {
		c.tryPass(c.agenda[0])
	}
	for n := range p.root.descendants() {
		senders := c.senders(n)
		if !c.reached[n] || c.passed[n] || len(senders) == 0 || !onlyMessageContinues(n) {
			continue
		}
		ids := make([]string, len(senders))
		for i, sender := range senders {
			ids[i] = sender.id
		}
		problems = append(problems, engine.Problem{File: p.file, Line: n.source.Line, Element: n.id, Severity: engine.Warning, Code: codeDeadlock,
			Message: fmt.Sprintf("%s can wait forever: its message comes only from %s, which no token can reach before then. Let one of the pools send before it waits.",
				n.id, suggest.List(ids))})
	}
	return problems
}

// onlyMessageContinues reports whether a token at the node can continue only when the node's
// message arrives.
func onlyMessageContinues(n *node) bool {
	return !n.is("startEvent") && !n.is("boundaryEvent") && len(n.boundaries) == 0 &&
		slices.ContainsFunc(n.incoming, func(f *flow) bool { return !f.source.is("eventBasedGateway") })
}

// senders returns the elements that a node's message must come from. It returns none if the node
// needs no message, or if the message may come from outside the model.
func (c *messageAnalysis) senders(n *node) (senders []*node) {
	if len(n.triggers) != 1 || n.triggers[0].kind != onMessage || n.is("startEvent") && n.parent == c.main.root {
		return nil
	}
	for _, id := range n.process.messageSources[n.id] {
		i := slices.IndexFunc(c.main.pools, func(pool *Process) bool { return pool.nodes[id] != nil })
		if i < 0 {
			return nil
		}
		senders = append(senders, c.main.pools[i].nodes[id])
	}
	return senders
}

// markReached records that a token can arrive at n, and queues n and the elements that wait for its
// message.
func (c *messageAnalysis) markReached(n *node) {
	if !c.reached[n] {
		c.reached[n] = true
		c.agenda = append(c.agenda, c.waiting[n]...)
	}
	c.agenda = append(c.agenda, n)
}

// tryPass marks n as passed and its successors as reached, unless n still lacks a branch or a
// message.
func (c *messageAnalysis) tryPass(n *node) {
	if c.passed[n] {
		return
	}
	for _, boundary := range n.boundaries {
		c.markReached(boundary)
	}
	if n.is("parallelGateway") && slices.ContainsFunc(n.incoming, func(f *flow) bool { return !c.passed[f.source] }) {
		return
	}
	if senders := c.senders(n); len(senders) > 0 && !slices.ContainsFunc(senders, func(sender *node) bool { return c.reached[sender] }) {
		for _, sender := range senders {
			c.waiting[sender] = append(c.waiting[sender], n)
		}
		return
	}
	c.passed[n] = true
	if n.loopBody != nil {
		c.markReached(n.loopBody)
	}
	for _, child := range n.children {
		if len(child.incoming) == 0 && !child.is("boundaryEvent") {
			c.markReached(child)
		}
	}
	for _, f := range n.outgoing {
		c.markReached(f.target)
	}
}
