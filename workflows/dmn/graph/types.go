package graph

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/values"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// declareType creates an empty type for an item definition, so that others can refer to it before
// it is defined.
func (m *model) declareType(x *xmldoc.Element) {
	switch name := x.Attr("name"); {
	case name == "":
		m.errorf(x, x.Attr("id"), codeStructure, "This item definition has no name. Give it one.")
	case m.types[name] != nil:
		m.errorf(x, name, codeDuplicateID, "Two item definitions are named %q. Give each its own name.", name)
	default:
		m.types[name] = &values.Type{Name: name, AnyKind: true}
	}
}

// defineTypes fills in the types that declareType created.
func (m *model) defineTypes() {
	for _, x := range m.all(m.root, "itemDefinition") {
		if t := m.types[x.Attr("name")]; t != nil {
			t.Base = m.itemType(x, t.Name)
		}
	}
}

// breakTypeCycles reports types that are only aliases of each other, and makes them Any. Recursion
// through a list or a field is allowed.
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

// itemType returns the type that an item definition or one of its components describes. Problems
// are reported under id.
func (m *model) itemType(x *xmldoc.Element, id string) *values.Type {
	var t *values.Type
	if reference := m.first(x, "typeRef"); reference != nil {
		t = m.resolveType(strings.TrimSpace(reference.Text()), reference, id)
	}
	if components := m.all(x, "itemComponent"); len(components) > 0 {
		t = &values.Type{Kind: feel.KindContext}
		for _, component := range components {
			t.Fields = append(t.Fields, values.Param{Name: component.Attr("name"), Type: m.itemType(component, id)})
		}
	}
	if function := m.first(x, "functionItem"); function != nil {
		t = &values.Type{Kind: feel.KindFunction, HasSignature: true, Result: m.resolveType(function.Attr("outputTypeRef"), function, id)}
		for _, param := range m.all(function, "parameters") {
			t.Fields = append(t.Fields, values.Param{Name: param.Attr("name"), Type: m.typeOf(param, id)})
		}
	}
	// Allowed values constrain the items of a collection, and a type constraint the whole.
	t = m.constrain(t, m.first(x, "allowedValues"), id)
	if collection := x.Attr("isCollection"); collection == "true" || collection == "1" {
		t = &values.Type{Kind: feel.KindList, Element: t}
	}
	return m.constrain(t, m.first(x, "typeConstraint"), id)
}

// constrain returns t narrowed to the values that pass the constraint's unary tests, or t itself if
// there are none.
func (m *model) constrain(t *values.Type, constraint *xmldoc.Element, id string) *values.Type {
	if m.text(constraint) == "" {
		return t
	}
	tests, _, err := m.vocabulary.CompileTests(m.text(constraint), nil)
	if err != nil {
		m.reportSyntaxError(constraint, id, "The constraint", err)
		return t
	}
	return &values.Type{Base: t, AnyKind: true, Allows: func(run *values.Run, v feel.Value) bool {
		// A constraint can call a function whose parameter has the constrained type.
		run.EnterCall()
		defer run.LeaveCall()
		return tests.Match(compile.NewScope(run, nil), v)
	}}
}

// typeNamed finds an item definition of this file or, by a qualified name, of an import.
func (m *model) typeNamed(name string) (*values.Type, bool) {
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
func (m *model) typeOf(x *xmldoc.Element, id string) *values.Type {
	return m.resolveType(x.Attr("typeRef"), x, id)
}

// isIntegerType reports whether name is an integer type of XML Schema or of Camunda's modeller.
func isIntegerType(name string) bool {
	name = name[strings.IndexByte(name, ':')+1:]
	return name == "integer" || name == "int" || name == "long"
}

// resolveType returns the type with that name: an item definition, or a type of FEEL or XML Schema.
// For an unknown name it warns, and returns nil, which is Any.
func (m *model) resolveType(name string, at *xmldoc.Element, id string) *values.Type {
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
	if isIntegerType(name) || name == "double" || name == "decimal" || name == "float" {
		return &values.Type{Kind: feel.KindNumber}
	}
	m.warnf(at, id, codeDangling, "There is no type %q, so any value is accepted here.%s", name, hint(m, name, m.types))
	return nil
}
