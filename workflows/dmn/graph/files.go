package graph

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/feel/values"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// isDMN reports whether the namespace is that of any version of DMN, such as
// http://www.omg.org/spec/DMN/20151101/dmn.xsd or https://www.omg.org/spec/DMN/20230324/MODEL/.
func isDMN(namespace string) bool { return strings.Contains(namespace, "://www.omg.org/spec/DMN/") }

// addFile parses one file, and declares its elements and types. Later passes link and compile them.
func (l *loader) addFile(file string, data []byte) {
	m := &model{loader: l, file: file, byID: map[string]*Element{}, byVariable: map[string]*Element{}, types: map[string]*values.Type{}}
	root, err := xmldoc.Parse(data)
	if parseErr, ok := errors.AsType[*xmldoc.Error](err); ok {
		code := codeMalformed
		if parseErr.Limit {
			code = codeLimit
		}
		m.report(engine.Error, parseErr.Line, "", code, "The file cannot be read: "+parseErr.Message+".")
		return
	}
	if root.Name != "definitions" || !isDMN(root.Space) {
		m.errorf(root, "", codeMalformed, "The root element is %s in the namespace %q. A DMN file has definitions in a namespace such as %q.",
			root.Name, root.Space, "https://www.omg.org/spec/DMN/20230324/MODEL/")
		return
	}
	m.root = root
	m.space = root.Space
	m.namespace = root.Attr("namespace")
	m.vocabulary = boxed.NewVocabulary(m.typeNamed)
	l.models = append(l.models, m)
	for _, child := range root.Children {
		switch kind := Kind(child.Name); {
		case child.Space != m.space:
		case kind == InputData, kind == Decision, kind == Knowledge, kind == Service:
			m.addElement(kind, child)
		case child.Name == "itemDefinition":
			m.declareType(child)
		}
	}
}

// addElement declares one node of the graph, and reports a missing or duplicate name or id.
func (m *model) addElement(kind Kind, x *xmldoc.Element) {
	e := &Element{Kind: kind, ID: x.Attr("id"), File: m.file, Line: x.Line, model: m, source: x}
	variable := m.first(x, "variable").Attr("name")
	e.Name = cmp.Or(x.Attr("name"), variable, e.ID)
	e.variable = cmp.Or(variable, x.Attr("name"), e.ID)
	if e.Name == "" {
		m.errorf(x, "", codeStructure, "This %s has neither a name nor an id. Give it both.", kind)
		return
	}
	if m.byID[e.ID] != nil {
		m.errorf(x, e.ID, codeDuplicateID, "The id %q is used twice. Give each element its own.", e.ID)
	} else if e.ID != "" {
		m.byID[e.ID] = e
	}
	if other := m.byVariable[e.variable]; other != nil {
		m.warnf(x, e.key(), codeDuplicateID, "The name %q is also used on line %d. Give each element its own.", e.variable, other.Line)
	} else {
		m.byVariable[e.variable] = e
	}
	m.elements = append(m.elements, e)
	m.hasInputs = m.hasInputs || kind == InputData
}

// resolveImports finds the file that each import refers to.
func (m *model) resolveImports() {
	for _, x := range m.all(m.root, "import") {
		name := x.Attr("name")
		namespace := x.Attr("namespace")
		if importType := x.Attr("importType"); importType != "" && !isDMN(importType) {
			m.warnf(x, name, codeUnsupported, "An import of type %q is ignored. Only DMN models can be imported.", importType)
			continue
		}
		imported := m.findModel(namespace, x.Attr("locationURI"))
		if imported == nil {
			m.errorf(x, name, codeDangling, "No other file has the namespace %q. Put the imported model beside this one.", namespace)
			continue
		}
		m.imports = append(m.imports, modelImport{name, imported})
		if name != "" && !slices.Contains(imported.aliases, name) {
			imported.aliases = append(imported.aliases, name)
		}
	}
}

// findModel returns another file with this namespace, or nil. Tools give many files the same
// namespace, so the location breaks a tie.
func (m *model) findModel(namespace, location string) *model {
	var found *model
	for _, other := range m.models {
		if other != m && other.namespace == namespace && (found == nil || path.Base(other.file) == path.Base(location)) {
			found = other
		}
	}
	return found
}

// collectNames adds to the vocabulary the names of types, and the names that may follow a dot.
func (m *model) collectNames() {
	m.addTypeNames("", m)
	for _, i := range m.imports {
		m.addTypeNames(i.name, i.model)
	}
	var walk func(x *xmldoc.Element)
	walk = func(x *xmldoc.Element) {
		switch x.Name {
		case "variable", "itemComponent", "column", "output", string(InputData), string(Decision), string(Knowledge), string(Service):
			m.vocabulary.AddMember(x.Attr("name"))
		case "rule", "row", "DMNDI":
			return
		}
		for _, child := range x.Children {
			walk(child)
		}
	}
	for _, visible := range m.reachable() {
		walk(visible.root)
	}
}

