package table

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
)

// The constants in a column cut its values into atoms that no constant cell
// can tell apart. With n points, atom 2i+1 is point i, the even atoms up to 2n
// are the stretches around the points, and atom 2n+1 is null.

// run is the atoms from low up to but not including high.
type run struct{ low, high int }

// atoms is a set of atoms, as runs in order and apart.
type atoms []run

func (a atoms) normalized() atoms {
	slices.SortFunc(a, func(x, y run) int { return cmp.Compare(x.low, y.low) })
	var merged atoms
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
func (a atoms) complement(limit int) atoms {
	var others atoms
	low := 0
	for _, r := range a {
		others = append(others, run{low, r.low})
		low = r.high
	}
	return append(others, run{low, limit}).normalized()
}

// firstIn returns the first run of the set within r.
func (a atoms) firstIn(r run) (run, bool) {
	i, _ := slices.BinarySearchFunc(a, r.low+1, func(x run, low int) int { return cmp.Compare(x.high, low) })
	if i == len(a) || a[i].low >= r.high || r.low >= r.high {
		return run{}, false
	}
	return run{max(a[i].low, r.low), min(a[i].high, r.high)}, true
}

// column is what is known of an input column before any input is.
type column struct {
	points []feel.Value
	// cells holds what each rule matches. One that is not constant holds every atom, and is marked unknown.
	cells   []atoms
	unknown []bool
	// domain is the atoms that an input can really be in.
	domain atoms
	// tree is a segment tree: leaf i is at len(tree)/2+i, and a node lists the rules that match all of its leaves.
	tree [][]int32
}

func (c *column) nullAtom() int { return 2*len(c.points) + 1 }

// atomOf fails on a value that cannot be compared with the column's constants.
func (c *column) atomOf(v feel.Value) (int, bool) {
	if v.Kind() == feel.KindNull {
		return c.nullAtom(), true
	}
	if len(c.points) > 0 && !canCompare(c.points[0], v) {
		return 0, false
	}
	i, found := slices.BinarySearchFunc(c.points, v, order)
	if found {
		return 2*i + 1, true
	}
	return 2 * i, true
}

func canCompare(a, b feel.Value) bool {
	_, ok := boxed.Compare(a, b)
	return ok
}

func order(a, b feel.Value) int {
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
	slices.SortStableFunc(c.points, order)
	c.points = slices.CompactFunc(c.points, feel.Value.Equal)

	sets := map[*boxed.Extent]atoms{nil: {{0, c.nullAtom() + 1}}}
	for _, rule := range t.Rules {
		extent := extents[rule.When[index]]
		if _, done := sets[extent]; !done {
			sets[extent] = c.atomsOf(extent)
		}
		c.cells = append(c.cells, sets[extent])
		c.unknown = append(c.unknown, extent == nil)
	}
	c.domain = c.possible(input, extents[input.Allowed])
	c.buildTree()
	return c
}

// addPoints notes the extent of some tests, or nil if they are not constants of the column's kind.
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

func (c *column) atomsOf(extent *boxed.Extent) atoms {
	var set atoms
	for _, span := range extent.Spans {
		r := run{0, c.nullAtom()}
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
		set = append(set, run{c.nullAtom(), c.nullAtom() + 1}).normalized()
	}
	return set
}

// possible leaves out what the column does not allow, and the stretches that hold no value.
func (c *column) possible(input Input, allowed *boxed.Extent) atoms {
	var impossible atoms
	if allowed != nil {
		impossible = c.atomsOf(allowed).complement(c.nullAtom())
	}
	for i, point := range c.points {
		discrete := input.Whole || point.Kind() == feel.KindDate
		switch {
		case point.Kind() == feel.KindBoolean:
			impossible = append(impossible, run{2 * i, 2*i + 1}, run{2*i + 2, 2*i + 3})
		case i > 0 && discrete && boxed.Adjacent(c.points[i-1], point), point.Equal(feel.String("")):
			impossible = append(impossible, run{2 * i, 2*i + 1})
		}
	}
	return impossible.normalized().complement(c.nullAtom() + 1)
}

// describe puts some atoms into words, as a cell would have them where it can.
func (c *column) describe(r run) string {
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
		low = boxed.Brief(c.points[(r.low-1)/2])
	}
	if r.high < c.nullAtom() {
		high = boxed.Brief(c.points[(r.high-1)/2])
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
