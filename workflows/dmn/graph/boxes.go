package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// boxNames are the XML tags of DMN's boxed expressions.
var boxNames = [...]string{
	"literalExpression", "decisionTable", "context", "invocation", "functionDefinition", "list", "relation",
	"conditional", "filter", "for", "some", "every",
}

// boxes returns the children of an element that are expressions.
func (m *model) boxes(parent *xmldoc.Element) []*xmldoc.Element {
	if parent == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(parent.Children), func(x *xmldoc.Element) bool {
		return x.Space != m.space || !slices.Contains(boxNames[:], x.Name)
	})
}

// childExpr translates the expression inside an element. DMN allows it to be left out, as in a
// sketch, so that is only a warning.
func (p *scope) childExpr(parent *xmldoc.Element) syntax.Node {
	if boxes := p.boxes(parent); len(boxes) > 0 {
		return p.boxExpr(boxes[0])
	}
	p.warnf(parent, p.element.key(), codeStructure, "This %s has no expression, so it is null. Add a literal expression or a table.", parent.Name)
	return p.errorExpr()
}

// namedChildExpr translates the expression inside the child of x that has this tag.
func (p *scope) namedChildExpr(x *xmldoc.Element, name string) syntax.Node {
	part := p.first(x, name)
	if part == nil {
		p.errorf(x, p.element.key(), codeStructure, "This %s has no <%s>. Add one.", x.Name, name)
		return p.errorExpr()
	}
	return p.childExpr(part)
}

// boxExpr translates one boxed expression, and converts its value to the type that it declares.
func (p *scope) boxExpr(x *xmldoc.Element) syntax.Node {
	if x.Name == "decisionTable" {
		// Tools disagree on whether a table's typeRef is that of a rule or of the result.
		return p.table(x)
	}
	declared := p.typeOf(x, p.element.key())
	if x.Name == "functionDefinition" {
		return p.function(x, "", declared)
	}
	return boxed.Typed(p.untypedExpr(x), declared)
}

// untypedExpr translates a boxed expression other than a table or a function, and ignores its type.
func (p *scope) untypedExpr(x *xmldoc.Element) syntax.Node {
	switch x.Name {
	case "literalExpression":
		expression, _ := p.literal(x, p.element.key(), "The expression")
		return expression
	case "context":
		return p.context(x)
	case "invocation":
		return p.invocation(x)
	case "list":
		return boxed.List(p.boxExprs(p.boxes(x)))
	case "relation":
		return p.relation(x)
	case "conditional":
		return boxed.Conditional(p.namedChildExpr(x, "if"), p.namedChildExpr(x, "then"), p.namedChildExpr(x, "else"))
	case "filter":
		match := p.inner("item")
		match.inFilter = true
		return boxed.Filter(p.namedChildExpr(x, "in"), match.namedChildExpr(x, "match"))
	}
	variable := x.Attr("iteratorVariable")
	if variable == "" {
		p.errorf(x, p.element.key(), codeStructure, "This %s has no iteratorVariable. Name one.", x.Name)
		return p.errorExpr()
	}
	if x.Name != "for" {
		return boxed.Loop(x.Name, variable, p.namedChildExpr(x, "in"), p.inner(variable).namedChildExpr(x, "satisfies"), false)
	}
	inner := p.inner(variable, "partial")
	domain := p.namedChildExpr(x, "in")
	body := inner.namedChildExpr(x, "return")
	return boxed.Loop(x.Name, variable, domain, body, inner.locals["partial"])
}

// boxExprs translates several boxed expressions.
func (p *scope) boxExprs(boxes []*xmldoc.Element) []syntax.Node {
	compiled := make([]syntax.Node, len(boxes))
	for i, x := range boxes {
		compiled[i] = p.boxExpr(x)
	}
	return compiled
}

// checkLanguage reports whether the text of x is blank or in FEEL. If not, it reports a problem.
func (p *scope) checkLanguage(x *xmldoc.Element, id string) bool {
	language := cmp.Or(x.Attr("expressionLanguage"), p.root.Attr("expressionLanguage"))
	// B-FEEL looks the same, but yields defaults where FEEL yields null.
	if name := strings.ToLower(language); name == "" || strings.Contains(name, "feel") && !strings.Contains(name, "b-feel") || p.text(x) == "" {
		return true
	}
	p.errorf(x, id, codeUnsupported, "The expression language %q cannot be run. Write the expression in FEEL.", language)
	return false
}

// literal parses the FEEL text of x; blank text is null. If the text is not valid, it reports a
// problem that starts with what, and returns false.
func (p *scope) literal(x *xmldoc.Element, id, what string) (expression syntax.Node, ok bool) {
	text := p.text(x)
	if !p.checkLanguage(x, id) {
		return p.errorExpr(), false
	}
	if text == "" {
		return boxed.Constant(feel.Value{}), true
	}
	expression, uses, err := p.vocab.Parse(text)
	if err != nil {
		p.reportSyntaxError(x, id, what, err)
		return p.errorExpr(), false
	}
	p.recordUses(x, uses)
	return expression, true
}

