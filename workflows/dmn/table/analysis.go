package table

import (
	"cmp"
	"slices"
	"strings"
)

// The bounds of the analysis, which is exponential in the columns at worst.
const (
	maxOverlaps = 20
	maxGaps     = 5
	maxWork     = 20_000_000
)

// Overlap is two rules that conflict for some input, which Example describes.
type Overlap struct {
	First, Second int
	Example       string
}

// Analysis lists the overlaps and gaps among a table's constant cells. It never includes one that
// depends on a cell that is not constant.
type Analysis struct {
	Overlaps []Overlap
	// Gaps describe inputs that match no rule.
	Gaps []string
	// Unfinished means that the analysis stopped at its limit of work.
	Unfinished bool
}

// analyser holds the state of one call of Analyse.
type analyser struct {
	*Table
	Analysis
	work int
	// openFrom holds, for each rule, the first column from which all its cells match anything.
	openFrom []int
}

// Analyse looks for overlaps where the hit policy forbids them, and for gaps
// where the table returns one result and has no default.
func (t *Table) Analyse() Analysis {
	a := &analyser{Table: t}
	if t.HitPolicy == Unique || t.HitPolicy == Any {
		a.findOverlaps()
	}
	if t.isSingleHit() && !t.hasDefault() && len(t.Rules) > 0 {
		a.work = 0
		a.findGaps()
	}
	return a.Analysis
}

// spend counts work, and reports whether the analysis is still within maxWork.
func (a *analyser) spend(work int) bool {
	a.work += work
	a.Unfinished = a.Unfinished || a.work > maxWork
	return a.work <= maxWork
}

// findOverlaps finds pairs of rules that match the same input. It sweeps along the column with the
// most points, so that only rules that intersect there are compared.
func (a *analyser) findOverlaps() {
	sweep := &column{}
	for i := range a.columns {
		if c := &a.columns[i]; sweep.cells == nil || len(c.points) > len(sweep.points) {
			sweep = c
		}
	}
	bounds := func(rule int) atomRange {
		if sweep.cells == nil {
			return atomRange{0, 1}
		}
		cell := sweep.cells[rule]
		return atomRange{cell[0].low, cell[len(cell)-1].high}
	}
	var rules []int
	for rule := range a.Rules {
		if !slices.ContainsFunc(a.columns, func(c column) bool { return c.unknown[rule] || len(c.cells[rule]) == 0 }) {
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(x, y int) int { return cmp.Compare(bounds(x).low, bounds(y).low) })
	for i, x := range rules {
		for _, y := range rules[i+1:] {
			if bounds(y).low >= bounds(x).high || len(a.Overlaps) == maxOverlaps || !a.spend(1) {
				break
			}
			a.checkOverlap(min(x, y), max(x, y))
		}
	}
	slices.SortFunc(a.Overlaps, func(x, y Overlap) int { return cmp.Or(x.Second-y.Second, x.First-y.First) })
}

// checkOverlap records an overlap if two rules intersect in every column, unless the hit policy is
// ANY and their outputs may agree.
func (a *analyser) checkOverlap(first, second int) {
	for i := range a.columns {
		if _, ok := a.intersection(&a.columns[i], first, second); !ok {
			return
		}
	}
	if a.HitPolicy == Any && !a.outputsDiffer(first, second) {
		return
	}
	example := make([]atomRange, len(a.columns))
	for i := range a.columns {
		example[i], _ = a.intersection(&a.columns[i], first, second)
	}
	a.Overlaps = append(a.Overlaps, Overlap{first, second, a.describe(example)})
}

// intersection returns the first range of possible atoms that two rules both match in a column.
func (a *analyser) intersection(c *column, first, second int) (atomRange, bool) {
	for x, y := c.cells[first], c.cells[second]; len(x) > 0 && len(y) > 0; a.work++ {
		if both := (atomRange{max(x[0].low, y[0].low), min(x[0].high, y[0].high)}); both.low < both.high {
			if r, ok := c.domain.firstIn(both); ok {
				return r, true
			}
		}
		if x[0].high < y[0].high {
			x = x[1:]
		} else {
			y = y[1:]
		}
	}
	return atomRange{}, false
}

// outputsDiffer reports whether two rules have different constants in some output.
func (a *analyser) outputsDiffer(first, second int) bool {
	for i := range a.Outputs {
		x, xKnown := a.Rules[first].Then[i].Constant()
		y, yKnown := a.Rules[second].Then[i].Constant()
		if xKnown && yKnown && !x.Equal(y) {
			return true
		}
	}
	return false
}

// describe returns a region of inputs in words, such as "age is < 18 and member is true". The
// region has one range for each of the leading columns.
func (a *analyser) describe(region []atomRange) string {
	var parts []string
	for i, r := range region {
		if text := a.columns[i].describe(r); text != "anything" {
			parts = append(parts, a.Inputs[i].Label+" is "+text)
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "the input is anything")
}

// findGaps finds inputs, other than null, that match no rule.
func (a *analyser) findGaps() {
	rules := make([]int, len(a.Rules))
	a.openFrom = make([]int, len(a.Rules))
	for rule := range rules {
		rules[rule] = rule
		for i, c := range a.columns {
			if cell := c.cells[rule]; len(cell) == 0 || cell[0].low > 0 || cell[0].high < c.nullAtom() {
				a.openFrom[rule] = i + 1
			}
		}
	}
	a.findGapsIn(rules, nil)
}

// boundary is an atom at which a rule starts or stops matching.
type boundary struct {
	atom, rule int
	starts     bool
}

// findGapsIn looks for gaps within a region of the leading columns, which exactly these rules
// match. It splits the next column wherever a rule starts or stops matching, and recurses into each
// piece.
func (a *analyser) findGapsIn(rules []int, region []atomRange) {
	if len(rules) == 0 {
		if gap := a.describe(region); !slices.Contains(a.Gaps, gap) {
			a.Gaps = append(a.Gaps, gap)
		}
		return
	}
	if slices.ContainsFunc(rules, func(rule int) bool { return a.openFrom[rule] <= len(region) }) {
		return
	}
	c := &a.columns[len(region)]
	var boundaries []boundary
	for _, rule := range rules {
		if !a.spend(16 * len(c.cells[rule])) {
			return
		}
		for _, r := range c.cells[rule] {
			boundaries = append(boundaries, boundary{r.low, rule, true}, boundary{r.high, rule, false})
		}
	}
	slices.SortFunc(boundaries, func(x, y boundary) int { return cmp.Or(x.atom-y.atom, x.rule-y.rule) })
	var active []int
	low := 0
	for _, b := range append(boundaries, boundary{atom: c.nullAtom(), starts: true}) {
		high := min(b.atom, c.nullAtom())
		if r, ok := c.domain.firstIn(atomRange{low, high}); ok {
			if len(a.Gaps) == maxGaps || !a.spend(16+len(active)) {
				return
			}
			a.findGapsIn(active, append(region, r))
		}
		low = high
		if i, _ := slices.BinarySearch(active, b.rule); b.starts {
			active = slices.Insert(active, i, b.rule)
		} else {
			active = slices.Delete(active, i, i+1)
		}
	}
}
