// Package cycles finds the loops of a model that never wait, and that nothing inside them can end.
//
// Start at [Endless]. An engine describes the elements that run without waiting as a graph of [Node]. The package knows
// no notation, and reports nothing that a loop's own progress could end, such as a loop that counts.
//
// This package is not part of the promised API.
package cycles

import (
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
)

// Code is that of the problem which reports such a loop.
const Code = "ENDLESS_LOOP"

// Node is an element that runs without waiting.
type Node struct {
	// Next holds the indexes of the nodes that can follow at once.
	Next []int
	// Reads are the variables that decide what follows, and Writes are those that the node sets.
	Reads, Writes []string
	// WritesAny means that the variables which it sets are not known.
	WritesAny bool
	// Joins, if above 0, is the number of ways into a node that waits for all of them.
	Joins int
}

// Endless returns the sorted indexes of each group of nodes that form loops in which no node sets a variable that any
// of them reads. What has gone round such a loop once goes round for ever.
func Endless(nodes []Node) [][]int {
	all := make([]int, len(nodes))
	for i := range all {
		all[i] = i
	}
	var endless [][]int
	for pending := components(nodes, all); len(pending) > 0; pending = pending[1:] {
		group := pending[0]
		// A smaller loop, which passes none of the nodes that are left out, may still be endless.
		rest := withoutProgress(nodes, group)
		if len(rest) == len(group) {
			endless = append(endless, group)
		} else {
			pending = append(pending, components(nodes, rest)...)
		}
	}
	return endless
}

// withoutProgress returns a group without the nodes that could end its loops: those that set a variable which the
// group reads, and joins that wait for something outside it.
func withoutProgress(nodes []Node, group []int) []int {
	read := map[string]bool{}
	arrivals := map[int]int{}
	for _, i := range group {
		for _, name := range nodes[i].Reads {
			read[name] = true
		}
		for _, next := range nodes[i].Next {
			arrivals[next]++
		}
	}
	return slices.DeleteFunc(slices.Clone(group), func(i int) bool {
		n := nodes[i]
		return arrivals[i] < n.Joins || n.WritesAny && len(read) > 0 || slices.ContainsFunc(n.Writes, func(name string) bool { return read[name] })
	})
}

// components returns the strongly connected components that hold a cycle, among some of the nodes. It uses Tarjan's algorithm.
func components(nodes []Node, among []int) (found [][]int) {
	type mark struct {
		order, lowest int
		onStack       bool
	}
	marks := make(map[int]*mark, len(among))
	for _, i := range among {
		marks[i] = &mark{}
	}
	var stack []int
	visited := 0
	var visit func(i int)
	visit = func(i int) {
		visited++
		m := marks[i]
		*m = mark{order: visited, lowest: visited, onStack: true}
		start := len(stack)
		stack = append(stack, i)
		for _, next := range nodes[i].Next {
			other := marks[next]
			if other != nil && other.order == 0 {
				visit(next)
			}
			if other != nil && other.onStack {
				m.lowest = min(m.lowest, other.lowest)
			}
		}
		if m.lowest < m.order {
			return
		}
		group := slices.Sorted(slices.Values(stack[start:]))
		stack = stack[:start]
		for _, member := range group {
			marks[member].onStack = false
		}
		if len(group) > 1 || slices.Contains(nodes[i].Next, i) {
			found = append(found, group)
		}
	}
	for _, i := range among {
		if marks[i].order == 0 {
			visit(i)
		}
	}
	return found
}

// Message describes a loop through the elements with these ids, whose conditions read these variables.
func Message(ids, reads []string) string {
	text := "The loop through " + suggest.List(ids) + " waits for nothing, and "
	if len(reads) == 0 {
		return text + "no condition ends it. Add a way out, or an activity or a timer."
	}
	names := suggest.List(slices.Compact(slices.Sorted(slices.Values(reads))))
	return text + "nothing in it sets " + names + ", so once it has gone round it never ends. Set that in the loop, or add an activity or a timer."
}
