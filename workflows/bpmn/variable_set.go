package bpmn

import (
	"iter"
	"strings"

	"github.com/benbjohnson/immutable"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// variables is a persistent map by name, and nil is empty. Each instance of a loop has
// one, mostly with a name or two, so those lie in the struct and cost no further objects.
type variables struct {
	few   [2]feel.Entry // in order
	count int
	many  *immutable.SortedMap[string, feel.Value] // all of them, once they are more
}

type nameOrder struct{}

func (nameOrder) Compare(a, b string) int { return strings.Compare(a, b) }

func newVariables() *variables { return new(variables) }

func (v *variables) get(name string) (feel.Value, bool) {
	if v == nil {
		return feel.Value{}, false
	}
	if v.many != nil {
		return v.many.Get(name)
	}
	return engine.Attrs(v.few[:v.count]).Lookup(name)
}

func (v *variables) with(name string, value feel.Value) *variables {
	next := new(variables)
	if v != nil {
		*next = *v
	}
	at := 0
	for at < next.count && next.few[at].Name < name {
		at++
	}
	switch {
	case next.many != nil:
		next.many = next.many.Set(name, value)
	case at < next.count && next.few[at].Name == name:
		next.few[at].Value = value
	case next.count < len(next.few):
		copy(next.few[at+1:], next.few[at:])
		next.few[at] = feel.Entry{Name: name, Value: value}
		next.count = next.count + 1
	default:
		many := immutable.NewSortedMap[string, feel.Value](nameOrder{}).Set(name, value)
		for _, entry := range next.few {
			many = many.Set(entry.Name, entry.Value)
		}
		*next = variables{many: many}
	}
	return next
}

// all yields the variables by name.
func (v *variables) all() iter.Seq2[string, feel.Value] {
	return func(yield func(string, feel.Value) bool) {
		if v == nil {
			return
		}
		for _, entry := range v.few[:v.count] {
			if !yield(entry.Name, entry.Value) {
				return
			}
		}
		entries(v.many)(yield)
	}
}

func attrsOf(vars *variables) engine.Attrs {
	var attrs engine.Attrs
	for name, value := range vars.all() {
		attrs = attrs.With(name, value)
	}
	return attrs
}
