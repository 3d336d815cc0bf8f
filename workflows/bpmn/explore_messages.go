package bpmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
)

// conversation works out which elements of a file's pools can ever be passed. It
// takes every branch at once, so an element that it never passes is stuck on any path.
type conversation struct {
	session *Process
	reached map[*node]bool
	passed  map[*node]bool
	// waiting holds the elements to look at again once another has been reached.
	waiting map[*node][]*node
	agenda  []*node
}

// stuckOnMessages finds the elements that wait for a message whose senders, in turn, wait for them.
// It warns and no more, since send_event can deliver any message.
func (p *Process) stuckOnMessages() (problems []engine.Problem) {
	c := &conversation{session: p, reached: map[*node]bool{}, passed: map[*node]bool{}, waiting: map[*node][]*node{}}
	for _, pool := range p.pools {
		c.reach(pool.root)
	}
	for ; len(c.agenda) > 0; c.agenda = c.agenda[1:] {
		c.pass(c.agenda[0])
	}
	for n := range p.root.descendants() {
		senders := c.senders(n)
		if !c.reached[n] || c.passed[n] || len(senders) == 0 || !blocks(n) {
			continue
		}
		ids := make([]string, len(senders))
		for i, sender := range senders {
			ids[i] = sender.id
		}
		problems = append(problems, engine.Problem{File: p.file, Line: n.source.Line, Element: n.id, Severity: engine.Warning, Code: deadlock,
			Message: fmt.Sprintf("%s can wait for ever: its message comes only from %s, which no token can reach before then. Let one of the pools send before it waits.",
				n.id, near.List(ids))})
	}
	return problems
}

// blocks tells whether a token has no other way on than the element's own message.
func blocks(n *node) bool {
	return !n.is("startEvent") && !n.is("boundaryEvent") && len(n.boundaries) == 0 &&
		slices.ContainsFunc(n.incoming, func(f *flow) bool { return !f.source.is("eventBasedGateway") })
}

// senders are the elements that a node's message must come from: none, if it can do without or the outside may send it.
func (c *conversation) senders(n *node) (senders []*node) {
	if len(n.triggers) != 1 || n.triggers[0].kind != onMessage || n.is("startEvent") && n.parent == c.session.root {
		return nil
	}
	for _, id := range n.process.messageSources[n.id] {
		i := slices.IndexFunc(c.session.pools, func(pool *Process) bool { return pool.nodes[id] != nil })
		if i < 0 {
			return nil
		}
		senders = append(senders, c.session.pools[i].nodes[id])
	}
	return senders
}

func (c *conversation) reach(n *node) {
	if !c.reached[n] {
		c.reached[n] = true
		c.agenda = append(c.agenda, c.waiting[n]...)
	}
	c.agenda = append(c.agenda, n)
}

func (c *conversation) pass(n *node) {
	if c.passed[n] {
		return
	}
	for _, boundary := range n.boundaries {
		c.reach(boundary)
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
	if n.each != nil {
		c.reach(n.each)
	}
	for _, child := range n.children {
		if len(child.incoming) == 0 && !child.is("boundaryEvent") {
			c.reach(child)
		}
	}
	for _, f := range n.outgoing {
		c.reach(f.target)
	}
}