// context translates a boxed context. A last entry without a name is the context's result.
func (p *scope) context(x *xmldoc.Element) syntax.Node {
	inner := p.inner()
	var keys []string
	var entries []syntax.Node
	var result syntax.Node
	for _, entry := range p.all(x, "contextEntry") {
		variable := p.first(entry, "variable")
		name := variable.Attr("name")
		if _, isDuplicate := inner.locals[name]; isDuplicate {
			p.errorf(entry, p.element.key(), codeStructure, "The context has two entries named %q. Rename one.", name)
			return p.errorExpr()
		}
		if result != nil {
			p.errorf(entry, p.element.key(), codeStructure, "An entry follows the one without a name, which is the context's result. Put the result last.")
			return p.errorExpr()
		}
		if name == "" {
			result = inner.childExpr(entry)
			continue
		}
		// Only a function can refer to the entry that holds it.
		if p.first(entry, "functionDefinition") != nil {
			inner.declare(name)
		}
		value := inner.childExpr(entry)
		declared := p.typeOf(variable, p.element.key())
		if p.first(entry, "functionDefinition") == nil {
			value = boxed.Typed(value, declared)
			inner.declare(name)
		}
		keys = append(keys, name)
		entries = append(entries, value)
	}
	return boxed.Context(keys, entries, result)
}

// invocation translates a boxed invocation. A binding without an expression passes null.
func (p *scope) invocation(x *xmldoc.Element) syntax.Node {
	callee := p.childExpr(x)
	var names []string
	var args []syntax.Node
	for _, binding := range p.all(x, "binding") {
		parameter := p.first(binding, "parameter")
		if parameter.Attr("name") == "" || slices.Contains(names, parameter.Attr("name")) {
			p.errorf(binding, p.element.key(), codeStructure, "Each binding must name a parameter of its own. Name this one.")
			return p.errorExpr()
		}
		arg := boxed.Constant(feel.Value{})
		if len(p.boxes(binding)) > 0 {
			arg = p.childExpr(binding)
		}
		names = append(names, parameter.Attr("name"))
		args = append(args, arg)
	}
	return boxed.Invocation(callee, names, args)
}

// relation translates a relation into a list with one context for each row.
func (p *scope) relation(x *xmldoc.Element) syntax.Node {
	var names []string
	var types []*values.Type
	for _, column := range p.all(x, "column") {
		names = append(names, column.Attr("name"))
		types = append(types, p.typeOf(column, p.element.key()))
	}
	var rows []syntax.Node
	for _, row := range p.all(x, "row") {
		cells := p.boxExprs(p.boxes(row))
		if len(cells) != len(names) {
			p.errorf(row, p.element.key(), codeStructure, "The row has %d cells, but the relation has %d columns. Give it one for each.", len(cells), len(names))
			return p.errorExpr()
		}
		for i := range cells {
			cells[i] = boxed.Typed(cells[i], types[i])
		}
		rows = append(rows, boxed.Row(names, cells))
	}
	return boxed.List(rows)
}

// knowledgeModel translates the logic of a business knowledge model, which is a function.
func (p *scope) knowledgeModel() syntax.Node {
	e := p.element
	definition := p.first(e.source, "encapsulatedLogic")
	if definition == nil {
		p.warnf(e.source, e.key(), codeStructure, "The knowledge model %q has no logic, so calling it gives null. Add its logic.", e.Name)
		return p.errorExpr()
	}
	return p.function(definition, e.Name, cmp.Or(e.declared, p.typeOf(definition, e.key())))
}

// resultType returns the result type of a knowledge model or service. Since DMN 1.3 its declared
// type is a function type; before that it was the result type itself.
func resultType(declared *values.Type) *values.Type {
	if u := declared.Underlying(); u != nil && u.Kind == feel.KindFunction {
		return u.Result
	}
	return declared
}

// function translates a function definition, in FEEL or in Java. A parameter without a type takes
// it from the declared function type.
func (p *scope) function(x *xmldoc.Element, name string, declared *values.Type) syntax.Node {
	inner := p.inner()
	var params []values.Param
	for i, parameter := range p.all(x, "formalParameter") {
		param := values.Param{Name: parameter.Attr("name"), Type: p.typeOf(parameter, p.element.key())}
		if u := declared.Underlying(); param.Type == nil && u != nil && u.HasSignature && i < len(u.Fields) {
			param.Type = u.Fields[i].Type
		}
		params = append(params, param)
		inner.declare(param.Name)
	}
	body := inner.childExpr(x)
	// DMN 1.1 has no kind attribute, so tools put one in their own namespace.
	switch kind := strings.ToLower(cmp.Or(x.Attr("kind"), x.AttrIn("http://www.drools.org/kie/dmn/1.1", "kind"))); kind {
	case "", "feel", "f":
		return boxed.Function(name, params, resultType(declared), body, false)
	case "java", "j":
		return boxed.Function(name, params, resultType(declared), boxed.Row([]string{"java"}, []syntax.Node{body}), true)
	default:
		p.errorf(x, p.element.key(), codeUnsupported, "A function of kind %q cannot be run. Write it in FEEL.", kind)
		return p.errorExpr()
	}
}
