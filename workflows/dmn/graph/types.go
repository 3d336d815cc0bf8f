package graph

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// declareType makes a type that others can refer to before it is defined.
func (m *model) declareType(x *xmldoc.Element) {
	switch name := x.Attr("name"); {
	case name == "":
		m.errorf(x, x.Attr("id"), codeStructure, "This item definition has no name. Give it one.")
	case m.types[name] != nil:
		m.errorf(x, name, codeDuplicateID, "Two item definitions are named %q. Give each its own name.", name)
	default:
		m.types[name] = &boxed.Type{Name: name, AnyKind: true}
	}
}

func (m *model) defineTypes() {
	for _, x := range m.all(m.root, "itemDefinition") {
		if t := m.types[x.Attr("name")]; t != nil {
			t.Base = m.itemType(x, t.Name)
		}
	}
}

// breakTypeCycles cuts types that are only other names for each other. Recursion through a list or a field is fine.
func (m *model) breakTypeCycles() {
	const maxAliases = 1000
	for _, x := range m.all(m.root, "itemDefinition") {
		t := m.types[x.Attr("name")]
		links := 0
		for base := t; base != nil && links <= maxAliases; base = base.Base {
			links++
		}
		if links > maxAliases {
			m.errorf(x, t.Name, codeCycle, "The type %q is defined in a cycle or by too long a chain of others. Base it on one of FEEL's types.", t.Name)
			t.Base = nil
		}
	}
}

func (m *model) itemType(x *xmldoc.Element, id string) *boxed.Type {
	var t *boxed.Type
	if reference := m.first(x, "typeRef"); reference != nil {
		t = m.resolveType(strings.TrimSpace(reference.Text()), reference, id)
	}
	if components := m.all(x, "itemComponent"); len(components) > 0 {
		t = &boxed.Type{Kind: feel.KindContext}
		for _, component := range components {
			t.Fields = append(t.Fields, boxed.Param{Name: component.Attr("name"), Type: m.itemType(component, id)})
		}
	}
	if function := m.first(x, "functionItem"); function != nil {
		t = &boxed.Type{Kind: feel.KindFunction, Signature: true, Result: m.resolveType(function.Attr("outputTypeRef"), function, id)}
		for _, param := range m.all(function, "parameters") {
			t.Fields = append(t.Fields, boxed.Param{Name: param.Attr("name"), Type: m.typeOf(param, id)})
		}
	}
	// Allowed values constrain the items of a collection, and a type constraint the whole.
	t = m.constrain(t, m.first(x, "allowedValues"), id)
	if collection := x.Attr("isCollection"); collection == "true" || collection == "1" {
		t = &boxed.Type{Kind: feel.KindList, Element: t}
	}
	return m.constrain(t, m.first(x, "typeConstraint"), id)
}

func (m *model) constrain(t *boxed.Type, constraint *xmldoc.Element, id string) *boxed.Type {
	if m.text(constraint) == "" {
		return t
	}
	tests, _, err := m.vocabulary.CompileTests(m.text(constraint), nil)
	if err != nil {
		m.syntaxProblem(constraint, id, "The constraint", err)
		return t
	}
	return &boxed.Type{Base: t, AnyKind: true, Allows: func(run *boxed.Run, v feel.Value) bool {
		// A constraint can call a function whose parameter has the constrained type.
		run.Enter()
		defer run.Leave()
		return tests.Match(boxed.NewScope(run, nil), v)
	}}
}

// typeNamed finds an item definition of this file or, by a qualified name, of an import.
func (m *model) typeNamed(name string) (*boxed.Type, bool) {
	if t := m.types[name]; t != nil {
		return t, true
	}
	for _, i := range m.imports {
		local, qualified := strings.CutPrefix(name, i.name+".")
		if t := i.model.types[local]; t != nil && (qualified || i.name == "") {
			return t, true
		}
	}
	return nil, false
}

// typeOf returns the type that an element's typeRef attribute names.
func (m *model) typeOf(x *xmldoc.Element, id string) *boxed.Type {
	return m.resolveType(x.Attr("typeRef"), x, id)
}

// isWholeType knows the names of integers in XML Schema and in Camunda's modeller.
func isWholeType(name string) bool {
	name = name[strings.IndexByte(name, ':')+1:]
	return name == "integer" || name == "int" || name == "long"
}

func (m *model) resolveType(name string, at *xmldoc.Element, id string) *boxed.Type {
	if t, ok := m.typeNamed(name); ok || name == "" {
		return t
	}
	// DMN 1.1 has XML's qualified names, such as feel:string.
	if prefix, local, qualified := strings.Cut(name, ":"); qualified && !strings.Contains(prefix, "<") {
		for _, other := range m.reachable() {
			if t := other.types[local]; t != nil && other.namespace == at.Namespace(prefix) {
				return t
			}
		}
		name = local
	}
	if t, err := m.vocabulary.ParseType(name); err == nil {
		return t
	}
	if isWholeType(name) || name == "double" || name == "decimal" || name == "float" {
		return &boxed.Type{Kind: feel.KindNumber}
	}
	m.warnf(at, id, codeDangling, "There is no type %q, so any value is accepted here.%s", name, hint(m, name, m.types))
	return nil
}
