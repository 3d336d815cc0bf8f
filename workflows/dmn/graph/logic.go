package graph

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// logicCompiler compiles the logic of one element, and collects the free names in it.
type logicCompiler struct {
	*model
	element *Element
	free    map[string]freeName
}

// freeName describes a use of a name that the logic does not declare itself.
type freeName struct {
	at            *xmldoc.Element
	called        bool
	onlyInFilters bool // where it may be an entry of the items
}

// scope is a lexical scope within an element's logic, such as a context or the body of a function.
type scope struct {
	*logicCompiler
	vocab    boxed.Vocabulary
	outer    *scope
	locals   map[string]bool // the names declared here, and whether each has been used
	inFilter bool
}

// inner returns a nested scope that declares the names.
func (p *scope) inner(names ...string) *scope {
	inner := &scope{logicCompiler: p.logicCompiler, vocab: p.vocab.Inner(), outer: p, locals: map[string]bool{}, inFilter: p.inFilter}
	for _, name := range names {
		inner.declare(name)
	}
	return inner
}

func (p *scope) declare(name string) {
	p.vocab.Declare(name)
	p.locals[name] = false
}

// recordUses records the names that the FEEL text of an XML element reads and calls.
func (p *scope) recordUses(at *xmldoc.Element, uses syntax.Uses) {
	for _, name := range uses.Variables {
		_, onlyInFilters := slices.BinarySearch(uses.OnlyInFilters, name)
		p.recordUse(name, freeName{at: at, onlyInFilters: onlyInFilters || p.inFilter})
	}
	for _, name := range uses.Functions {
		p.recordUse(name, freeName{at: at, called: true, onlyInFilters: p.inFilter})
	}
}

// recordUse marks a local name as used, or else records a free name. Of several uses, it keeps the
// one that most certainly reads a variable.
func (p *scope) recordUse(name string, use freeName) {
	for s := p; s != nil; s = s.outer {
		if _, local := s.locals[name]; local {
			s.locals[name] = true
			return
		}
	}
	if earlier, seen := p.free[name]; !seen || earlier.onlyInFilters && !use.onlyInFilters || earlier.called && !use.called {
		p.free[name] = use
	}
}

// compile compiles the logic of each decision and knowledge model in the file.
func (m *model) compile() {
	for _, e := range m.elements {
		if e.Kind != Decision && e.Kind != Knowledge {
			continue
		}
		l := &logicCompiler{model: m, element: e, free: map[string]freeName{}}
		top := &scope{logicCompiler: l, vocab: m.vocabulary.Inner()}
		e.bindings = m.bindings(e)
		for name := range e.bindings {
			top.vocab.Declare(name)
		}
		if e.Kind == Decision {
			e.logic = top.compileProgram(e.source, boxed.Typed(top.childExpr(e.source), e.declared))
		} else {
			e.logic = top.compileProgram(e.source, top.knowledgeModel())
		}
		l.resolveFreeNames()
	}
}

// bindings returns the names by which an element's logic can refer to its requirements. As in
// Camunda, a decision is also available under its id and under its table's output names, unless
// those are taken.
func (m *model) bindings(e *Element) map[string]binding {
	bindings := map[string]binding{}
	bindIfFree := func(name string, b binding) {
		if _, taken := bindings[name]; !taken && name != "" {
			bindings[name] = b
		}
	}
	for _, required := range e.requires {
		i := slices.IndexFunc(m.imports, func(i modelImport) bool { return i.model == required.model })
		if i < 0 || m.imports[i].name == "" {
			bindIfFree(required.variable, binding{element: required})
			continue
		}
		alias := m.imports[i].name
		bindings[alias] = binding{imported: append(bindings[alias].imported, required)}
	}
	if e.Kind == Knowledge {
		bindIfFree(e.variable, binding{element: e})
	}
	for _, required := range e.requires {
		if required.Kind != Decision || required.model != m {
			continue
		}
		if isIdentifier(required.ID) {
			bindIfFree(required.ID, binding{element: required})
		}
		if m.first(required.source, "variable") != nil {
			continue // the model says how its result is named
		}
		for _, output := range m.all(m.first(required.source, "decisionTable"), "output") {
			bindIfFree(output.Attr("name"), binding{element: required, output: output.Attr("name")})
		}
	}
	return bindings
}

// isIdentifier reports whether an id can serve as a name. An id such as "a-b" cannot, since it
// would change what a subtraction means.
func isIdentifier(id string) bool { return !strings.ContainsAny(id, "-.") }

// resolveFreeNames decides for each free name whether it is a requirement, a built-in or a variable
// of the caller. It reports the names that look like mistakes.
func (l *logicCompiler) resolveFreeNames() {
	e := l.element
	for _, name := range slices.Sorted(maps.Keys(l.free)) {
		use := l.free[name]
		b, bound := e.bindings[name]
		switch {
		case bound:
			for _, required := range append(slices.Clip(b.imported), b.element) {
				if required != nil && required.Kind == InputData {
					e.reads = append(e.reads, required)
				}
			}
		case use.called && boxed.IsBuiltin(name):
		case use.called && !use.onlyInFilters:
			l.errorf(use.at, e.key(), codeUnknownName, "There is no function %q. If it is a knowledge model, add a requirement on it.", name)
		case use.called, l.hasInputs && (use.onlyInFilters || boxed.IsBuiltin(name)):
		default:
			e.undeclared = append(e.undeclared, name)
			if other := l.byVariable[name]; other != nil && other != e {
				l.warnf(use.at, e.key(), codeUnknownName, "%q is read as a plain variable, because %q does not require the %s of that name. Add the requirement.",
					name, e.Name, other.Kind)
			} else if l.hasInputs {
				l.warnf(use.at, e.key(), codeUnknownName, "Nothing in the model is named %q, so the caller must give it.%s", name, hint(l.model, name, e.bindings))
			}
		}
	}
}

// reportSyntaxError reports FEEL text that does not compile, on the line of the mistake.
func (m *model) reportSyntaxError(x *xmldoc.Element, id, what string, err error) {
	at := x
	message := err.Error()
	if text := m.first(x, "text"); text != nil {
		at = text
	}
	syntaxErr, hasPosition := errors.AsType[*feel.SyntaxError](err)
	if hasPosition {
		message = syntaxErr.Message
	}
	m.errorf(at, id, codeExpression, "%s %s is not valid FEEL: %s.", what, values.Brief(feel.String(m.text(x))), message)
	if problem := &m.problems[len(m.problems)-1]; hasPosition {
		problem.Line += leadingLines(at.Text()) + syntaxErr.Line - 1
		problem.Column = syntaxErr.Column
	}
}

// leadingLines counts the line breaks in the white space at the start of text.
func leadingLines(text string) int {
	return strings.Count(text[:len(text)-len(strings.TrimLeft(text, " \t\r\n"))], "\n")
}

// errorExpr returns a replacement for logic that cannot be compiled. It evaluates to null, with the
// last reported problem as the reason.
func (m *model) errorExpr() syntax.Node {
	problem := m.problems[len(m.problems)-1]
	return boxed.Constant(values.Nullf("%s:%d: %s", problem.File, problem.Line, problem.Message))
}

// compileProgram compiles an expression. If it cannot, it reports a problem and returns a program
// that evaluates to null.
func (p *scope) compileProgram(at *xmldoc.Element, x syntax.Node) *compile.Program {
	program, err := compile.Definition(x)
	if err != nil {
		p.errorf(at, p.element.key(), codeLimit, "The logic cannot be compiled: %v.", err)
		program, _ = compile.Definition(p.errorExpr())
	}
	return program
}
