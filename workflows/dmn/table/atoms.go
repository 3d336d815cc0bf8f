package table

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// The constants in a column, its points, divide its values into atoms: sets of values that no
// constant cell can distinguish. With n points, atom 2i+1 is point i, the even atoms up to 2n are
// the intervals around the points, and atom 2n+1 is null. For example, the points 5 and 9 yield the
// atoms <5, 5, (5..9), 9, >9 and null.

// atomRange is the atoms from low up to but not including high.
type atomRange struct{ low, high int }

// atomSet is a set of atoms, as sorted ranges that do not touch.
type atomSet []atomRange

// normalized returns the set with its ranges sorted and merged, and without empty ones. It reorders
// a.
func (a atomSet) normalized() atomSet {
	slices.SortFunc(a, func(x, y atomRange) int { return cmp.Compare(x.low, y.low) })
	var merged atomSet
	for _, r := range a {
		switch last := len(merged) - 1; {
		case r.low >= r.high:
		case last >= 0 && r.low <= merged[last].high:
			merged[last].high = max(merged[last].high, r.high)
		default:
			merged = append(merged, r)
		}
	}
	return merged
}

// complement returns the atoms below limit that are not in the set.
func (a atomSet) complement(limit int) atomSet {
	var others atomSet
	low := 0
	for _, r := range a {
		others = append(others, atomRange{low, r.low})
		low = r.high
	}
	return append(others, atomRange{low, limit}).normalized()
}

// firstIn returns the first range of the set's intersection with r.
func (a atomSet) firstIn(r atomRange) (atomRange, bool) {
	i, _ := slices.BinarySearchFunc(a, r.low+1, func(x atomRange, low int) int { return cmp.Compare(x.high, low) })
	if i == len(a) || a[i].low >= r.high || r.low >= r.high {
		return atomRange{}, false
	}
	return atomRange{max(a[i].low, r.low), min(a[i].high, r.high)}, true
}

// column holds what can be computed about an input column without knowing the input.
type column struct {
	points []feel.Value // the constants in its cells, sorted
	// cells holds what each rule matches. One that is not constant holds every atom, and is marked unknown.
	cells   []atomSet
	unknown []bool
	// domain is the atoms that an input can belong to.
	domain atomSet
	// tree is a segment tree: leaf i is at len(tree)/2+i, and a node lists the rules that match all of its leaves.
	tree [][]int32
}

func (c *column) nullAtom() int { return 2*len(c.points) + 1 }

// atomOf returns the atom that v belongs to. It reports false if v cannot be compared with the
// column's constants.
func (c *column) atomOf(v feel.Value) (int, bool) {
	if v.Kind() == feel.KindNull {
		return c.nullAtom(), true
	}
	if len(c.points) > 0 && !canCompare(c.points[0], v) {
		return 0, false
	}
	i, found := slices.BinarySearchFunc(c.points, v, compareValues)
	if found {
		return 2*i + 1, true
	}
	return 2 * i, true
}

func canCompare(a, b feel.Value) bool {
	_, ok := boxed.Compare(a, b)
	return ok
}

// compareValues orders two values that are known to be comparable.
func compareValues(a, b feel.Value) int {
	result, _ := boxed.Compare(a, b)
	return result
}

// Prepare builds the index and what the analysis needs. It must be called once the table is complete.
func (t *Table) Prepare() {
	// One array for all rules, so that trying them in order reads memory in order.
	cells := make([]*boxed.Tests, 0, len(t.Rules)*len(t.Inputs))
	for i, rule := range t.Rules {
		cells = append(cells, rule.When...)
		t.Rules[i].When = slices.Clip(cells[len(cells)-len(rule.When):])
	}
	t.columns = make([]column, len(t.Inputs))
	for i := range t.columns {
		t.columns[i] = t.newColumn(i)
	}
}

// newColumn collects the points of the input column at index, computes the atoms that each rule
// matches, and indexes them.
func (t *Table) newColumn(index int) column {
	var c column
	input := t.Inputs[index]
	extents := map[*boxed.Tests]*boxed.Extent{}
	for _, rule := range t.Rules {
		c.addPoints(rule.When[index], extents)
	}
	if input.Allowed != nil {
		c.addPoints(input.Allowed, extents)
	}
	if len(c.points) > 0 && c.points[0].Kind() == feel.KindBoolean {
		c.points = []feel.Value{feel.Bool(false), feel.Bool(true)}
	}
	slices.SortStableFunc(c.points, compareValues)
	c.points = slices.CompactFunc(c.points, feel.Value.Equal)

	sets := map[*boxed.Extent]atomSet{nil: {{0, c.nullAtom() + 1}}}
	for _, rule := range t.Rules {
		extent := extents[rule.When[index]]
		if _, done := sets[extent]; !done {
			sets[extent] = c.atomsOf(extent)
		}
		c.cells = append(c.cells, sets[extent])
		c.unknown = append(c.unknown, extent == nil)
	}
	c.domain = c.possibleAtoms(input, extents[input.Allowed])
	c.buildTree()
	return c
}

