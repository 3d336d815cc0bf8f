package values

import "github.com/google/cel-go/common/types"

// Entry is a named value in a context.
type Entry struct {
	Name  string
	Value Value
}

// metrics describes a value, and is computed as the value is built. Values share their parts, so
// one that took ten steps to build may take a billion to walk. With its metrics, the limits are
// checked in constant time.
type metrics struct {
	size  int
	depth int
	// transient is set if the value holds something that the record cannot store: a function's
	// body, or a null's reason.
	transient bool
}

// bytesPerUnit is how much text counts as much as one value.
const bytesPerUnit = 16

// metricsOf returns the metrics of v in constant time.
func metricsOf(v Value) metrics {
	switch x := v.cel.(type) {
	case types.String:
		return metrics{size: 1 + len(x)/bytesPerUnit}
	case *list:
		return x.metrics
	case *context:
		return x.metrics
	case *Range:
		return x.metrics
	case *Function, *nullWithReason:
		return metrics{size: 1, transient: true}
	}
	return metrics{size: 1}
}

// add accounts for one more part of a list, context or range. The size saturates, so that it cannot
// overflow.
func (s *metrics) add(part Value) {
	p := metricsOf(part)
	s.size = min(s.size+p.size, 1<<29)
	s.depth = max(s.depth, p.depth+1)
	s.transient = s.transient || p.transient
}

// Size returns the number of values in v, where each 16 bytes of text count as one more.
func Size(v Value) int { return metricsOf(v).size }

// list is the representation of a FEEL list.
type list struct {
	opaque
	metrics
	items []Value
}

// List returns a list. It keeps the slice, so the caller must not change it afterwards.
func List(items []Value) Value {
	l := &list{metrics: metrics{size: 1, depth: 1}}
	if len(items) > 0 {
		l.items = items[:len(items):len(items)]
	}
	for _, item := range items {
		l.add(item)
	}
	return Value{l}
}

// AsList returns the items of a list, and any other value as a list of one.
func AsList(v Value) []Value {
	if v.Kind() == KindList {
		return v.Items()
	}
	return []Value{v}
}

// context is the representation of a FEEL context: named values in order.
type context struct {
	opaque
	metrics
	ContextBuilder
}

// Context returns a context. If two entries have the same name, the later value replaces the
// earlier.
func Context(entries ...Entry) Value {
	b := NewContextBuilder(len(entries))
	for _, e := range entries {
		b.Put(ValidText(e.Name), e.Value)
	}
	return b.Context()
}

// ContextBuilder collects the entries of a context. Its zero value is empty.
type ContextBuilder struct {
	entries []Entry
	index   map[string]int // only past scanLimit entries
}

// scanLimit is the size up to which a scan beats a map.
const scanLimit = 24

// NewContextBuilder returns a builder with room for n entries.
func NewContextBuilder(n int) ContextBuilder {
	if n == 0 {
		return ContextBuilder{}
	}
	return ContextBuilder{entries: make([]Entry, 0, n)}
}

// find returns the index of the entry with that name.
func (b *ContextBuilder) find(name string) (int, bool) {
	if b.index != nil {
		i, ok := b.index[name]
		return i, ok
	}
	for i := range b.entries {
		if b.entries[i].Name == name {
			return i, true
		}
	}
	return 0, false
}

// Get returns the value put under a name.
func (b *ContextBuilder) Get(name string) (Value, bool) {
	if i, ok := b.find(name); ok {
		return b.entries[i].Value, true
	}
	return Value{}, false
}

// Put sets an entry and reports whether its name is new.
func (b *ContextBuilder) Put(name string, v Value) bool {
	if i, ok := b.find(name); ok {
		b.entries[i].Value = v
		return false
	}
	b.entries = append(b.entries, Entry{name, v})
	switch {
	case b.index != nil:
		b.index[name] = len(b.entries) - 1
	case len(b.entries) > scanLimit:
		b.index = make(map[string]int, cap(b.entries))
		for i, e := range b.entries {
			b.index[e.Name] = i
		}
	}
	return true
}

// Context returns the context. Put must not be called afterwards.
func (b *ContextBuilder) Context() Value {
	c := &context{metrics: metrics{size: 1, depth: 1}, ContextBuilder: *b}
	c.entries = c.entries[:len(c.entries):len(c.entries)]
	for _, e := range c.entries {
		c.add(e.Value)
		c.size += len(e.Name) / bytesPerUnit
	}
	return Value{c}
}
