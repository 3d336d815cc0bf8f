package yamlform

import (
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/lockstep/lockstep/workflows/extension"
)

const (
	maxDepth = 100
	// maxWeight bounds a file with its aliases written out, in about the bytes that it would then have.
	maxWeight  = 4 * MaxBytes
	nodeWeight = 8
)

type position struct{ line, column int }

type shape int

const (
	empty shape = iota
	scalar
	sequence
	mapping
)

// node is a YAML value with its aliases resolved. A scalar keeps the text that
// was typed, so `no` and `1.10` are what their key needs them to be.
type node struct {
	shape   shape
	at      position
	text    string
	plain   bool // a scalar without quotes
	items   []*node
	entries []entry
	weight  int
}

type entry struct{ key, value *node }

// get returns the value of a key, or nil if the key is absent or has no value. The receiver may be nil.
func (n *node) get(key string) *node {
	if value := n.find(key); value != nil && value.shape != empty {
		return value
	}
	return nil
}

func (n *node) has(key string) bool { return n.find(key) != nil }

func (n *node) find(key string) *node {
	if n != nil {
		for _, e := range n.entries {
			if e.key.text == key {
				return e.value
			}
		}
	}
	return nil
}

func positionOf(t *token.Token) position {
	if t == nil || t.Position == nil {
		return position{1, 1}
	}
	return position{max(t.Position.Line, 1), max(t.Position.Column, 1)}
}

// converter turns the parser's tree into nodes. An alias shares its anchor's node, so nothing is written out.
type converter struct {
	*compiler
	anchors map[string]*node
	stopped bool
}

func (c *converter) convert(from ast.Node, near position, depth int) *node {
	if from == nil || c.stopped {
		return &node{at: near}
	}
	n := &node{at: positionOf(from.GetToken()), weight: nodeWeight}
	switch from := from.(type) {
	case *ast.NullNode:
		n.text = from.GetToken().Value
		if from.GetToken().Type == token.ImplicitNullType {
			n.at = near
			n.text = ""
		}
	case *ast.AnchorNode:
		n = c.convert(from.Value, n.at, depth)
		c.anchors[from.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if target := c.anchors[name]; target != nil {
			return target
		}
		c.malformed(n.at, "YAML reads *%.40s as an alias, but no finished value above has that anchor. Put a value that starts with * in double quotes.", name)
	case *ast.TagNode:
		tagged := *c.convert(from.Value, n.at, depth)
		n = &tagged
		tagged.plain = false
	case *ast.MappingKeyNode:
		return c.convert(from.Value, n.at, depth)
	case *ast.LiteralNode:
		n.shape = scalar
		n.text = from.Value.Value
	case *ast.SequenceNode:
		n.shape = sequence
		for _, item := range from.Values {
			child := c.convert(item, n.at, depth+1)
			n.items = append(n.items, child)
			n.weight = n.weight + child.weight
		}
	case *ast.MappingNode:
		c.fill(n, from.Values, depth)
	case *ast.MappingValueNode:
		c.fill(n, []*ast.MappingValueNode{from}, depth)
	default:
		t := from.GetToken()
		n.shape = scalar
		n.text = t.Value
		n.plain = t.Type != token.SingleQuoteType && t.Type != token.DoubleQuoteType
	}
	n.weight += len(n.text)
	switch {
	case c.stopped:
	case n.weight > maxWeight:
		c.stopped = true
		c.report(n.at, extension.CodeLimit, "With its aliases written out, this value is larger than %d MiB. Use fewer aliases inside anchors.", maxWeight>>20)
	case depth > maxDepth:
		c.stopped = true
		c.report(n.at, extension.CodeLimit, "Values nest deeper than %d levels. Flatten the workflow.", maxDepth)
	}
	return n
}

func (c *converter) fill(n *node, pairs []*ast.MappingValueNode, depth int) {
	n.shape = mapping
	seen := map[string]position{}
	var merged []*node
	for i, pair := range pairs {
		key := c.convert(pair.Key, n.at, depth+1)
		value := c.convert(pair.Value, key.at, depth+1)
		n.weight += key.weight + value.weight
		if i == 0 {
			n.at = key.at
		}
		first, twice := seen[key.text]
		switch {
		case c.stopped:
			return
		case pair.Key.IsMergeKey() && value.shape == sequence:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.shape > scalar:
			c.malformed(key.at, "A key must be a word, not a list or a mapping. Put text with brackets in double quotes.")
		case twice:
			c.report(key.at, extension.CodeDuplicateID, "The key %.60q is already on line %d. Remove one or, if a new item starts here, put \"- \" before it.", key.text, first.line)
		default:
			seen[key.text] = key.at
			n.entries = append(n.entries, entry{&node{shape: scalar, at: key.at, text: key.text, plain: key.plain}, value})
		}
	}
	if n.weight > maxWeight {
		return
	}
	for _, source := range merged {
		if source.shape != mapping {
			c.malformed(n.at, "<< merges mappings only. Give it the alias of one.")
		}
		for _, e := range source.entries {
			if _, taken := seen[e.key.text]; !taken {
				seen[e.key.text] = e.key.at
				n.entries = append(n.entries, e)
			}
		}
	}
}
