package yamlform

import (
	"github.com/goccy/go-yaml/ast"

	"github.com/lockstep/lockstep/workflows/engine"
)

// Value is a value in any YAML file, with its aliases resolved.
type Value struct {
	Line int
	// Text is a scalar as it was typed, and Plain tells that it had no quotes.
	Text  string
	Plain bool
	// A value that is none of these is null.
	IsScalar, IsList, IsMapping bool
	Items                       []*Value
	Fields                      []Field
}

// Field is an entry of a mapping.
type Field struct {
	Key   string
	Line  int
	Value *Value
}

// Read parses another program's YAML, with the limits and messages of our own. An empty file is null.
func Read(file, text string) (*Value, []engine.Problem) {
	c := &compiler{file: file, foreign: true}
	root := c.parse(text)
	switch {
	case len(c.problems) > 0:
		return nil, c.problems
	case root == nil:
		return &Value{Line: 1}, nil
	}
	return root.export(), nil
}

// Syntax parses a file whose tags and scalars the caller reads itself, with the limits and messages of our own.
func Syntax(text string) (*ast.File, []engine.Problem) {
	c := &compiler{foreign: true, tagged: true}
	file := c.syntax(text)
	return file, c.problems
}

func (n *node) export() *Value {
	v := &Value{Line: n.at.line, Text: n.text, Plain: n.plain, IsScalar: n.shape == scalar, IsList: n.shape == sequence, IsMapping: n.shape == mapping}
	for _, item := range n.items {
		v.Items = append(v.Items, item.export())
	}
	for _, e := range n.entries {
		v.Fields = append(v.Fields, Field{e.key.text, e.key.at.line, e.value.export()})
	}
	return v
}
