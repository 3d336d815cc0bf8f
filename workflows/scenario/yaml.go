package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Limits on a scenario file. Nodes are counted with aliases expanded.
const (
	maxBytes = yamlform.MaxBytes
	maxNodes = 500_000
	maxDepth = 100
)

// Error is a mistake in a scenario file, or an expectation that did not hold.
type Error struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// Error returns the message, after its position if there is a file.
func (e *Error) Error() string {
	if e.File == "" {
		return e.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// position is a position in a scenario file.
type position struct {
	file         string
	line, column int
}

func (p position) errorf(format string, args ...any) *Error {
	return &Error{File: p.file, Line: p.line, Column: p.column, Message: fmt.Sprintf(format, args...)}
}

// node is a YAML value with its aliases resolved. A scalar keeps its spelling, so that `no` or 1.10 can be an id.
type node struct {
	position
	text   string
	value  feel.Value
	items  []*node
	fields []field
}

type field struct {
	key   *node
	value *node
}

// decoder turns YAML into typed values. It keeps the first error, and may be used safely after one.
type decoder struct {
	file  string
	nodes int
	err   *Error
}

func (d *decoder) failf(at position, format string, args ...any) {
	if d.err == nil {
		d.err = at.errorf(format, args...)
	}
}

// parse reads a file's one document. After an error, and for an empty file, it returns a null node.
func (d *decoder) parse(data []byte) *node {
	empty := &node{position: position{d.file, 1, 1}}
	if len(data) > maxBytes {
		d.failf(empty.position, "The file is larger than %d MiB. Split it.", maxBytes>>20)
		return empty
	}
	text, err := textio.Decode(data)
	if invalid, ok := errors.AsType[*textio.EncodingError](err); ok {
		d.failf(position{d.file, invalid.Line, invalid.Column}, "%s", invalid.Sentence())
		return empty
	}
	root, errs := yamltree.Parse(string(text), yamltree.Options{MaxDepth: maxDepth, AllowTags: true, Merge: yamltree.MergeForbidden})
	if len(errs) > 0 {
		d.failf(position{d.file, errs[0].Line, errs[0].Column}, "%s", errs[0].Message)
	}
	if root == nil {
		return empty
	}
	return d.convert(root, 0)
}

// convert computes the FEEL values of a YAML node and its descendants. That expands aliases, so it
// applies the limits on them.
func (d *decoder) convert(source *yamltree.Node, depth int) *node {
	n := &node{position: position{d.file, source.Line, source.Column}}
	d.nodes++
	if d.nodes > maxNodes || depth > maxDepth {
		d.failf(n.position, "With its aliases expanded, the file has over %d values or %d levels. Use fewer aliases inside anchors.", maxNodes, maxDepth)
	}
	if d.err != nil {
		return n
	}
	switch source.Kind {
	case yamltree.Scalar:
		n.text = source.Text
		n.value = scalarValue(source)
	case yamltree.List:
		values := make([]feel.Value, len(source.Items))
		for i, item := range source.Items {
			n.items = append(n.items, d.convert(item, depth+1))
			values[i] = n.items[i].value
		}
		n.value = feel.List(values...)
	case yamltree.Mapping:
		var entries engine.Attrs
		for _, f := range source.Fields {
			key := d.convert(f.Key, depth+1)
			value := d.convert(f.Value, depth+1)
			n.fields = append(n.fields, field{key: key, value: value})
			entries = entries.With(key.text, value.value)
		}
		n.value = entries.Value()
	}
	if source.Tag != "" {
		return d.applyTag(source.Tag, n)
	}
	return n
}

// scalarValue reads a scalar as a boolean or a number if it is written as one without quotes, and otherwise as a string.
func scalarValue(source *yamltree.Node) feel.Value {
	if !source.Plain {
		return feel.String(source.Text)
	}
	switch source.Text {
	case "true", "True", "TRUE":
		return feel.Bool(true)
	case "false", "False", "FALSE":
		return feel.Bool(false)
	}
	if number, err := feel.FromJSON([]byte(source.Text)); err == nil && number.Kind() == feel.KindNumber {
		return number
	}
	return feel.String(source.Text)
}

// applyTag applies a node's YAML tag. A scenario writes a date or a duration with the tag !feel.
func (d *decoder) applyTag(tag string, n *node) *node {
	switch tag {
	case "!!str":
		n.value = feel.String(n.text)
	case "!feel":
		result, err := evalConstant(n.text)
		if err != nil {
			d.failf(n.position, "%.100q cannot be evaluated as FEEL: %v.", n.text, err)
		} else if result.Value.Kind() == feel.KindNull && result.Reason != "" {
			d.failf(n.position, "%.100q is null: %s.", n.text, result.Reason)
		}
		n.value = result.Value
	default:
		d.failf(n.position, "The tag %s means nothing here. Use !feel, or quote the text.", tag)
	}
	return n
}

// evalConstant evaluates FEEL text without variables, at [Epoch].
func evalConstant(source string) (feel.Result, error) {
	expression, err := feel.Compile(source)
	if err != nil {
		return feel.Result{}, err
	}
	return expression.Eval(feel.Env{Now: Epoch()})
}

// object returns the values of a mapping by key. It fails unless all its keys are among the
// space-separated keys.
func (d *decoder) object(n *node, what, keys string) map[string]*node {
	known := strings.Fields(keys)
	if n.value.Kind() != feel.KindContext {
		d.failf(n.position, "%s is a mapping, with keys such as %s.", what, suggest.List(known))
	}
	found := map[string]*node{}
	for _, f := range n.fields {
		if !slices.Contains(known, f.key.text) {
			d.failf(f.key.position, "%s has no key %q.%s", what, f.key.text, suggest.Hint(f.key.text, known))
		}
		found[f.key.text] = f.value
	}
	return found
}

// text reads a scalar as it is spelled. An absent node is "".
func (d *decoder) text(n *node) string {
	if n == nil {
		return ""
	}
	if kind := n.value.Kind(); kind == feel.KindList || kind == feel.KindContext || kind == feel.KindNull {
		d.failf(n.position, "Write one word or text here, not a %s.", kind)
	}
	return n.text
}

// texts reads a list of scalars, or one scalar as a list of one.
func (d *decoder) texts(n *node) []string {
	if n == nil || n.value.Kind() == feel.KindNull {
		return nil
	}
	if n.value.Kind() != feel.KindList {
		return []string{d.text(n)}
	}
	texts := make([]string, len(n.items))
	for i, item := range n.items {
		texts[i] = d.text(item)
	}
	return texts
}

func (d *decoder) list(n *node) []*node {
	if n == nil {
		return nil
	}
	if n.value.Kind() != feel.KindList {
		d.failf(n.position, "Write a list here, with a dash before each item.")
	}
	return n.items
}

// variables reads a mapping of names to values.
func (d *decoder) variables(n *node) engine.Attrs {
	if n == nil {
		return nil
	}
	if kind := n.value.Kind(); kind != feel.KindContext && kind != feel.KindNull {
		d.failf(n.position, "Write names with their values here, such as {risk: high}.")
	}
	return engine.AttrsOf(n.value)
}
