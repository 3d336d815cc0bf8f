package builtins

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

func defineContexts(l library) {
	l.define("get value(m: context, key: string)", func(run *values.Run, a []value) value {
		run.Spend(values.Cost(a[1]))
		return values.Property(a[0], text(a[1]))
	})
	l.define("get entries(m: context)", func(run *values.Run, a []value) value {
		run.Spend(4 * len(a[0].Entries()))
		var pairs []value
		for _, e := range a[0].Entries() {
			pairs = append(pairs, values.Context(values.Entry{Name: "key", Value: values.String(e.Name)},
				values.Entry{Name: "value", Value: e.Value}))
		}
		return values.List(pairs)
	})
	l.define("context(entries: list)", withReadCost(contextFromPairs))
	l.define("context put(context: context, key: string, value)", func(run *values.Run, a []value) value {
		return contextPut(run, a[0], a[1:2], a[2])
	})
	l.define("context put(context: context, keys: list, value)", func(run *values.Run, a []value) value {
		return contextPut(run, a[0], a[1].Items(), a[2])
	})
	l.define("context merge(contexts: list)", withReadCost(func(a []value) value {
		var entries []values.Entry
		for _, context := range a[0].Items() {
			if context.Kind() != values.KindContext {
				return values.PropagateNull([]value{context}, "cannot merge %s", values.Describe(context))
			}
			entries = append(entries, context.Entries()...)
		}
		return values.Context(entries...)
	}))
}

// contextFromPairs implements context(entries), which builds a context from {key, value} pairs.
func contextFromPairs(a []value) value {
	b := values.NewContextBuilder(len(a[0].Items()))
	for _, pair := range a[0].Items() {
		key, _ := pair.Get("key")
		v, hasValue := pair.Get("value")
		if key.Kind() != values.KindString || !hasValue {
			return values.Nullf(`expected an entry such as {key: "a", value: 1}, but found %s`, values.Describe(pair))
		}
		if !b.Put(text(key), v) {
			return values.Nullf("the context has two entries named %s", values.Brief(key))
		}
	}
	return b.Context()
}

// contextPut returns a copy of context in which the entry at a path of keys is v.
func contextPut(run *values.Run, context value, path []value, v value) value {
	switch {
	case len(path) == 0 || path[0].Kind() != values.KindString:
		return values.Nullf("the keys must be one or more strings")
	case context.Kind() != values.KindContext:
		return values.Nullf("cannot put %s into %s", values.Brief(path[0]), values.Describe(context))
	}
	run.Spend(1 + len(context.Entries()) + values.Cost(path[0]))
	if len(path) > 1 {
		inner, _ := context.Get(text(path[0]))
		v = contextPut(run, inner, path[1:], v)
		if values.IsNull(v) {
			return v
		}
	}
	return values.Context(append(slices.Clip(context.Entries()), values.Entry{Name: text(path[0]), Value: v})...)
}
