package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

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

// child compiles the expression inside an element. DMN lets one be left out, as in a sketch.
func (p *place) child(parent *xmldoc.Element) boxed.Expr {
	if boxes := p.boxes(parent); len(boxes) > 0 {
		return p.box(boxes[0])
	}
	p.warnf(parent, p.element.key(), codeStructure, "This %s has no expression, so it is null. Add a literal expression or a table.", parent.Name)
	return p.failure()
}

// part compiles the expression inside the named child of x.
func (p *place) part(x *xmldoc.Element, name string) boxed.Expr {
	part := p.first(x, name)
	if part == nil {
		p.errorf(x, p.element.key(), codeStructure, "This %s has no <%s>. Add one.", x.Name, name)
		return p.failure()
	}
	return p.child(part)
}

func (p *place) box(x *xmldoc.Element) boxed.Expr {
	if x.Name == "decisionTable" {
		// Tools disagree on whether a table's typeRef is that of a rule or of the result.
		return p.table(x)
	}
	declared := p.typeOf(x, p.element.key())
	if x.Name == "functionDefinition" {
		return p.function(x, "", declared)
	}
	return boxed.Typed(p.untyped(x), declared)
}

func (p *place) untyped(x *xmldoc.Element) boxed.Expr {
	switch x.Name {
	case "literalExpression":
		expression, _ := p.literal(x, p.element.key(), "The expression")
		return expression
	case "context":
		return p.context(x)
	case "invocation":
		return p.invocation(x)
	case "list":
		return boxed.List(p.each(p.boxes(x)))
	case "relation":
		return p.relation(x)
	case "conditional":
		return boxed.Conditional(p.part(x, "if"), p.part(x, "then"), p.part(x, "else"))
	case "filter":
		match := p.inner("item")
		match.filter = true
		return boxed.Filter(p.part(x, "in"), match.part(x, "match"))
	}
	variable := x.Attr("iteratorVariable")
	if variable == "" {
		p.errorf(x, p.element.key(), codeStructure, "This %s has no iteratorVariable. Name one.", x.Name)
		return p.failure()
	}
	if x.Name != "for" {
		return boxed.Loop(x.Name, variable, p.part(x, "in"), p.inner(variable).part(x, "satisfies"), false)
	}
	inner := p.inner(variable, "partial")
	domain := p.part(x, "in")
	body := inner.part(x, "return")
	return boxed.Loop(x.Name, variable, domain, body, inner.locals["partial"])
}

func (p *place) each(boxes []*xmldoc.Element) []boxed.Expr {
	compiled := make([]boxed.Expr, len(boxes))
	for i, x := range boxes {
		compiled[i] = p.box(x)
	}
	return compiled
}

// inFEEL reports whether some text is FEEL, and makes it a problem if not.
func (p *place) inFEEL(x *xmldoc.Element, id string) bool {
	language := cmp.Or(x.Attr("expressionLanguage"), p.root.Attr("expressionLanguage"))
	// B-FEEL looks the same, but gives defaults where FEEL gives null.
	if name := strings.ToLower(language); name == "" || strings.Contains(name, "feel") && !strings.Contains(name, "b-feel") || p.text(x) == "" {
		return true
	}
	p.errorf(x, id, codeUnsupported, "The expression language %q cannot be run. Write the expression in FEEL.", language)
	return false
}

// literal parses FEEL text. Blank text is null.
func (p *place) literal(x *xmldoc.Element, id, what string) (expression boxed.Expr, ok bool) {
	text := p.text(x)
	if !p.inFEEL(x, id) {
		return p.failure(), false
	}
	if text == "" {
		return boxed.Constant(feel.Value{}), true
	}
	expression, uses, err := p.words.Parse(text)
	if err != nil {
		p.syntaxProblem(x, id, what, err)
		return p.failure(), false
	}
	p.note(x, uses)
	return expression, true
}

