package compile

import (
	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/syntax"
)

// Parts lets expressions that see the same names share their compiled calls and variables, by their text.
// The cells of a column mostly differ only in a constant, so trying them all then reads far less memory.
type Parts map[string]*Program

// sharedDepth is how far below an expression's top operator its parts are looked for.
const sharedDepth = 8

// Expression is [Expression], with parts shared. The map may be nil, for no sharing.
func (p Parts) Expression(tree syntax.Node) (*Program, error) {
	return build(tree, func(l *lowering, node syntax.Node) ast.Expr { return l.sharing(p, node) })
}

func (l *lowering) sharing(parts Parts, node syntax.Node) ast.Expr {
	if parts == nil || l.depth >= sharedDepth {
		return l.expression(node)
	}
	switch x := node.(type) {
	case *syntax.Binary:
		l.depth++
		defer func() { l.depth-- }()
		return l.form(x.Operator, binary(x.Operator), l.sharing(parts, x.X), l.sharing(parts, x.Y))
	case *syntax.Call, *syntax.Name:
		if l.depth > 0 {
			return l.shared(parts, node)
		}
	}
	return l.expression(node)
}

func (l *lowering) shared(parts Parts, node syntax.Node) ast.Expr {
	text := syntax.Print(node)
	part := parts[text]
	if part == nil {
		var err error
		part, err = Expression(node)
		if err != nil {
			return l.expression(node) // which meets the same fault
		}
		parts[text] = part
	}
	if l.planned == nil {
		l.planned = map[int64]step{}
	}
	l.lastID += int64(part.cost - 1)
	standIn := l.ident("@part", nil)
	l.planned[standIn.ID()] = part.root
	return standIn
}
