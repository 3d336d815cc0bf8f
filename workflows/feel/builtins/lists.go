package builtins

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

func defineLists(l library) {
	l.define("list contains(list: list, element)", func(run *values.Run, a []value) value {
		run.Spend(values.Cost(a[0]))
		return values.Bool(slices.ContainsFunc(a[0].Items(), a[1].Equal))
	})
	l.define("index of(list: list, match)", withReadCost(func(a []value) value {
		var positions []value
		for i, item := range a[0].Items() {
			if item.Equal(a[1]) {
				positions = append(positions, values.Int(i+1))
			}
		}
		return values.List(positions)
	}))
	l.define("count(list: list)", func(_ *values.Run, a []value) value { return values.Int(len(a[0].Items())) })
	l.define("sublist(list: list, start position: number, length?: number|null)", withCopyCost(sublist))
	appendAll := withCopyCost(func(a []value) value { return values.List(slices.Concat(a[0].Items(), a[1].Items())) })
	l.define("append(list: list, item...)", appendAll)
	l.define("append(list: list, item)", func(run *values.Run, a []value) value {
		return appendAll(run, []value{a[0], values.List(a[1:])})
	})
	l.define("concatenate(list...)", concatenate)
	l.define("concatenate(list: list)", func(_ *values.Run, a []value) value { return a[0] })
	l.define("union(list...)", func(run *values.Run, a []value) value { return distinct(run, []value{concatenate(run, a)}) })
	l.define("union(list: list)", distinct)
	l.define("distinct values(list: list)", distinct)
	l.define("insert before(list: list, position: number, newItem)", splice(0, 1))
	l.define("remove(list: list, position: number)", splice(1, 0))
	l.define("list replace(list: list, position: number, newItem)", splice(1, 1))
	l.define("list replace(list: list, match: function, newItem)", replaceMatching)
	l.define("reverse(list: list)", withCopyCost(func(a []value) value {
		items := slices.Clone(a[0].Items())
		slices.Reverse(items)
		return values.List(items)
	}))
	l.define("flatten(list: list)", withReadCost(func(a []value) value { return values.List(flatten(nil, a[0])) }))
	l.define("sort(list: list, precedes?: function)", sortList)
}

// withCopyCost returns a body that counts the steps of a shallow copy of the first argument, and
// then calls b.
func withCopyCost(b func(args []value) value) body {
	return func(run *values.Run, args []value) value {
		run.Spend(len(args[0].Items())/4 + len(args[0].Entries()))
		return b(args)
	}
}

// positionToIndex converts a position that counts from 1, or back from -1, into an index. It
// reports false if that is out of range.
func positionToIndex(v value, length int) (int, bool) {
	n, _ := truncate(v)
	if n < 0 {
		n += int64(length) + 1
	}
	return int(n - 1), n >= 1 && n <= int64(length)
}

// badPosition returns the null for a position that is out of range.
func badPosition(v value, length int) value {
	return values.Nullf("there is no position %s among %d; the first is 1 and the last is -1", values.Brief(v), length)
}

// sublist implements sublist(list, start position, length). Without a length it runs to the end.
func sublist(a []value) value {
	items := a[0].Items()
	start, ok := positionToIndex(a[1], len(items))
	if !ok {
		return badPosition(a[1], len(items))
	}
	if values.IsNull(a[2]) {
		return values.List(items[start:])
	}
	length, ok := truncate(a[2])
	if !ok || length < 0 || length > int64(len(items)-start) {
		return values.Nullf("a list of %d has no %s items from position %s", len(items), a[2], a[1])
	}
	return values.List(items[start : start+int(length)])
}

// splice returns a body that removes and inserts zero or one item at a position. The item to insert
// is the third argument.
func splice(removed, inserted int) body {
	return withCopyCost(func(a []value) value {
		items := a[0].Items()
		i, ok := positionToIndex(a[1], len(items))
		if !ok {
			return badPosition(a[1], len(items))
		}
		return values.List(slices.Concat(items[:i], a[2:2+inserted], items[i+removed:]))
	})
}

