// Package doubts finds, before it runs, what is wrong with a condition that compiles.
//
// This package is not part of the promised API.
package doubts

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Of says, in sentences, why an expression among those names cannot work as a condition: it compares values of two kinds, say.
// declared gives a variable's kind, such as "string", and the only values that it takes; either is empty if unknown.
func Of(source string, names []string, declared func(name string) (kind string, values []string)) []string {
	tree, _, err := syntax.ParseAmong(source, names)
	if err != nil {
		return nil // compiling it has said so
	}
	d := &doubter{declared: declared}
	d.condition(tree)
	return d.found
}

// doubter stays out of loops, filters and contexts, where a name may hide a variable.
type doubter struct {
	declared func(string) (string, []string)
	found    []string
}

func (d *doubter) doubt(format string, args ...any) {
	d.found = append(d.found, fmt.Sprintf(format, args...))
}

func (d *doubter) condition(n syntax.Node) {
	if kind := d.kind(n); kind != "" && kind != "boolean" {
		d.doubt("%.60s is a %s, which is neither true nor false. Compare it with a value.", syntax.Print(n), kind)
	}
}

// kind looks through a node, and returns the kind of its value where that is certain.
func (d *doubter) kind(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Literal:
		if n.Value.Kind() != values.KindNull {
			return n.Value.Kind().String()
		}
	case *syntax.Name:
		kind, _ := d.declared(n.Name)
		return kind
	case *syntax.Binary:
		switch n.Operator {
		case "and", "or":
			d.condition(n.X)
			d.condition(n.Y)
			return "boolean"
		case "=", "!=", "<", "<=", ">", ">=":
			d.comparison(n)
			return "boolean"
		}
	case *syntax.In:
		for _, test := range n.Tests {
			if list, ok := test.X.(*syntax.List); ok {
				for _, item := range list.Items {
					d.among(n.X, item)
				}
			}
			d.among(n.X, test.X)
		}
	case *syntax.Path:
		d.member(n)
	case *syntax.Call:
		if name, ok := n.Callee.(*syntax.Name); ok && name.Name == "not" && len(n.Args) == 1 {
			d.condition(n.Args[0])
		} else if method, ok := n.Callee.(*syntax.Path); ok && !slices.Contains([]string{"", "context"}, d.kind(method.X)) {
			d.doubt("FEEL has no methods such as .%.60s(). Use a function, as in contains(text, part) or list contains(list, item).", method.Name)
		}
	}
	return ""
}

func (d *doubter) comparison(n *syntax.Binary) {
	x := d.kind(n.X)
	y := d.kind(n.Y)
	// A list of one counts as its item.
	if x != y && x != "" && y != "" && x != "list" && y != "list" {
		d.doubt("%.60s is a %s and %.60s is a %s, so comparing them gives neither true nor false. Put quotes around text only.", syntax.Print(n.X), x, syntax.Print(n.Y), y)
	} else if n.Operator == "=" || n.Operator == "!=" {
		d.among(n.X, n.Y)
		d.among(n.Y, n.X)
	}
}

func (d *doubter) among(variable, value syntax.Node) {
	name, isName := variable.(*syntax.Name)
	literal, isLiteral := value.(*syntax.Literal)
	if !isName || !isLiteral {
		return
	}
	_, values := d.declared(name.Name)
	if text, ok := literal.Value.AsString(); ok && len(values) > 0 && !slices.Contains(values, text) {
		d.doubt("%s is never %.60q.%s", name.Name, text, near.Hint(text, values))
	}
}

func (d *doubter) member(n *syntax.Path) {
	kind := d.kind(n.X)
	if function := map[string]string{"list": "count", "string": "string length"}[kind]; function != "" && n.Name == "length" {
		d.doubt("A %s has no .length in FEEL. Write %s(%.60s).", kind, function, syntax.Print(n.X))
	} else if kind != "" && kind != "list" && kind != "context" {
		d.doubt("%.60s is a %s, so it has no .%.60s.", syntax.Print(n.X), kind, n.Name)
	}
}
