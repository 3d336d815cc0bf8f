package syntax

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Print writes a parsed expression in its normal form, with single spaces, no
// comments, and parentheses only where they matter.
func Print(x Node) string {
	var p printer
	if _, isRange := x.(*Comparison); isRange {
		p.node(x, levelOr) // or a leading "=" would be skipped
	} else {
		p.node(x, levelOpen)
	}
	return p.String()
}

type printer struct{ strings.Builder }

func (p *printer) text(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

// commaSeparated calls element n times, and writes commas between the calls.
func (p *printer) commaSeparated(n int, element func(i int)) {
	for i := range n {
		if i > 0 {
			p.text(", ")
		}
		element(i)
	}
}

// keyText returns a context's key as source text, in quotes unless it is a single word.
func keyText(key string) string {
	if startsName(key) && firstWord(key) == key {
		return key
	}
	return values.String(key).Literal()
}

// levelOf returns how tightly x binds, as one of the operator levels.
func levelOf(x Node) int {
	switch x := x.(type) {
	case *If, *Loop, *Function, *Comparison:
		return levelOpen
	case *Binary:
		for _, op := range operators {
			if op.text == x.Operator {
				return op.level
			}
		}
	case *Between, *In:
		return levelComparison
	case *InstanceOf:
		// Looser than it parses, so that "(x instance of list) < y" keeps its parentheses.
		return levelAnd
	case *Negation:
		return levelNegation
	case *Literal:
		if values.Sign(x.Value) < 0 {
			return levelNegation
		}
	}
	return levelPostfix
}

// node prints x, in parentheses if it binds looser than level.
func (p *printer) node(x Node, level int) {
	if levelOf(x) < level {
		p.text("(")
		defer p.text(")")
	}
	switch x := x.(type) {
	case *Literal:
		p.text(x.Value.Literal())
	case *Temporal:
		p.text("@", values.String(x.Text).Literal())
	case *Name:
		p.text(x.Name)
	case *Negation:
		p.text("-")
		p.node(x.X, levelNegation)
	case *Binary:
		p.node(x.X, levelOf(x))
		p.text(" ", x.Operator, " ")
		p.node(x.Y, levelOf(x)+1)
	case *Between:
		p.node(x.X, levelComparison)
		p.textThenNode(" between ", x.Low, levelSum)
		p.textThenNode(" and ", x.High, levelSum)
	case *In:
		p.node(x.X, levelComparison)
		p.text(" in (")
		p.commaSeparated(len(x.Tests), func(i int) { p.node(x.Tests[i].X, levelOpen) })
		p.text(")")
	case *InstanceOf:
		p.node(x.X, levelSum)
		p.text(" instance of ", x.Type.Text)
	case *Comparison:
		p.textThenNode(x.Operator+" ", x.Endpoint, levelSum)
	case *Path:
		p.node(x.X, levelPostfix)
		p.text(".", x.Name)
	case *Filter:
		p.node(x.X, levelPostfix)
		p.textThenNode("[", x.Condition, levelOr)
		p.text("]")
	default:
		p.compound(x)
	}
}

// textThenNode writes text, and then x.
func (p *printer) textThenNode(text string, x Node, level int) {
	p.text(text)
	p.node(x, level)
}

// compound prints the nodes that start with a keyword or contain a list of others.
func (p *printer) compound(x Node) {
	switch x := x.(type) {
	case *If:
		p.textThenNode("if ", x.Condition, levelOpen)
		p.textThenNode(" then ", x.Then, levelOpen)
		p.textThenNode(" else ", x.Else, levelOpen)
	case *Loop:
		p.loop(x)
	case *List:
		p.text("[")
		p.commaSeparated(len(x.Items), func(i int) { p.node(x.Items[i], levelOpen) })
		p.text("]")
	case *Context:
		p.text("{")
		p.commaSeparated(len(x.Keys), func(i int) { p.textThenNode(keyText(x.Keys[i])+": ", x.Values[i], levelOpen) })
		p.text("}")
	case *Interval:
		p.textThenNode(choose(x.StartIncluded, "[", "("), x.Start, levelOpen)
		p.textThenNode("..", x.End, levelOpen)
		p.text(choose(x.EndIncluded, "]", ")"))
	case *Call:
		p.node(x.Callee, levelPostfix)
		p.text("(")
		p.commaSeparated(len(x.Args), func(i int) {
			if x.Names != nil {
				p.text(x.Names[i], ": ")
			}
			p.node(x.Args[i], levelOpen)
		})
		p.text(")")
	case *Function:
		p.text("function(")
		p.commaSeparated(len(x.Params), func(i int) {
			param := x.Params[i]
			p.text(param.Name, choose(param.Type.Text != "", ": ", ""), param.Type.Text)
		})
		p.textThenNode(choose(x.External, ") external ", ") "), x.Body, levelOpen)
	}
}

func (p *printer) loop(x *Loop) {
	p.text(x.Keyword, " ")
	p.commaSeparated(len(x.Iterators), func(i int) {
		iterator := x.Iterators[i]
		p.textThenNode(iterator.Name+" in ", iterator.Domain, levelOr)
		if iterator.To != nil {
			p.textThenNode("..", iterator.To, levelOr)
		}
	})
	p.textThenNode(choose(x.Keyword == "for", " return ", " satisfies "), x.Body, levelOpen)
}

func choose(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}
