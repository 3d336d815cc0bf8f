package table

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// maxIndexedRanges limits the size of the index. A cell with more ranges is indexed as the one
// range that encloses them.
const maxIndexedRanges = 16

// buildTree builds the column's segment tree, which finds the rules that may match an atom.
func (c *column) buildTree() {
	leaves := c.nullAtom() + 1
	c.tree = make([][]int32, 2*leaves)
	for rule, cell := range c.cells {
		if len(cell) > maxIndexedRanges {
			cell = atomSet{{cell[0].low, cell[len(cell)-1].high}}
		}
		for _, r := range cell {
			if r.high-r.low == leaves {
				c.tree[1] = append(c.tree[1], int32(rule))
				continue
			}
			for low, high := r.low+leaves, r.high+leaves; low < high; low, high = (low+1)/2, high/2 {
				if low%2 == 1 {
					c.tree[low] = append(c.tree[low], int32(rule))
				}
				if high%2 == 1 {
					c.tree[high-1] = append(c.tree[high-1], int32(rule))
				}
			}
		}
	}
}

// candidates returns, in order, the rules that the most selective column does not rule out. The
// index only saves work: the caller must still test their cells.
func (t *Table) candidates(run *values.Run, inputs []feel.Value) []int32 {
	var best *column
	bestLeaf := 0
	fewest := len(t.Rules)
	for i := range t.columns {
		c := &t.columns[i]
		atom, ok := c.atomOf(inputs[i])
		if !ok {
			continue
		}
		leaf := len(c.tree)/2 + atom
		count := 0
		for node := leaf; node > 0; node /= 2 {
			count += len(c.tree[node])
		}
		if count < fewest {
			best = c
			bestLeaf = leaf
			fewest = count
		}
	}
	run.Spend(2*len(t.columns) + fewest/8)
	rules := make([]int32, 0, fewest)
	if best == nil {
		for rule := range t.Rules {
			rules = append(rules, int32(rule))
		}
		return rules
	}
	for node := bestLeaf; node > 0; node /= 2 {
		rules = append(rules, best.tree[node]...)
	}
	slices.Sort(rules)
	return rules
}