// addTypeNames adds the types of a file to the vocabulary, qualified by the prefix unless that is
// empty.
func (m *model) addTypeNames(prefix string, from *model) {
	for name := range from.types {
		m.vocabulary.AddType(strings.TrimPrefix(prefix+"."+name, "."))
	}
}

// reachable returns the model and all that it imports, however indirectly.
func (m *model) reachable() []*model {
	found := []*model{m}
	for i := 0; i < len(found); i++ {
		for _, imported := range found[i].imports {
			if !slices.Contains(found, imported.model) {
				found = append(found, imported.model)
			}
		}
	}
	return found
}

// link resolves each element's type and requirements, and each service's inputs and outputs.
func (m *model) link() {
	for _, e := range m.elements {
		variable := m.first(e.source, "variable")
		e.declared = m.typeOf(variable, e.key())
		for _, requirement := range slices.Concat(m.all(e.source, "informationRequirement"), m.all(e.source, "knowledgeRequirement")) {
			e.requires = append(e.requires, m.resolveRefs(e, requirement, "requiredInput", InputData)...)
			e.requires = append(e.requires, m.resolveRefs(e, requirement, "requiredDecision", Decision)...)
			e.requires = append(e.requires, m.resolveRefs(e, requirement, "requiredKnowledge", Knowledge, Service)...)
		}
		if e.Kind != Service {
			continue
		}
		e.params = slices.Concat(m.resolveRefs(e, e.source, "inputData", InputData), m.resolveRefs(e, e.source, "inputDecision", Decision))
		e.outputs = m.resolveRefs(e, e.source, "outputDecision", Decision)
		m.resolveRefs(e, e.source, "encapsulatedDecision", Decision)
		if len(e.outputs) == 0 {
			m.warnf(e.source, e.key(), codeStructure, "The decision service %q has no output decision. Give it one.", e.Name)
		}
	}
}

// resolveRefs returns the elements that the href attributes of parent's children with that tag
// refer to. It reports each href that names no element of one of the kinds.
func (m *model) resolveRefs(e *Element, parent *xmldoc.Element, name string, kinds ...Kind) []*Element {
	var found []*Element
	for _, reference := range m.all(parent, name) {
		href := reference.Attr("href")
		where, id, hasFragment := strings.Cut(href, "#")
		if !hasFragment {
			where = ""
			id = href
		}
		switch target := m.findElement(where, id); {
		case target == nil:
			m.errorf(reference, e.key(), codeDangling, "href=%q names no element of this file or its imports.%s", href, hint(m, id, m.byID))
		case !slices.Contains(kinds, target.Kind):
			m.errorf(reference, e.key(), codeDangling, "href=%q must name a %s, but %q is a %s.", href, kinds[0], target.Name, target.Kind)
		default:
			found = append(found, target)
		}
	}
	return found
}

// findElement returns the element with that id in the file that where names, by its namespace or
// its file name. An empty where means this file.
func (m *model) findElement(where, id string) *Element {
	if e := m.byID[id]; e != nil && (where == "" || where == m.namespace || path.Base(where) == path.Base(m.file)) {
		return e
	}
	for _, other := range m.reachable()[1:] {
		if e := other.byID[id]; e != nil && (where == other.namespace || path.Base(where) == path.Base(other.file)) {
			return e
		}
	}
	return nil
}

// hint returns a sentence that suggests candidates similar to name, or "" once there are more than
// maxHints problems.
func hint[T any](m *model, name string, candidates map[string]T) string {
	if len(m.problems) > maxHints {
		return ""
	}
	return suggest.Hint(name, slices.Sorted(maps.Keys(candidates)))
}

// reportCycles finds decisions that require themselves. Knowledge models may, since that is recursion.
func reportCycles(elements []*Element) {
	const shown = 8
	onPath := map[*Element]int{}
	done := map[*Element]bool{}
	var trail []string
	var visit func(e *Element)
	visit = func(e *Element) {
		if start, cyclic := onPath[e]; cyclic {
			cycle := slices.Clone(trail[start:min(len(trail), start+shown)])
			if len(trail) > start+shown {
				cycle = append(cycle, "…")
			}
			e.model.errorf(e.source, e.key(), codeCycle, "Decisions require each other in a cycle: %s → %s. Remove one of the requirements.",
				strings.Join(cycle, " → "), e.Name)
			return
		}
		if done[e] || e.Kind != Decision {
			return
		}
		onPath[e] = len(trail)
		trail = append(trail, e.Name)
		for _, required := range e.requires {
			visit(required)
		}
		delete(onPath, e)
		done[e] = true
		trail = trail[:len(trail)-1]
	}
	for _, e := range elements {
		visit(e)
	}
}
