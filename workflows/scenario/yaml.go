package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/internal/textfile"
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

// Error is a fault in a scenario file, or an expectation that did not hold.
type Error struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	if e.File == "" {
		return e.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// place is a position in a scenario file.
type place struct {
	file         string
	line, column int
}

func (p place) errorf(format string, args ...any) *Error {
	return &Error{File: p.file, Line: p.line, Column: p.column, Message: fmt.Sprintf(format, args...)}
}

// node is a YAML value with its aliases resolved. A scalar keeps its spelling, so that `no` or 1.10 can be an id.
type node struct {
	place
	text   string
	value  feel.Value
	items  []*node
	fields []field
}

type field struct {
	key   *node
	value *node
}

// decoder turns YAML into typed values. It keeps the first fault, and reads on harmlessly after it.
type decoder struct {
	file    string
	anchors map[string]ast.Node
	nodes   int
	fault   *Error
}

func (d *decoder) failf(at place, format string, args ...any) {
	if d.fault == nil {
		d.fault = at.errorf(format, args...)
	}
}

func (d *decoder) at(t *token.Token) place {
	if t == nil {
		return place{d.file, 1, 1}
	}
	return place{d.file, t.Position.Line, t.Position.Column}
}

func (d *decoder) parse(data []byte) *node {
	top := &node{place: d.at(nil)}
	if len(data) > maxBytes {
		d.failf(top.place, "The file is larger than %d MiB. Split it.", maxBytes>>20)
		return top
	}
	parsed, problems := yamlform.Syntax(string(textfile.Decode(data)))
	if len(problems) > 0 {
		d.failf(place{d.file, problems[0].Line, problems[0].Column}, "%s", problems[0].Message)
		return top
	}
	bodies := slices.DeleteFunc(parsed.Docs, func(doc *ast.DocumentNode) bool { return doc.Body == nil || doc.Body.Type() == ast.DirectiveType })
	if len(bodies) > 1 {
		d.failf(d.at(bodies[1].Body.GetToken()), "A second YAML document starts here. List all scenarios in the first.")
	} else if len(bodies) == 1 {
		d.anchors = map[string]ast.Node{}
		return d.convert(bodies[0].Body, 0)
	}
	return top
}

func (d *decoder) convert(source ast.Node, depth int) *node {
	if source == nil {
		return &node{place: d.at(nil)}
	}
	n := &node{place: d.at(source.GetToken())}
	d.nodes++
	if d.nodes > maxNodes || depth > maxDepth {
		d.failf(n.place, "With its aliases expanded, the file has over %d values or %d levels. Look for an alias that repeats itself.", maxNodes, maxDepth)
	}
	if d.fault != nil {
		return n
	}
	switch source := source.(type) {
	case *ast.AnchorNode:
		d.anchors[source.Name.GetToken().Value] = source.Value
		return d.convert(source.Value, depth+1)
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if d.anchors[name] == nil {
			d.failf(n.place, "No anchor &%s comes before this alias.", name)
		}
		return d.convert(d.anchors[name], depth+1)
	case *ast.TagNode:
		return d.tagged(source.Start.Value, d.convert(source.Value, depth+1))
	case *ast.SequenceNode:
		values := make([]feel.Value, len(source.Values))
		for i, item := range source.Values {
			n.items = append(n.items, d.convert(item, depth+1))
			values[i] = n.items[i].value
		}
		n.value = feel.List(values...)
	case *ast.MappingNode:
		d.mapping(n, source.Values, depth)
	case *ast.MappingValueNode:
		d.mapping(n, []*ast.MappingValueNode{source}, depth)
	case *ast.NullNode:
	case *ast.BoolNode:
		n.text = source.Token.Value
		n.value = feel.Bool(source.Value)
	case *ast.LiteralNode:
		n.text = source.Value.Value
		n.value = feel.String(source.Value.Value)
	default:
		n.text = source.GetToken().Value
		n.value = feel.String(n.text)
		quoted := source.GetToken().Type == token.SingleQuoteType || source.GetToken().Type == token.DoubleQuoteType
		if number, err := feel.FromJSON([]byte(n.text)); !quoted && err == nil && number.Kind() == feel.KindNumber {
			n.value = number
		}
	}
	return n
}

func (d *decoder) mapping(n *node, pairs []*ast.MappingValueNode, depth int) {
	var entries engine.Attrs
	lines := map[string]int{}
	for i, pair := range pairs {
		f := field{d.convert(pair.Key, depth+1), d.convert(pair.Value, depth+1)}
		if i == 0 {
			n.place = f.key.place
		}
		if pair.Key.IsMergeKey() {
			d.failf(f.key.place, "Merging with << is not read here. Use an alias for the whole value.")
		}
		if line, twice := lines[f.key.text]; twice {
			d.failf(f.key.place, `The key %.60q is already on line %d. Remove one or, if a new item starts here, put "- " before it.`, f.key.text, line)
		}
		lines[f.key.text] = f.key.line
		n.fields, entries = append(n.fields, f), entries.With(f.key.text, f.value.value)
	}
	n.value = entries.Value()
}

// tagged reads !feel, which is how a scenario writes a date or a duration.
func (d *decoder) tagged(tag string, n *node) *node {
	switch tag {
	case "!!str":
		n.value = feel.String(n.text)
	case "!feel":
		expression, err := feel.Compile(n.text)
		var result feel.Result
		if err == nil {
			result, err = expression.Eval(feel.Env{Now: Epoch()})
		}
		if err != nil {
			d.failf(n.place, "%.100q cannot be evaluated as FEEL: %v.", n.text, err)
		} else if result.Value.Kind() == feel.KindNull && result.Reason != "" {
			d.failf(n.place, "%.100q is null: %s.", n.text, result.Reason)
		}
		n.value = result.Value
	default:
		d.failf(n.place, "The tag %s means nothing here. Use !feel, or quote the text.", tag)
	}
	return n
}

// object checks that a node is a mapping with only the given keys, which are separated by spaces.
func (d *decoder) object(n *node, what, keys string) map[string]*node {
	known := strings.Fields(keys)
	if n.value.Kind() != feel.KindContext {
		d.failf(n.place, "%s is a mapping, with keys such as %s.", what, near.List(known))
	}
	found := map[string]*node{}
	for _, f := range n.fields {
		if !slices.Contains(known, f.key.text) {
			d.failf(f.key.place, "%s has no key %q.%s", what, f.key.text, near.Hint(f.key.text, known))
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
		d.failf(n.place, "Write one word or text here, not a %s.", kind)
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
		d.failf(n.place, "Write a list here, with a dash before each item.")
	}
	return n.items
}

func (d *decoder) variables(n *node) engine.Attrs {
	if n == nil {
		return nil
	}
	if kind := n.value.Kind(); kind != feel.KindContext && kind != feel.KindNull {
		d.failf(n.place, "Write names with their values here, such as {risk: high}.")
	}
	return engine.AttrsOf(n.value)
}