// concatenate joins the lists that its one variadic argument holds.
func concatenate(run *values.Run, a []value) value {
	run.CheckSize(values.Size(a[0]))
	var items []value
	for _, list := range a[0].Items() {
		if values.IsNull(list) {
			return values.PropagateNull([]value{list}, "cannot join null to a list")
		}
		items = append(items, values.AsList(list)...)
	}
	run.Spend(len(items) / 4)
	return values.List(items)
}

// distinct returns the items of a list without duplicates, in the order of their first occurrence.
func distinct(run *values.Run, a []value) value {
	run.Spend(4 * values.Cost(a[0]))
	// Equal values have the same key, so an item is compared only with those that share its key.
	seen := map[string][]value{}
	var kept []value
	for _, item := range a[0].Items() {
		key := string(appendHashKey(nil, item))
		run.Spend(len(seen[key]) * values.Size(item))
		if !slices.ContainsFunc(seen[key], item.Equal) {
			seen[key] = append(seen[key], item)
			kept = append(kept, item)
		}
	}
	return values.List(kept)
}

// appendHashKey appends a key for v. Equal values have the same key, and most unequal ones do not.
func appendHashKey(key []byte, v value) []byte {
	switch v.Kind() {
	case values.KindList:
		for _, item := range v.Items() {
			key = append(appendHashKey(key, item), ',')
		}
		return key
	case values.KindContext:
		var parts []string
		for _, e := range v.Entries() {
			parts = append(parts, string(appendHashKey([]byte(e.Name), e.Value)))
		}
		slices.Sort(parts)
		for _, part := range parts {
			key = append(key, part...)
		}
		return key
	case values.KindTime, values.KindDateTime:
		return asMoment(v).Instant().AppendFormat(key, "2006-01-02 15:04:05")
	case values.KindRange:
		return key
	}
	return v.AppendRecord(key, false)
}

// flatten appends v to flat or, if v is a list, its items at any depth.
func flatten(flat []value, v value) []value {
	if v.Kind() != values.KindList {
		return append(flat, v)
	}
	for _, item := range v.Items() {
		flat = flatten(flat, item)
	}
	return flat
}

// replaceMatching implements list replace(list, match, newItem), where match is a function.
func replaceMatching(run *values.Run, a []value) value {
	items := slices.Clone(a[0].Items())
	run.Spend(len(items))
	for i, item := range items {
		verdict := values.Call(run, a[1], nil, []value{item, a[2]})
		matches, ok := verdict.AsBool()
		if !ok {
			return values.NotBoolean(verdict)
		}
		if matches {
			items[i] = a[2]
		}
	}
	return values.List(items)
}

// sortList implements sort(list, precedes). Without precedes it sorts in ascending order.
func sortList(run *values.Run, a []value) value {
	precedes := func(x, y value) value { return values.Call(run, a[1], nil, []value{x, y}) }
	if values.IsNull(a[1]) {
		precedes = values.Less
	}
	items, failure := mergeSort(run, a[0].Items(), precedes)
	if items == nil && len(a[0].Items()) > 0 {
		return failure
	}
	return values.List(items)
}

// mergeSort sorts the items stably. If precedes yields something other than a boolean, it returns
// nil and a null with the reason. It does not use Go's sort, because the steps that it takes, and
// the result of an inconsistent order, must never change.
func mergeSort(run *values.Run, items []value, precedes func(x, y value) value) (result []value, failure value) {
	if len(items) < 2 {
		return items, value{}
	}
	left, failure := mergeSort(run, items[:len(items)/2], precedes)
	if left == nil {
		return nil, failure
	}
	right, failure := mergeSort(run, items[len(items)/2:], precedes)
	if right == nil {
		return nil, failure
	}
	result = make([]value, 0, len(items))
	for len(left) > 0 && len(right) > 0 {
		run.Spend(1 + min(values.Cost(left[0]), values.Cost(right[0])))
		verdict := precedes(right[0], left[0])
		switch rightFirst, ok := verdict.AsBool(); {
		case !ok:
			return nil, values.NotBoolean(verdict)
		case rightFirst:
			result = append(result, right[0])
			right = right[1:]
		default:
			result = append(result, left[0])
			left = left[1:]
		}
	}
	result = append(result, left...)
	result = append(result, right...)
	return result, value{}
}
