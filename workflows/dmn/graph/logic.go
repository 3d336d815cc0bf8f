package graph

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// logic compiles the logic of one element, and notes the names that it takes from outside.
type logic struct {
	*model
	element *Element
	free    map[string]freeName
}

type freeName struct {
	at     *xmldoc.Element
	called bool
	unsure bool // it stands only in filters, where it may be an entry of the items
}

// place is a scope within some logic.
type place struct {
	*logic
	words  boxed.Vocabulary
	outer  *place
	locals map[string]bool // with whether each has been used
	filter bool
}

func (p *place) inner(names ...string) *place {
	inner := &place{logic: p.logic, words: p.words.Inner(), outer: p, locals: map[string]bool{}, filter: p.filter}
	for _, name := range names {
		inner.declare(name)
	}
	return inner
}

func (p *place) declare(name string) {
	p.words.Declare(name)
	p.locals[name] = false
}

func (p *place) note(at *xmldoc.Element, uses boxed.Uses) {
	for _, name := range uses.Variables {
		_, unsure := slices.BinarySearch(uses.Unsure, name)
		p.noteName(name, freeName{at: at, unsure: unsure || p.filter})
	}
	for _, name := range uses.Functions {
		p.noteName(name, freeName{at: at, called: true, unsure: p.filter})
	}
}

func (p *place) noteName(name string, use freeName) {
	for scope := p; scope != nil; scope = scope.outer {
		if _, local := scope.locals[name]; local {
			scope.locals[name] = true
			return
		}
	}
	if earlier, seen := p.free[name]; !seen || earlier.unsure && !use.unsure || earlier.called && !use.called {
		p.free[name] = use
	}
}

func (m *model) compile() {
	for _, e := range m.elements {
		if e.Kind != Decision && e.Kind != Knowledge {
			continue
		}
		l := &logic{model: m, element: e, free: map[string]freeName{}}
		top := &place{logic: l, words: m.vocabulary.Inner()}
		e.bindings = m.bindings(e)
		for name := range e.bindings {
			top.words.Declare(name)
		}
		if e.Kind == Decision {
			e.logic = top.program(e.source, boxed.Typed(top.child(e.source), e.declared))
		} else {
			e.logic = top.program(e.source, top.knowledge())
		}
		l.resolveFreeNames()
	}
}

// bindings gives each required element its name. Where that name is not taken,
// a decision also goes by its id and by its table's outputs, as in Camunda.
func (m *model) bindings(e *Element) map[string]binding {
	bindings := map[string]binding{}
	offer := func(name string, b binding) {
		if _, taken := bindings[name]; !taken && name != "" {
			bindings[name] = b
		}
	}
	for _, required := range e.requires {
		i := slices.IndexFunc(m.imports, func(i modelImport) bool { return i.model == required.model })
		if i < 0 || m.imports[i].name == "" {
			offer(required.variable, binding{element: required})
			continue
		}
		alias := m.imports[i].name
		bindings[alias] = binding{imported: append(bindings[alias].imported, required)}
	}
	if e.Kind == Knowledge {
		offer(e.variable, binding{element: e})
	}
	for _, required := range e.requires {
		if required.Kind != Decision || required.model != m {
			continue
		}
		if isIdentifier(required.ID) {
			offer(required.ID, binding{element: required})
		}
		if m.first(required.source, "variable") != nil {
			continue // the model says how its result is named
		}
		for _, output := range m.all(m.first(required.source, "decisionTable"), "output") {
			offer(output.Attr("name"), binding{element: required, output: output.Attr("name")})
		}
	}
	return bindings
}

// isIdentifier keeps an id such as "a-b" from changing what a subtraction means.
func isIdentifier(id string) bool { return !strings.ContainsAny(id, "-.") }

func (l *logic) resolveFreeNames() {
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
		case use.called && !use.unsure:
			l.errorf(use.at, e.key(), codeUnknownName, "There is no function %q. If it is a knowledge model, add a requirement on it.", name)
		case use.called, l.hasInputs && (use.unsure || boxed.IsBuiltin(name)):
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

// syntaxProblem reports FEEL text that does not compile, on the line of the mistake.
func (m *model) syntaxProblem(x *xmldoc.Element, id, what string, err error) {
	at := x
	message := err.Error()
	if text := m.first(x, "text"); text != nil {
		at = text
	}
	mistake, placed := errors.AsType[*feel.SyntaxError](err)
	if placed {
		message = mistake.Message
	}
	m.errorf(at, id, codeExpression, "%s %s is not valid FEEL: %s.", what, boxed.Brief(feel.String(m.text(x))), message)
	if problem := &m.problems[len(m.problems)-1]; placed {
		problem.Line += leadingLines(at.Text()) + mistake.Line - 1
		problem.Column = mistake.Column
	}
}

func leadingLines(text string) int {
	return strings.Count(text[:len(text)-len(strings.TrimLeft(text, " \t\r\n"))], "\n")
}

// failure stands in for logic that has the problem last reported.
func (m *model) failure() boxed.Expr {
	problem := m.problems[len(m.problems)-1]
	return boxed.Constant(boxed.Nullf("%s:%d: %s", problem.File, problem.Line, problem.Message))
}

func (p *place) program(at *xmldoc.Element, x boxed.Expr) *boxed.Program {
	program, err := boxed.Compile(x)
	if err != nil {
		p.errorf(at, p.element.key(), codeLimit, "The logic cannot be compiled: %v.", err)
		program, _ = boxed.Compile(p.failure())
	}
	return program
}
