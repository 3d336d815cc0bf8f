package compile

import (
	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/syntax"
)

// Cache lets expressions that see the same names share their compiled calls and variables. Its keys
// are their text. The cells of a table's column mostly differ only in a constant, so with sharing,
// trying them all reads far less memory.
type Cache map[string]*Program

// sharedDepth is how many operators deep an expression is searched for calls and variables to
// share.
const sharedDepth = 8

// Expression is like the function [Expression], but shares subexpressions through the cache. A nil
// cache shares nothing.
func (p Cache) Expression(tree syntax.Node) (*Program, error) {
	return build(tree, func(l *lowering, node syntax.Node) ast.Expr { return l.lowerSharing(p, node) })
}

// lowerSharing lowers a node, and takes the calls and variables under its binary operators from the
// cache.
func (l *lowering) lowerSharing(cache Cache, node syntax.Node) ast.Expr {
	if cache == nil || l.depth >= sharedDepth {
		return l.expression(node)
	}
	switch x := node.(type) {
	case *syntax.Binary:
		l.depth++
		defer func() { l.depth-- }()
		return l.customCall(x.Operator, binary(x.Operator), l.lowerSharing(cache, x.X), l.lowerSharing(cache, x.Y))
	case *syntax.Call, *syntax.Name:
		if l.depth > 0 {
			return l.lowerCached(cache, node)
		}
	}
	return l.expression(node)
}

// lowerCached returns a placeholder for the cached program of a node, which it compiles first if
// needed. The placeholder counts as many steps as the node would.
func (l *lowering) lowerCached(cache Cache, node syntax.Node) ast.Expr {
	text := syntax.Print(node)
	part := cache[text]
	if part == nil {
		var err error
		part, err = Expression(node)
		if err != nil {
			return l.expression(node) // reports the same error
		}
		cache[text] = part
	}
	if l.cached == nil {
		l.cached = map[int64]planNode{}
	}
	l.lastID += int64(part.cost - 1)
	placeholder := l.ident("@part", nil)
	l.cached[placeholder.ID()] = part.root
	return placeholder
}
