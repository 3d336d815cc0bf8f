package layout

import (
	"cmp"
	"slices"
)

// cell is a node's place in a scope's grid. A boundary event shares its host's.
type cell struct {
	node        *Node
	order       int // in the file
	next        []*link
	column, row int
	placed      bool
	score       int   // of the best path from here to an end
	best        *cell // the next on that path
}

// link is a flow between two cells.
type link struct {
	to         *cell
	exception  bool // it leaves a boundary event
	isBackward bool // it closes a loop, so it may point left
}

// assignCells puts a scope's nodes in columns and rows, with the main path along row 0. Each node
// is one column to the right of its predecessors, ignoring loops.
func assignCells(scope *Node) []*cell {
	var cells []*cell
	cellOf := map[*Node]*cell{}
	for _, n := range scope.Children {
		if n.Host == nil {
			cellOf[n] = &cell{node: n, order: len(cells)}
			cells = append(cells, cellOf[n])
		}
	}
	for _, e := range scope.Flows {
		from := cellOf[cmp.Or(e.From.Host, e.From)]
		to := cellOf[cmp.Or(e.To.Host, e.To)]
		from.next = append(from.next, &link{to: to, exception: e.From.Host != nil})
	}
	if len(cells) == 0 {
		return nil
	}
	roots := slices.Clone(cells)
	slices.SortStableFunc(roots, func(a, b *cell) int { return cmp.Compare(startRank(a.node), startRank(b.node)) })
	sorted := breakLoops(roots)
	for _, c := range slices.Backward(sorted) {
		c.chooseBestPath()
	}
	markRejoiningLinks(roots[0], cells)
	for _, c := range sorted {
		for _, l := range c.next {
			if !l.isBackward {
				l.to.column = max(l.to.column, c.column+1)
			}
		}
	}
	rows := occupiedRows{}
	for _, root := range roots {
		if !root.placed {
			rows.place(root)
		}
	}
	return cells
}

// startRank orders the nodes from which a search starts: start events, then nodes that no flow
// leads to, then the rest.
func startRank(n *Node) int {
	switch {
	case n.Kind == "startEvent":
		return 0
	case len(n.In) == 0:
		return 1
	}
	return 2
}

// breakLoops marks each link that closes a loop as backward, and returns the cells in an order in
// which all other links point forward.
func breakLoops(roots []*cell) []*cell {
	var sorted []*cell
	seen := map[*cell]bool{}
	open := map[*cell]bool{}
	var visit func(c *cell)
	visit = func(c *cell) {
		seen[c] = true
		open[c] = true
		// Visit the normal flows first, so that what an exception leads back to is already on the
		// path.
		slices.SortStableFunc(c.next, func(a, b *link) int { return cmp.Compare(a.penalty(), b.penalty()) })
		for _, l := range c.next {
			l.isBackward = open[l.to]
			if !seen[l.to] {
				visit(l.to)
			}
		}
		open[c] = false
		sorted = append(sorted, c)
	}
	for _, root := range roots {
		if !seen[root] {
			visit(root)
		}
	}
	slices.Reverse(sorted)
	return sorted
}

// penalty returns how unlikely a link is to be part of the main path.
func (l *link) penalty() int {
	switch {
	case l.exception:
		return 100
	case slices.ContainsFunc(l.to.node.In, func(e *Edge) bool { return e.From.Host != nil }):
		return 3
	case l.to.node.Kind == "scriptTask":
		return 2
	}
	return 0
}

// chooseBestPath sets the cell's best successor: the one on the path with the most activities that
// reaches a normal end. Its successors must have been scored.
func (c *cell) chooseBestPath() {
	const badEnd = -1000
	for _, l := range c.next {
		if score := l.to.score - l.penalty(); !l.isBackward && (c.best == nil || score > c.score) {
			c.best = l.to
			c.score = score
		}
	}
	if c.best == nil && (len(c.next) > 0 || slices.Contains(c.node.Triggers, "error")) {
		c.score = badEnd
	}
	if c.node.Class <= Subprocess {
		c.score++
	}
}

// markRejoiningLinks marks as backward the links by which a side path rejoins the main path, if the
// author wrote the side path later, as for what to do when stuck. Otherwise they would push the
// main path apart.
func markRejoiningLinks(start *cell, cells []*cell) {
	main := map[*cell]bool{}
	for c := start; c != nil; c = c.best {
		main[c] = true
		if c.best != nil && c.best.order < c.order {
			return // the file's order says nothing
		}
	}
	for _, c := range cells {
		for _, l := range c.next {
			if !main[c] && main[l.to] && l.to.order < c.order {
				l.isBackward = true
				if c.best == l.to {
					c.best = nil
				}
			}
		}
	}
}

// occupiedRows records the ranges of columns that are taken in each row.
type occupiedRows map[int][][2]int

// place assigns rows to all the cells that root leads to. Each chain of cells gets the nearest row
// that has room for it.
func (r occupiedRows) place(root *cell) {
	first := 0
	for len(r[first]) > 0 {
		first++
	}
	queue := r.placeChain(root, root.column, first, 1)
	// What branches off last lies nearest, so that earlier branches pass outside it and do not cross it.
	slices.Reverse(queue)
	for i := 0; i < len(queue); i++ {
		c := queue[i]
		for _, l := range c.next {
			if l.to.placed || l.isBackward {
				continue
			}
			// A loop goes over the top, which leaves the space below for exceptions.
			step := 1
			if c.row < 0 || c.row == 0 && !l.exception && l.to.leadsToLoop() {
				step = -1
			}
			queue = append(queue, r.placeChain(l.to, c.column, c.row+step, step)...)
		}
	}
}

// leadsToLoop reports whether the cell is a script on the way to a gateway that loops.
func (c *cell) leadsToLoop() bool {
	return c.node.Kind == "scriptTask" && len(c.next) == 1 && slices.ContainsFunc(c.next[0].to.next, func(l *link) bool { return l.isBackward })
}

// placeChain places first and its best successors in one row, and returns them. It tries row, and
// then moves by step until the columns starting at from are free.
func (r occupiedRows) placeChain(first *cell, from, row, step int) []*cell {
	var chain []*cell
	span := [2]int{from, from}
	for c := first; c != nil && !c.placed; c = c.best {
		if row < 0 && (&link{to: c}).penalty() > 2 {
			break // it belongs below, with the exceptions that lead to it
		}
		span[1] = c.column
		chain = append(chain, c)
		c.placed = true
	}
	for slices.ContainsFunc(r[row], func(taken [2]int) bool { return taken[0] <= span[1] && span[0] <= taken[1] }) {
		row += step
	}
	r[row] = append(r[row], span)
	for _, c := range chain {
		c.row = row
	}
	return chain
}
