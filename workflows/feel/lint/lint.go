// Package lint finds mistakes in a FEEL condition that compiles, such as a comparison of a number
// with a string. It never evaluates the condition.
//
// This package is not part of the promised API.
package lint

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Condition returns a message for each reason why source cannot work as a condition. The names are
// the variables in scope. The function declared returns a variable's kind, such as "string", and
// its allowed values; either is empty if unknown.
func Condition(source string, names []string, declared func(name string) (kind string, values []string)) []string {
	tree, _, err := syntax.ParseWithNames(source, names)
	if err != nil {
		return nil // the caller reports this error when it compiles the source
	}
	d := &checker{declared: declared}
	d.checkCondition(tree)
	return d.messages
}

// checker collects the messages for one condition. It does not look inside loops, filters and
// contexts, where a local name may hide a variable.
type checker struct {
	declared func(string) (string, []string)
	messages []string
}

func (d *checker) reportf(format string, args ...any) {
	d.messages = append(d.messages, fmt.Sprintf(format, args...))
}

// checkCondition reports a node whose value is certainly not a boolean.
func (d *checker) checkCondition(n syntax.Node) {
	if kind := d.inferKind(n); kind != "" && kind != "boolean" {
		d.reportf("%.60s is a %s, which is neither true nor false. Compare it with a value.", syntax.Print(n), kind)
	}
}

// inferKind checks a node, and returns the kind of its value, or "" if that is not certain.
func (d *checker) inferKind(n syntax.Node) string {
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
			d.checkCondition(n.X)
			d.checkCondition(n.Y)
			return "boolean"
		case "=", "!=", "<", "<=", ">", ">=":
			d.checkComparison(n)
			return "boolean"
		}
	case *syntax.In:
		for _, test := range n.Tests {
			if list, ok := test.X.(*syntax.List); ok {
				for _, item := range list.Items {
					d.checkAllowedValue(n.X, item)
				}
			}
			d.checkAllowedValue(n.X, test.X)
		}
	case *syntax.Path:
		d.checkMember(n)
	case *syntax.Call:
		if name, ok := n.Callee.(*syntax.Name); ok && name.Name == "not" && len(n.Args) == 1 {
			d.checkCondition(n.Args[0])
		} else if method, ok := n.Callee.(*syntax.Path); ok && !slices.Contains([]string{"", "context"}, d.inferKind(method.X)) {
			d.reportf("FEEL has no methods such as .%.60s(). Use a function, as in contains(text, part) or list contains(list, item).", method.Name)
		}
	}
	return ""
}

// checkComparison reports a comparison of different kinds, or of a variable with a value that it
// never has.
func (d *checker) checkComparison(n *syntax.Binary) {
	x := d.inferKind(n.X)
	y := d.inferKind(n.Y)
	// A list of one counts as its item.
	if x != y && x != "" && y != "" && x != "list" && y != "list" {
		d.reportf("%.60s is a %s and %.60s is a %s, so comparing them gives neither true nor false. Put quotes around text only.", syntax.Print(n.X), x, syntax.Print(n.Y), y)
	} else if n.Operator == "=" || n.Operator == "!=" {
		d.checkAllowedValue(n.X, n.Y)
		d.checkAllowedValue(n.Y, n.X)
	}
}

// checkAllowedValue reports a string literal that is not among the variable's allowed values.
func (d *checker) checkAllowedValue(variable, value syntax.Node) {
	name, isName := variable.(*syntax.Name)
	literal, isLiteral := value.(*syntax.Literal)
	if !isName || !isLiteral {
		return
	}
	_, values := d.declared(name.Name)
	if text, ok := literal.Value.AsString(); ok && len(values) > 0 && !slices.Contains(values, text) {
		d.reportf("%s is never %.60q.%s", name.Name, text, suggest.Hint(text, values))
	}
}

// checkMember reports "x.name" where x has no members.
func (d *checker) checkMember(n *syntax.Path) {
	kind := d.inferKind(n.X)
	if function := map[string]string{"list": "count", "string": "string length"}[kind]; function != "" && n.Name == "length" {
		d.reportf("A %s has no .length in FEEL. Write %s(%.60s).", kind, function, syntax.Print(n.X))
	} else if kind != "" && kind != "list" && kind != "context" {
		d.reportf("%.60s is a %s, so it has no .%.60s.", syntax.Print(n.X), kind, n.Name)
	}
}
