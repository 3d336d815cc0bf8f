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

// Analysis is what is wrong with a table's constant cells. It never reports
// an overlap or a gap that depends on a cell that is not constant.
type Analysis struct {
	Overlaps []Overlap
	// Gaps describe inputs that match no rule.
	Gaps []string
	// Unfinished means that the table was too intricate to go through.
	Unfinished bool
}

type analyser struct {
	*Table
	Analysis
	work int
	// openFrom holds, for each rule, the column from which on it matches everything.
	openFrom []int
}

// Analyse looks for overlaps where the hit policy forbids them, and for gaps
// where the table gives one result and has no default.
func (t *Table) Analyse() Analysis {
	a := &analyser{Table: t}
	if t.HitPolicy == Unique || t.HitPolicy == Any {
		a.findOverlaps()
	}
	if t.singleHit() && !t.hasDefault() && len(t.Rules) > 0 {
		a.work = 0
		a.findGaps()
	}
	return a.Analysis
}

func (a *analyser) afford(work int) bool {
	a.work += work
	a.Unfinished = a.Unfinished || a.work > maxWork
	return a.work <= maxWork
}

// findOverlaps sweeps along the column with the most points, so that only rules that meet there are compared.
func (a *analyser) findOverlaps() {
	sweep := &column{}
	for i := range a.columns {
		if c := &a.columns[i]; sweep.cells == nil || len(c.points) > len(sweep.points) {
			sweep = c
		}
	}
	hull := func(rule int) run {
		if sweep.cells == nil {
			return run{0, 1}
		}
		cell := sweep.cells[rule]
		return run{cell[0].low, cell[len(cell)-1].high}
	}
	var rules []int
	for rule := range a.Rules {
		if !slices.ContainsFunc(a.columns, func(c column) bool { return c.unknown[rule] || len(c.cells[rule]) == 0 }) {
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(x, y int) int { return cmp.Compare(hull(x).low, hull(y).low) })
	for i, x := range rules {
		for _, y := range rules[i+1:] {
			if hull(y).low >= hull(x).high || len(a.Overlaps) == maxOverlaps || !a.afford(1) {
				break
			}
			a.compare(min(x, y), max(x, y))
		}
	}
	slices.SortFunc(a.Overlaps, func(x, y Overlap) int { return cmp.Or(x.Second-y.Second, x.First-y.First) })
}

func (a *analyser) compare(first, second int) {
	for i := range a.columns {
		if _, ok := a.shared(&a.columns[i], first, second); !ok {
			return
		}
	}
	if a.HitPolicy == Any && !a.outputsDiffer(first, second) {
		return
	}
	example := make([]run, len(a.columns))
	for i := range a.columns {
		example[i], _ = a.shared(&a.columns[i], first, second)
	}
	a.Overlaps = append(a.Overlaps, Overlap{first, second, a.describe(example)})
}

// shared returns some atoms that two rules both match in a column.
func (a *analyser) shared(c *column, first, second int) (run, bool) {
	for x, y := c.cells[first], c.cells[second]; len(x) > 0 && len(y) > 0; a.work++ {
		if both := (run{max(x[0].low, y[0].low), min(x[0].high, y[0].high)}); both.low < both.high {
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
	return run{}, false
}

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

func (a *analyser) describe(region []run) string {
	var parts []string
	for i, r := range region {
		if text := a.columns[i].describe(r); text != "anything" {
			parts = append(parts, a.Inputs[i].Label+" is "+text)
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "the input is anything")
}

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
	a.cover(rules, nil)
}

// boundary is an atom at which a rule starts or stops matching.
type boundary struct {
	atom, rule int
	starts     bool
}

// cover looks for gaps within a region of the first columns, which just these rules match.
func (a *analyser) cover(rules []int, region []run) {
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
		if !a.afford(16 * len(c.cells[rule])) {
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
		if r, ok := c.domain.firstIn(run{low, high}); ok {
			if len(a.Gaps) == maxGaps || !a.afford(16+len(active)) {
				return
			}
			a.cover(active, append(region, r))
		}
		low = high
		if i, _ := slices.BinarySearch(active, b.rule); b.starts {
			active = slices.Insert(active, i, b.rule)
		} else {
			active = slices.Delete(active, i, i+1)
		}
	}
}
