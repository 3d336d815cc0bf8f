package builtins

import "github.com/lockstep/lockstep/workflows/feel/values"

// aggregate reduces the items of a list, which may also be given as separate arguments.
type aggregate func(run *values.Run, items []value) value

func defineAggregates(l library) {
	define := func(name string, reduce aggregate) {
		b := func(run *values.Run, a []value) value {
			run.Spend(values.Cost(a[0]))
			return reduce(run, a[0].Items())
		}
		l.define(name+"(list: list)", b)
		l.define(name+"(item...)", b)
	}
	define("min", extreme(values.Less))
	define("max", extreme(values.Greater))
	define("all", allOrAny(false))
	define("any", allOrAny(true))
	define("sum", numeric(1, sum))
	define("product", numeric(1, func(run *values.Run, items []value) value { return fold(run, items, values.Multiply) }))
	define("mean", numeric(1, mean))
	define("median", numeric(1, median))
	define("stddev", numeric(2, stddev))
	define("mode", numeric(0, mode))
}

// extreme returns the aggregate for min or max: it picks the item that beats all the others.
func extreme(beats func(a, b value) value) aggregate {
	return func(_ *values.Run, items []value) value {
		if len(items) == 0 {
			return values.Nullf("an empty list has no least or greatest item")
		}
		best := items[0]
		for _, item := range items {
			switch verdict := beats(item, best); {
			case values.IsNull(verdict):
				return verdict
			case values.IsTrue(verdict):
				best = item
			}
		}
		return best
	}
}

// allOrAny returns the aggregate for any if decisive is true, and for all if it is false.
func allOrAny(decisive bool) aggregate {
	return func(run *values.Run, items []value) value {
		result := values.Bool(!decisive)
		for _, item := range items {
			if item.Kind() != values.KindBoolean && !values.IsNull(item) {
				return values.NotBoolean(item)
			}
			result = run.SpendIfNull(values.AndOr(decisive, result, item))
		}
		return result
	}
}

// numeric wraps an aggregate, so that it yields null unless there are at least minItems items and
// all are numbers.
func numeric(minItems int, reduce aggregate) aggregate {
	return func(run *values.Run, items []value) value {
		for _, item := range items {
			if item.Kind() != values.KindNumber {
				return values.PropagateNull([]value{item}, "expected numbers, but found %s", values.Describe(item))
			}
		}
		if len(items) < minItems {
			return values.Nullf("expected at least %d numbers, but found %d", minItems, len(items))
		}
		return reduce(run, items)
	}
}

// fold combines the items from left to right, and stops at the first null. There must be at least
// one item.
func fold(run *values.Run, items []value, operate func(a, b value) value) value {
	result := items[0]
	for i := 1; i < len(items) && !values.IsNull(result); i++ {
		run.Spend(values.Cost(result) + values.Cost(items[i]))
		result = operate(result, items[i])
	}
	return result
}

func sum(run *values.Run, items []value) value { return fold(run, items, values.Add) }

func mean(run *values.Run, items []value) value {
	run.Spend(8)
	return values.Divide(sum(run, items), values.Int(len(items)))
}

func median(run *values.Run, items []value) value {
	items, _ = mergeSort(run, items, values.Less)
	return mean(run, items[(len(items)-1)/2:len(items)/2+1])
}

// stddev returns the sample standard deviation.
func stddev(run *values.Run, items []value) value {
	average := mean(run, items)
	squares := make([]value, len(items))
	for i, item := range items {
		run.Spend(8 + values.Cost(item) + values.Cost(average))
		deviation := values.Subtract(item, average)
		squares[i] = values.Multiply(deviation, deviation)
	}
	variance := values.Divide(sum(run, squares), values.Int(len(items)-1))
	if values.IsNull(variance) {
		return variance
	}
	return sqrt(run, []value{variance})
}

// mode returns the most frequent numbers, in ascending order.
func mode(run *values.Run, items []value) value {
	items, _ = mergeSort(run, items, values.Less)
	var modes []value
	most := 0
	streak := 0
	for i, item := range items {
		streak++
		if i > 0 && !item.Equal(items[i-1]) {
			streak = 1
		}
		if streak > most {
			most = streak
			modes = nil
		}
		if streak == most {
			modes = append(modes, item)
		}
	}
	return values.List(modes)
}
