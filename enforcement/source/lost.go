package source

import (
	"slices"
)

func (c *comparison) expectationsOf(t *test) []expectation {
	found, known := c.expected[t]
	if !known {
		found = c.expectations(t)
		c.expected[t] = found
	}
	return found
}

// describeChange says what became of an old test's expectations.
func (c *comparison) describeChange(old *test) TestChange {
	result := TestChange{Old: &old.Declaration}
	counterparts := c.counterparts[old]
	if len(counterparts) > 0 {
		result.New = &counterparts[0].Declaration
		if old.Digest == counterparts[0].Digest {
			return result
		}
	}
	before := c.expectationsOf(old)
	var after []expectation
	for _, now := range counterparts {
		after = append(after, c.expectationsOf(now)...)
	}
	lost, gained := subtract(before, after, func(e, now expectation) bool { return e.key == now.key && (e.cannotFail || !now.cannotFail) })
	novel := slices.Clone(gained)
	lost, gained = subtract(lost, gained, expectation.isAdaptedAs)
	for _, e := range lost {
		if e.kind == errorCheck || e.kind == assertion && e.cannotFail || len(counterparts) > 0 && c.isKeptElsewhere(e, old, novel) {
			continue
		}
		result.Lost = append(result.Lost, e.text)
	}
	for _, e := range gained {
		if len(result.Lost) > 0 && e.kind != errorCheck {
			result.Gained = append(result.Gained, e.text)
		}
	}
	result.Emptied = len(counterparts) > 0 && canFail(before) && !canFail(after) && !c.callsNewHelper(old, counterparts[0])
	return result
}

// isKeptElsewhere reports whether an expectation lives on in another form or place. The argument novel
// holds what its test gained.
func (c *comparison) isKeptElsewhere(e expectation, old *test, novel []expectation) bool {
	if slices.ContainsFunc(novel, e.isReshapedAs) || slices.ContainsFunc(c.helperExpectations, e.isAdaptedAs) && c.callsNewHelper(old, c.counterparts[old][0]) {
		return true
	}
	// One assertion in a loop over new rows can stand for several that had no values of their own.
	gainedRows := slices.ContainsFunc(novel, func(now expectation) bool { return now.kind == row })
	if len(e.values) == 0 && gainedRows && slices.ContainsFunc(novel, e.isAdaptedAs) {
		return true
	}
	for _, now := range c.after {
		origin := c.origins[now]
		if origin == old || origin != nil && origin.Digest == now.Digest || len(e.values) == 0 && !slices.Contains(c.counterparts[old], now) {
			continue
		}
		if hasKey(c.expectationsOf(now), e.key) && (origin == nil || !hasKey(c.expectationsOf(origin), e.key)) {
			return true
		}
	}
	return false
}

func hasKey(expectations []expectation, key string) bool {
	return slices.ContainsFunc(expectations, func(e expectation) bool { return e.key == key && (e.kind != assertion || !e.cannotFail) })
}

// callsNewHelper reports whether the new test calls an asserting helper that the old one did not.
func (c *comparison) callsNewHelper(old, now *test) bool {
	before := wordsOf(old.span)
	for word := range wordsOf(now.span) {
		if c.helpers[word] && !before[word] {
			return true
		}
	}
	return false
}

func canFail(expectations []expectation) bool {
	return slices.ContainsFunc(expectations, func(e expectation) bool { return (e.kind == assertion || e.kind == errorCheck) && !e.cannotFail })
}

// subtract pairs expectations one to one, and returns those of each side that stay unpaired.
func subtract(before, after []expectation, same func(e, now expectation) bool) (lost, gained []expectation) {
	gained = slices.Clone(after)
	budget := 20 * maxComparisons
	for _, e := range before {
		n := -1
		if budget > 0 {
			n = slices.IndexFunc(gained, func(now expectation) bool { return same(e, now) })
		}
		switch {
		case n < 0:
			budget -= len(gained)
			lost = append(lost, e)
		case n == 0:
			gained = gained[1:]
		default:
			gained = slices.Delete(gained, n, n+1)
		}
	}
	return lost, gained
}