func (p *place) context(x *xmldoc.Element) boxed.Expr {
	inner := p.inner()
	var keys []string
	var entries []boxed.Expr
	var result boxed.Expr
	for _, entry := range p.all(x, "contextEntry") {
		variable := p.first(entry, "variable")
		name := variable.Attr("name")
		if _, twice := inner.locals[name]; twice {
			p.errorf(entry, p.element.key(), codeStructure, "The context has two entries named %q. Rename one.", name)
			return p.failure()
		}
		if result != nil {
			p.errorf(entry, p.element.key(), codeStructure, "An entry follows the one without a name, which is the context's result. Put the result last.")
			return p.failure()
		}
		if name == "" {
			result = inner.child(entry)
			continue
		}
		// Only a function can refer to the entry that holds it.
		if p.first(entry, "functionDefinition") != nil {
			inner.declare(name)
		}
		value := inner.child(entry)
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

func (p *place) invocation(x *xmldoc.Element) boxed.Expr {
	callee := p.child(x)
	var names []string
	var args []boxed.Expr
	for _, binding := range p.all(x, "binding") {
		parameter := p.first(binding, "parameter")
		if parameter.Attr("name") == "" || slices.Contains(names, parameter.Attr("name")) {
			p.errorf(binding, p.element.key(), codeStructure, "Each binding must name a parameter of its own. Name this one.")
			return p.failure()
		}
		arg := boxed.Constant(feel.Value{})
		if len(p.boxes(binding)) > 0 {
			arg = p.child(binding)
		}
		names = append(names, parameter.Attr("name"))
		args = append(args, arg)
	}
	return boxed.Invocation(callee, names, args)
}

func (p *place) relation(x *xmldoc.Element) boxed.Expr {
	var names []string
	var types []*boxed.Type
	for _, column := range p.all(x, "column") {
		names = append(names, column.Attr("name"))
		types = append(types, p.typeOf(column, p.element.key()))
	}
	var rows []boxed.Expr
	for _, row := range p.all(x, "row") {
		cells := p.each(p.boxes(row))
		if len(cells) != len(names) {
			p.errorf(row, p.element.key(), codeStructure, "The row has %d cells, but the relation has %d columns. Give it one for each.", len(cells), len(names))
			return p.failure()
		}
		for i := range cells {
			cells[i] = boxed.Typed(cells[i], types[i])
		}
		rows = append(rows, boxed.Row(names, cells))
	}
	return boxed.List(rows)
}

func (p *place) knowledge() boxed.Expr {
	e := p.element
	definition := p.first(e.source, "encapsulatedLogic")
	if definition == nil {
		p.warnf(e.source, e.key(), codeStructure, "The knowledge model %q has no logic, so calling it gives null. Add its logic.", e.Name)
		return p.failure()
	}
	return p.function(definition, e.Name, cmp.Or(e.declared, p.typeOf(definition, e.key())))
}

// resultType reads the type of an invocable, which before DMN 1.3 was that of its result.
func resultType(declared *boxed.Type) *boxed.Type {
	if u := declared.Underlying(); u != nil && u.Kind == feel.KindFunction {
		return u.Result
	}
	return declared
}

func (p *place) function(x *xmldoc.Element, name string, declared *boxed.Type) boxed.Expr {
	inner := p.inner()
	var params []boxed.Param
	for i, parameter := range p.all(x, "formalParameter") {
		param := boxed.Param{Name: parameter.Attr("name"), Type: p.typeOf(parameter, p.element.key())}
		if u := declared.Underlying(); param.Type == nil && u != nil && u.Signature && i < len(u.Fields) {
			param.Type = u.Fields[i].Type
		}
		params = append(params, param)
		inner.declare(param.Name)
	}
	body := inner.child(x)
	// DMN 1.1 has no kind attribute, so tools put one in their own namespace.
	switch kind := strings.ToLower(cmp.Or(x.Attr("kind"), x.AttrIn("http://www.drools.org/kie/dmn/1.1", "kind"))); kind {
	case "", "feel", "f":
		return boxed.Function(name, params, resultType(declared), body, false)
	case "java", "j":
		return boxed.Function(name, params, resultType(declared), boxed.Row([]string{"java"}, []boxed.Expr{body}), true)
	default:
		p.errorf(x, p.element.key(), codeUnsupported, "A function of kind %q cannot be run. Write it in FEEL.", kind)
		return p.failure()
	}
}
