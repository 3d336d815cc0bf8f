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

type link struct {
	to        *cell
	exception bool // it leaves a boundary event
	loose     bool // it closes a loop, so it may point left
}

// grid puts a scope's nodes in columns and rows, with the main path along row 0.
func grid(scope *Node) []*cell {
	var cells []*cell
	of := map[*Node]*cell{}
	for _, n := range scope.Children {
		if n.Host == nil {
			of[n] = &cell{node: n, order: len(cells)}
			cells = append(cells, of[n])
		}
	}
	for _, e := range scope.Flows {
		from := of[cmp.Or(e.From.Host, e.From)]
		to := of[cmp.Or(e.To.Host, e.To)]
		from.next = append(from.next, &link{to: to, exception: e.From.Host != nil})
	}
	if len(cells) == 0 {
		return nil
	}
	roots := slices.Clone(cells)
	slices.SortStableFunc(roots, func(a, b *cell) int { return cmp.Compare(lateness(a.node), lateness(b.node)) })
	sorted := breakLoops(roots)
	for _, c := range slices.Backward(sorted) {
		c.rate()
	}
	loosenReturns(roots[0], cells)
	for _, c := range sorted {
		for _, l := range c.next {
			if !l.loose {
				l.to.column = max(l.to.column, c.column+1)
			}
		}
	}
	rows := rows{}
	for _, root := range roots {
		if !root.placed {
			rows.place(root)
		}
	}
	return cells
}

func lateness(n *Node) int {
	switch {
	case n.Kind == "startEvent":
		return 0
	case len(n.In) == 0:
		return 1
	}
	return 2
}

// breakLoops loosens each link that closes a loop, and returns the cells in an order in which all others point forward.
func breakLoops(roots []*cell) []*cell {
	var sorted []*cell
	seen := map[*cell]bool{}
	open := map[*cell]bool{}
	var visit func(c *cell)
	visit = func(c *cell) {
		seen[c] = true
		open[c] = true
		// The usual ways first: what an exception leads back to is then on the path already.
		slices.SortStableFunc(c.next, func(a, b *link) int { return cmp.Compare(a.detour(), b.detour()) })
		for _, l := range c.next {
			l.loose = open[l.to]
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

// detour is how unlike a step of the main path a link is.
func (l *link) detour() int {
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

// rate finds the path with the most work on it that ends well.
func (c *cell) rate() {
	const badEnd = -1000
	for _, l := range c.next {
		if score := l.to.score - l.detour(); !l.loose && (c.best == nil || score > c.score) {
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

// loosenReturns keeps side paths that the author wrote after the main path, such as
// what to do when stuck, from pushing it apart where they rejoin it.
func loosenReturns(start *cell, cells []*cell) {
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
				l.loose = true
				if c.best == l.to {
					c.best = nil
				}
			}
		}
	}
}

// rows records the columns that are taken in each row.
type rows map[int][][2]int

// place gives each chain of cells that the root leads to the nearest row with room for it.
func (r rows) place(root *cell) {
	first := 0
	for len(r[first]) > 0 {
		first++
	}
	queue := r.chain(root, root.column, first, 1)
	// What branches off last lies nearest, so that earlier branches pass outside it and do not cross it.
	slices.Reverse(queue)
	for i := 0; i < len(queue); i++ {
		c := queue[i]
		for _, l := range c.next {
			if l.to.placed || l.loose {
				continue
			}
			// A way back goes over the top, which leaves the underside to exceptions.
			step := 1
			if c.row < 0 || c.row == 0 && !l.exception && l.to.turnsBack() {
				step = -1
			}
			queue = append(queue, r.chain(l.to, c.column, c.row+step, step)...)
		}
	}
}

// turnsBack tells whether the cell is a script on the way to a gateway that loops.
func (c *cell) turnsBack() bool {
	return c.node.Kind == "scriptTask" && len(c.next) == 1 && slices.ContainsFunc(c.next[0].to.next, func(l *link) bool { return l.loose })
}

func (r rows) chain(first *cell, from, row, step int) []*cell {
	var chain []*cell
	span := [2]int{from, from}
	for c := first; c != nil && !c.placed; c = c.best {
		if row < 0 && (&link{to: c}).detour() > 2 {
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