// addPoints adds the constants in some tests to the column's points, and stores the tests' extent
// in extents. It stores nil if the tests are not constants of the column's kind.
func (c *column) addPoints(tests *boxed.Tests, extents map[*boxed.Tests]*boxed.Extent) {
	if _, seen := extents[tests]; seen {
		return
	}
	extents[tests] = nil
	extent, ok := tests.Extent()
	points := c.points
	for _, span := range extent.Spans {
		for _, end := range [...]feel.Value{span.Low, span.High} {
			if end.Kind() != feel.KindNull {
				points = append(points, end)
				ok = ok && canCompare(points[0], end)
			}
		}
	}
	if ok {
		c.points = points
		extents[tests] = &extent
	}
}

// atomsOf returns the atoms that an extent matches.
func (c *column) atomsOf(extent *boxed.Extent) atomSet {
	var set atomSet
	for _, span := range extent.Spans {
		r := atomRange{0, c.nullAtom()}
		if span.Low.Kind() != feel.KindNull {
			r.low, _ = c.atomOf(span.Low)
			if !span.LowIncluded {
				r.low++
			}
		}
		if span.High.Kind() != feel.KindNull {
			r.high, _ = c.atomOf(span.High)
			if span.HighIncluded {
				r.high++
			}
		}
		set = append(set, r)
	}
	set = set.normalized()
	if extent.Negated {
		set = set.complement(c.nullAtom())
	}
	if extent.Null {
		set = append(set, atomRange{c.nullAtom(), c.nullAtom() + 1}).normalized()
	}
	return set
}

// possibleAtoms returns the atoms that an input can belong to. It excludes those that the column
// does not allow, and intervals that contain no value, such as the one between the integers 1 and
// 2.
func (c *column) possibleAtoms(input Input, allowed *boxed.Extent) atomSet {
	var impossible atomSet
	if allowed != nil {
		impossible = c.atomsOf(allowed).complement(c.nullAtom())
	}
	for i, point := range c.points {
		discrete := input.IsInteger || point.Kind() == feel.KindDate
		switch {
		case point.Kind() == feel.KindBoolean:
			impossible = append(impossible, atomRange{2 * i, 2*i + 1}, atomRange{2*i + 2, 2*i + 3})
		case i > 0 && discrete && boxed.AreAdjacent(c.points[i-1], point), point.Equal(feel.String("")):
			impossible = append(impossible, atomRange{2 * i, 2*i + 1})
		}
	}
	return impossible.normalized().complement(c.nullAtom() + 1)
}

// describe returns a range of atoms in words, in the notation of a cell if there is one.
func (c *column) describe(r atomRange) string {
	if r.low == c.nullAtom() {
		return "null"
	}
	r.high = min(r.high, c.nullAtom())
	if r.low == 0 && r.high == c.nullAtom() {
		return "anything"
	}
	if c.points[0].Kind() == feel.KindString && r.high > r.low+1 {
		r.low |= 1
		r.high = r.low + 1
	}
	lowIsPoint := r.low%2 == 1
	highIsPoint := r.high%2 == 0
	low := ""
	high := ""
	if r.low > 0 {
		low = values.Brief(c.points[(r.low-1)/2])
	}
	if r.high < c.nullAtom() {
		high = values.Brief(c.points[(r.high-1)/2])
	}
	pick := func(condition bool, ifTrue, ifFalse string) string {
		if condition {
			return ifTrue
		}
		return ifFalse
	}
	switch {
	case lowIsPoint && r.high == r.low+1:
		return low
	case c.points[0].Kind() == feel.KindString:
		return "a string that no rule names"
	case low == "":
		return pick(highIsPoint, "<= ", "< ") + high
	case high == "":
		return pick(lowIsPoint, ">= ", "> ") + low
	}
	return "in " + pick(lowIsPoint, "[", "(") + low + ".." + high + pick(highIsPoint, "]", ")")
}
