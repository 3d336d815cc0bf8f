package source

import (
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// fields reads one mapping, and remembers which of its keys have been read.
type fields struct {
	*Report
	Place
	what  string
	value *yamltree.Node
	seen  map[string]bool
}

// open starts reading a mapping, which messages call what.
func (r *reader) open(file string, value *yamltree.Node, what string) *fields {
	f := &fields{Report: r.Report, Place: Place{file, value.Line}, what: what, value: value, seen: map[string]bool{}}
	if value.Kind != yamltree.Mapping {
		r.AddError(f.Place, `Expected %s here, as "key: value" lines.`, what)
	}
	return f
}

// close reports a loss for each key that was never read.
func (f *fields) close() {
	for _, field := range f.value.Fields {
		if !f.seen[field.Key.Text] {
			f.AddLoss(Place{f.File, field.Key.Line}, "The key %.60q of %s means nothing to Lockstep, and was left out.", field.Key.Text, f.what)
		}
	}
}

// find returns a key's value, which may be null, or nil if the key is absent.
func (f *fields) find(key string) *yamltree.Node {
	f.seen[key] = true
	for _, field := range f.value.Fields {
		if field.Key.Text == key {
			return field.Value
		}
	}
	return nil
}

// get is like find, but also returns nil for a null value.
func (f *fields) get(key string) *yamltree.Node {
	if value := f.find(key); value != nil && value.Kind != yamltree.Null {
		return value
	}
	return nil
}

// textOf returns a scalar's trimmed text with its place. It reports an error for a list or a
// mapping.
func (f *fields) textOf(value *yamltree.Node) Text {
	if value == nil {
		return Text{Place: f.Place}
	}
	at := Place{f.File, value.Line}
	if value.Kind == yamltree.List || value.Kind == yamltree.Mapping {
		f.AddError(at, `Expected text here. If it holds ": " or starts with a bracket, put it in double quotes.`)
	}
	return Text{at, strings.TrimSpace(value.Text)}
}

func (f *fields) text(key string) Text  { return f.textOf(f.get(key)) }
func (f *fields) str(key string) string { return f.text(key).Text }

// require returns the text of a mandatory key, and reports an error if it is missing.
func (f *fields) require(key string) string {
	word := f.str(key)
	if word == "" && f.value.Kind == yamltree.Mapping {
		f.AddError(f.Place, "%s is missing from %s. Add it.", key, f.what)
	}
	return word
}

// list reads a list, or one value in place of a list of one.
func (f *fields) list(key string) []*yamltree.Node {
	switch value := f.get(key); {
	case value == nil:
		return nil
	case value.Kind == yamltree.List:
		return value.Items
	default:
		return []*yamltree.Node{value}
	}
}

func (f *fields) texts(key string) (texts []Text) {
	for _, item := range f.list(key) {
		texts = append(texts, f.textOf(item))
	}
	return texts
}

// is reports whether a key has the boolean value want. For an absent key it is false either way.
func (f *fields) is(key string, want bool) bool {
	text := f.text(key)
	switch strings.ToLower(text.Text) {
	case "true", "yes", "on":
		return want
	case "false", "no", "off":
		return !want
	case "":
	default:
		f.AddError(text.Place, "%s is true or false, not %.60q.", key, text.Text)
	}
	return false
}

// count reads a positive integer. An absent key is 0.
func (f *fields) count(key string) int {
	text := f.text(key)
	count, err := strconv.ParseInt(text.Text, 10, 32)
	if text.Text != "" && (err != nil || count < 1) {
		f.AddError(text.Place, "%s is a whole number above 0, not %.60q.", key, text.Text)
	}
	return int(count)
}

// bindings reads a mapping of names to values.
func (f *fields) bindings(key string) (bindings []Binding) {
	value := f.get(key)
	if value == nil {
		return nil
	}
	if value.Kind != yamltree.Mapping {
		f.AddError(Place{f.File, value.Line}, `Expected "name: value" lines under %s.`, key)
	}
	for _, field := range value.Fields {
		bindings = append(bindings, Binding{Place{f.File, field.Key.Line}, field.Key.Text, field.Value})
	}
	return bindings
}
