package yamltree

import (
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// maxErrors limits the errors reported for a file that is wrong throughout.
const maxErrors = 50

// builder turns the parser's syntax tree into nodes. It continues after an error, so that one run
// reports several, unless the error is an exceeded limit.
type builder struct {
	options   Options
	anchors   map[string]*Node
	errs      []*Error
	overLimit bool
}

func (b *builder) report(at Position, cause Cause, format string, args ...any) {
	if cause == OverLimit {
		b.overLimit = true
	}
	if len(b.errs) < maxErrors {
		b.errs = append(b.errs, newError(at, cause, format, args...))
	}
}

// build converts one syntax node. A missing value has no position of its own and gets that of its parent.
func (b *builder) build(source ast.Node, parent Position, depth int) *Node {
	if source == nil || b.overLimit {
		return &Node{Position: parent}
	}
	n := &Node{Position: positionOf(source.GetToken())}
	switch source := source.(type) {
	case *ast.AnchorNode:
		// The anchor is defined only after its value, so an alias can never form a cycle.
		n = b.build(source.Value, n.Position, depth)
		b.anchors[source.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if target := b.anchors[name]; target != nil {
			return target
		}
		b.report(n.Position, Malformed, "YAML reads *%.40s as an alias, but no finished value above has that anchor. Put a value that starts with * in double quotes.", name)
	case *ast.TagNode:
		tagged := *b.build(source.Value, n.Position, depth)
		tagged.Tag = source.Start.Value
		tagged.Plain = false
		return &tagged
	case *ast.MappingKeyNode:
		return b.build(source.Value, n.Position, depth)
	case *ast.NullNode:
		if source.Token.Type == token.ImplicitNullType {
			n.Position = parent
		} else {
			n.Text = source.Token.Value
		}
	case *ast.LiteralNode:
		n.Kind = Scalar
		n.Text = source.Value.Value
	case *ast.SequenceNode:
		b.fillList(n, source.Values, depth)
	case *ast.MappingNode:
		b.fillMapping(n, source.Values, depth)
	case *ast.MappingValueNode:
		b.fillMapping(n, []*ast.MappingValueNode{source}, depth)
	default:
		t := source.GetToken()
		n.Kind = Scalar
		n.Text = t.Value
		n.Plain = t.Type != token.SingleQuoteType && t.Type != token.DoubleQuoteType
	}
	n.expandedBytes += b.options.BytesPerNode + len(n.Text)

	switch {
	case b.overLimit: // already reported for a child
	case b.isTooLarge(n):
		b.report(n.Position, OverLimit, "With its aliases written out, this value is larger than %d MiB. Use fewer aliases inside anchors.", b.options.MaxExpandedBytes>>20)
	case depth > b.options.MaxDepth:
		b.report(n.Position, OverLimit, "%s", tooDeepMessage(b.options.MaxDepth))
	}
	return n
}

func (b *builder) isTooLarge(n *Node) bool {
	return b.options.MaxExpandedBytes > 0 && n.expandedBytes > b.options.MaxExpandedBytes
}

func tooDeepMessage(maxDepth int) string {
	return fmt.Sprintf("Values nest deeper than %d levels. Flatten them.", maxDepth)
}

func (b *builder) fillList(n *Node, items []ast.Node, depth int) {
	n.Kind = List
	for _, source := range items {
		item := b.build(source, n.Position, depth+1)
		n.Items = append(n.Items, item)
		n.expandedBytes += item.expandedBytes
	}
}

func (b *builder) fillMapping(n *Node, pairs []*ast.MappingValueNode, depth int) {
	n.Kind = Mapping
	keyLines := map[string]int{}
	var toMerge []*Node
	for i, pair := range pairs {
		key := b.build(pair.Key, n.Position, depth+1)
		value := b.build(pair.Value, key.Position, depth+1)
		n.expandedBytes += key.expandedBytes + value.expandedBytes
		if i == 0 {
			n.Position = key.Position // the parser places a mapping at its first colon
		}
		firstLine, isDuplicate := keyLines[key.Text]
		switch {
		case b.overLimit:
			return
		case pair.Key.IsMergeKey() && b.options.Merge == MergeForbidden:
			b.report(key.Position, Malformed, "Merging with << is not read here. Use an alias for the whole value.")
		case pair.Key.IsMergeKey() && value.Kind == List:
			toMerge = append(toMerge, value.Items...)
		case pair.Key.IsMergeKey():
			toMerge = append(toMerge, value)
		case key.Kind == List || key.Kind == Mapping:
			b.report(key.Position, Malformed, "A key must be a word, not a list or a mapping. Put text with brackets in double quotes.")
		case isDuplicate:
			b.report(key.Position, DuplicateKey, `The key %.60q is already on line %d. Remove one or, if a new item starts here, put "- " before it.`, key.Text, firstLine)
		default:
			keyLines[key.Text] = key.Line
			scalarKey := *key
			scalarKey.Kind = Scalar // even the key `null` is a name
			n.Fields = append(n.Fields, Field{Key: &scalarKey, Value: value})
		}
	}
	// Merging copies fields, so it must not run on a value that is about to be rejected for its size.
	if !b.isTooLarge(n) {
		b.merge(n, toMerge, keyLines)
	}
}

// merge adds to n each field of the sources whose key is not yet in keyLines.
func (b *builder) merge(n *Node, sources []*Node, keyLines map[string]int) {
	for _, source := range sources {
		if source.Kind != Mapping && b.options.Merge == MergeStrict {
			b.report(n.Position, Malformed, "<< merges mappings only. Give it the alias of one.")
		}
		for _, field := range source.Fields {
			if _, present := keyLines[field.Key.Text]; !present {
				keyLines[field.Key.Text] = field.Key.Line
				n.Fields = append(n.Fields, field)
			}
		}
	}
}
