package bpmn

import (
	"iter"
	"strings"

	"github.com/benbjohnson/immutable"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// variables is a persistent map from names to values; nil is empty. Each loop instance has one,
// usually with a name or two, so up to two entries are stored inline and need no further
// allocation.
type variables struct {
	inline   [2]feel.Entry // sorted by name
	count    int
	overflow *immutable.SortedMap[string, feel.Value] // all the entries, once there are more than fit inline
}

type nameOrder struct{}

func (nameOrder) Compare(a, b string) int { return strings.Compare(a, b) }

func newVariables() *variables { return new(variables) }

func (v *variables) get(name string) (feel.Value, bool) {
	if v == nil {
		return feel.Value{}, false
	}
	if v.overflow != nil {
		return v.overflow.Get(name)
	}
	return engine.Attrs(v.inline[:v.count]).Lookup(name)
}

// with returns a copy of the map with a variable set.
func (v *variables) with(name string, value feel.Value) *variables {
	next := new(variables)
	if v != nil {
		*next = *v
	}
	at := 0
	for at < next.count && next.inline[at].Name < name {
		at++
	}
	switch {
	case next.overflow != nil:
		next.overflow = next.overflow.Set(name, value)
	case at < next.count && next.inline[at].Name == name:
		next.inline[at].Value = value
	case next.count < len(next.inline):
		copy(next.inline[at+1:], next.inline[at:])
		next.inline[at] = feel.Entry{Name: name, Value: value}
		next.count++
	default:
		many := immutable.NewSortedMap[string, feel.Value](nameOrder{}).Set(name, value)
		for _, entry := range next.inline {
			many = many.Set(entry.Name, entry.Value)
		}
		*next = variables{overflow: many}
	}
	return next
}

// all yields the variables, sorted by name.
func (v *variables) all() iter.Seq2[string, feel.Value] {
	return func(yield func(string, feel.Value) bool) {
		if v == nil {
			return
		}
		for _, entry := range v.inline[:v.count] {
			if !yield(entry.Name, entry.Value) {
				return
			}
		}
		sortedEntries(v.overflow)(yield)
	}
}

// attrsOf returns the variables as attributes, sorted by name.
func attrsOf(vars *variables) engine.Attrs {
	var attrs engine.Attrs
	for name, value := range vars.all() {
		attrs = attrs.With(name, value)
	}
	return attrs
}
