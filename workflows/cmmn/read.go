package cmmn

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/subworkflow"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// The namespaces of CMMN 1.1, and of 1.0, which differs in little but spelling.
const (
	Namespace    = "http://www.omg.org/spec/CMMN/20151109/MODEL"
	oldNamespace = "http://www.omg.org/spec/CMMN/20131201/MODEL"
)

const (
	// A stage that is used twice is read twice, so a small file could expand to a huge tree.
	maxNodes = 100_000
	maxDepth = 100
	// maxHints bounds the suggestions for misspelled names, because each costs a pass over all ids.
	maxHints = 20
)

// Library gives the reader access to the other files of the model's bundle.
type Library interface {
	extension.Files
	// DecisionFiles returns the DMN files, by name.
	DecisionFiles() map[string][]byte
	// Case compiles a case to call. It returns no workflow and no problem if there is none with
	// that id.
	Case(id string) (*subworkflow.Workflow, []engine.Problem)
	// Process is like Case, for a BPMN process.
	Process(id string) (*subworkflow.Workflow, []engine.Problem)
}

// IsModel reports whether an element is the root of a CMMN file.
func IsModel(root *xmldoc.Element) bool {
	return root.Name == "definitions" && (root.Space == Namespace || root.Space == oldNamespace)
}

// Cases returns a file's case elements.
func Cases(root *xmldoc.Element) []*xmldoc.Element {
	if !IsModel(root) {
		return nil
	}
	return root.All(root.Space, "case")
}

// reader builds one case.
type reader struct {
	*extension.Reader
	library       Library
	file          string
	space         string // the file's CMMN namespace
	root          *xmldoc.Element
	byID          map[string]*xmldoc.Element
	model         *Case
	fileItems     map[*xmldoc.Element]*fileItem
	callees       []*subworkflow.Workflow
	parts         []*onPart
	conditions    []*condition
	discretionary map[discretionaryKey]*node
	nodeCount     int // checked against maxNodes
	tooLarge      bool
}

// Read compiles one of a file's [Cases]. A case with an error among its problems cannot run.
func Read(file string, root, element *xmldoc.Element, library Library) *Case {
	r := &reader{Reader: extension.NewReader(file, root, library), library: library, file: file, space: root.Space, root: root,
		byID: map[string]*xmldoc.Element{}, fileItems: map[*xmldoc.Element]*fileItem{}, discretionary: map[discretionaryKey]*node{}}
	r.DecisionFiles = library.DecisionFiles()
	r.model = &Case{Definition: r.Workflow(element), nodesByID: map[string][]*node{}, fileItems: map[string]*fileItem{}}
	r.indexElements(root, element)
	id := r.model.Definition.ID
	if id == "" {
		r.Errorf(element, "", extension.CodeStructure, "The case has no id. Give it one: it is the workflow's id.")
	}
	r.readFileItems(r.first(element, "caseFileModel"), nil)
	if plan := r.first(element, "casePlanModel"); plan == nil {
		r.Errorf(element, id, extension.CodeStructure, "The case has no casePlanModel. Add one, with a plan item in it.")
	} else {
		r.readPlan(element, plan)
	}
	seen := map[engine.Problem]bool{}
	r.model.Problems = slices.DeleteFunc(r.Problems, func(problem engine.Problem) bool {
		again := seen[problem]
		seen[problem] = true
		return again
	})
	return r.model
}

// readPlan reads the case plan model: first the tree of nodes, then the sentries between them, and
// then what follows from both.
func (r *reader) readPlan(element, plan *xmldoc.Element) {
	definition := r.model.Definition
	root := r.addNode(&node{id: cmp.Or(plan.Attr("id"), definition.ID), source: plan, definition: plan, lifecycle: caseLifecycle})
	root.name = cmp.Or(extension.OneLine(plan.Attr("name")), definition.Title)
	r.readStage(root)
	if len(r.model.nodes) == 1 && len(r.Problems) == 0 {
		r.Errorf(plan, root.id, extension.CodeStructure, "The case is empty. Add a plan item, or a discretionary item.")
	}
	if r.tooLarge {
		return
	}
	for _, n := range r.model.nodes {
		r.readCriteria(n)
		r.readOperations(n)
	}
	r.warnOfIgnoredExtensions(element)
	r.describe()
	r.model.file = r.file
	r.model.usage = r.Usage
	if !r.hasErrors() {
		r.findDeadSentries()
	}
}

// first returns the first CMMN child element with that name, or nil.
func (r *reader) first(parent *xmldoc.Element, name string) *xmldoc.Element {
	return parent.First(r.space, name)
}

// indexElements fills r.byID. Tools repeat ids from one case to the next, so the elements of the
// case being read take precedence.
func (r *reader) indexElements(root, caseElement *xmldoc.Element) {
	for element := range caseElement.Descendants() {
		id := element.Attr("id")
		earlier := r.byID[id]
		switch {
		case element.Space != r.space || id == "" || element == caseElement:
		case earlier == nil:
			r.byID[id] = element
		case !slices.Contains([]string{"condition", "documentation", "planItemOnPart", "ifPart"}, element.Name): // nothing refers to those
			r.Errorf(element, id, extension.CodeDuplicateID, "The id %q is used on line %d too. Give each element its own.", id, earlier.Line)
		}
	}
	for _, other := range root.Children {
		if other != caseElement && other.Name == "case" && other.Attr("id") == caseElement.Attr("id") && other.Line <= caseElement.Line {
			r.Errorf(caseElement, caseElement.Attr("id"), extension.CodeDuplicateID, "The id %q is used twice. Give each case its own.", caseElement.Attr("id"))
		}
		for element := range other.Descendants() {
			if id := element.Attr("id"); element.Space == r.space && id != "" && r.byID[id] == nil {
				r.byID[id] = element
			}
		}
	}
}

// localName drops the prefix of a reference that a tool wrote as a QName.
func localName(reference string) string { return reference[strings.LastIndex(reference, ":")+1:] }

// findElement returns the element that a reference names, or nil.
func (r *reader) findElement(reference string) *xmldoc.Element {
	return cmp.Or(r.byID[reference], r.byID[localName(reference)])
}

// resolve returns the element that a reference names, which must be of one of the given kinds.
// Otherwise it reports a problem with the attribute attr, and returns nil.
func (r *reader) resolve(at *xmldoc.Element, id, attr, reference string, kinds ...string) *xmldoc.Element {
	found := r.findElement(reference)
	switch {
	case reference == "":
		r.Errorf(at, id, extension.CodeDangling, "This %s has no %s. Give it one.", at.Name, attr)
	case found == nil:
		var candidates []string
		if len(r.Problems) < maxHints {
			candidates = slices.DeleteFunc(slices.Sorted(maps.Keys(r.byID)), func(id string) bool { return !slices.Contains(kinds, r.byID[id].Name) })
		}
		r.Errorf(at, id, extension.CodeDangling, "%s=%q names nothing in the file.%s", attr, reference, suggest.Hint(reference, candidates))
	case !slices.Contains(kinds, found.Name):
		r.Errorf(at, id, extension.CodeDangling, "%s=%q names a %s. It must name one of: %s.", attr, reference, found.Name, strings.Join(kinds, ", "))
	default:
		return found
	}
	return nil
}

// addNode adds a node to the case, sets its depth and index, and returns it.
func (r *reader) addNode(n *node) *node {
	if n.parent != nil {
		n.depth = n.parent.depth + 1
	}
	n.index = len(r.model.nodes)
	n.listeners = map[transition][]*onPart{}
	if len(r.model.nodesByID[n.id]) == 0 {
		r.model.Definition.Elements = append(r.model.Definition.Elements, engine.Element{
			ID: n.id, Kind: n.definition.Name, Name: extension.OneLine(cmp.Or(n.source.Attr("name"), n.definition.Attr("name"))), Line: n.source.Line})
	}
	r.model.nodes = append(r.model.nodes, n)
	r.model.nodesByID[n.id] = append(r.model.nodesByID[n.id], n)
	return n
}

func isTrue(text string) bool {
	value, _ := strconv.ParseBool(text)
	return value
}

func (r *reader) readStage(n *node) {
	n.behaviour = stage{}
	n.autoComplete = isTrue(n.definition.Attr("autoComplete"))
	r.Extensions(n.definition)
	n.children = r.readItems(n, n.definition, nil)
	r.readPlanningTable(n, nil, r.first(n.definition, "planningTable"), nil)
}

// definitionKinds lists the elements that a plan item may refer to.
var definitionKinds = []string{"task", "humanTask", "processTask", "caseTask", "decisionTask", "stage", "planFragment",
	"milestone", "eventListener", "userEventListener", "timerEventListener"}

// readItems reads the plan items of holder, which is a stage or a plan fragment, as children of
// stage. fragments holds the fragments being read, to detect recursion.
func (r *reader) readItems(stage *node, holder *xmldoc.Element, fragments []*xmldoc.Element) []*node {
	var items []*node
	for _, element := range holder.All(r.space, "planItem") {
		n := r.newNode(stage, element, fragments)
		switch {
		case n == nil:
		case n.definition.Name == "planFragment": // Flowable uses these to group plan items
			items = append(items, r.readItems(stage, n.definition, append(fragments, n.definition))...)
		default:
			items = append(items, r.addNode(n))
			r.readItem(n)
		}
	}
	return items
}

// newNode finds a plan item's definition and returns a node for it. It returns nil if the
// definition is missing or recursive, or if the case is too large.
func (r *reader) newNode(stage *node, element *xmldoc.Element, fragments []*xmldoc.Element) *node {
	id := element.Attr("id")
	definition := r.resolve(element, id, "definitionRef", element.Attr("definitionRef"), definitionKinds...)
	if definition == nil || r.tooLarge {
		return nil
	}
	r.nodeCount++
	if r.nodeCount > maxNodes || stage.depth+len(fragments) >= maxDepth {
		r.tooLarge = true
		r.Errorf(element, id, extension.CodeLimit, "The case has more than %d plan items, or stages more than %d deep. Split it.", maxNodes, maxDepth)
		return nil
	}
	if id == "" { // the schema allows that
		id = definition.Attr("id")
	}
	recursive := slices.Contains(fragments, definition)
	for outer := stage; outer != nil; outer = outer.parent {
		recursive = recursive || outer.definition == definition
	}
	if recursive {
		r.Errorf(element, id, extension.CodeStructure, "%s lies inside its own definition, %s. Use a repetition rule to run it again.", id, definition.Attr("id"))
		return nil
	}
	if strings.Contains(id, ",") {
		r.Errorf(element, id, extension.CodeStructure, "The id %q has a comma, which separates choices. Remove it.", id)
	}
	return &node{id: id, source: element, definition: definition, parent: stage,
		name: extension.OneLine(cmp.Or(element.Attr("name"), definition.Attr("name"), id))}
}

// readPlanningTable reads the planning table of a stage, or of the human task planner in that
// stage. A table's applicability rules also apply to everything nested in it.
func (r *reader) readPlanningTable(stage, planner *node, table *xmldoc.Element, rules []*condition) {
	if table == nil {
		return
	}
	rules = r.appendApplicabilityRules(table, rules)
	for _, element := range table.Children {
		if element.Space == r.space && element.Name == "planningTable" {
			r.readPlanningTable(stage, planner, element, rules)
		} else if element.Space == r.space && element.Name == "discretionaryItem" {
			r.readDiscretionary(stage, planner, element, rules)
		}
	}
}

// appendApplicabilityRules returns rules followed by the applicability rules that the element
// refers to.
func (r *reader) appendApplicabilityRules(element *xmldoc.Element, rules []*condition) []*condition {
	for reference := range strings.FieldsSeq(element.Attr("applicabilityRuleRefs")) {
		if rule := r.resolve(element, element.Attr("id"), "applicabilityRuleRefs", reference, "applicabilityRule"); rule != nil {
			c, _ := r.readCondition(rule, rule.Attr("id"), "the agent judges whether it applies")
			rules = append(slices.Clip(rules), c)
		}
	}
	return rules
}

// readDiscretionary reads a discretionary item into a stage, once however many tables list it.
func (r *reader) readDiscretionary(stage, planner *node, element *xmldoc.Element, rules []*condition) {
	// Two plan items may share a human task, and a human task may plan another of its kind.
	item := r.discretionary[discretionaryKey{stage, element}]
	known := item != nil
	if !known {
		item = r.newNode(stage, element, nil)
		if item == nil {
			return
		}
		item.planning = &planning{rules: r.appendApplicabilityRules(element, rules), members: []*node{item}}
		r.discretionary[discretionaryKey{stage, element}] = r.addNode(item)
		stage.planningTable = append(stage.planningTable, item)
	}
	if planner != nil {
		item.planning.planners = append(item.planning.planners, planner)
		planner.planningTable = append(planner.planningTable, item)
	}
	switch {
	case known:
		return
	case item.definition.Name == "planFragment":
		item.planning.members = r.readItems(stage, item.definition, []*xmldoc.Element{item.definition})
		if len(r.criteriaOf(item.source, "entry"))+len(r.criteriaOf(item.source, "exit")) > 0 {
			r.Errorf(element, item.id, extension.CodeStructure, "A plan fragment has no life cycle, so it can have no criteria. Make it a stage.")
		}
	default:
		r.readItem(item)
	}
	for _, member := range item.planning.members {
		member.plannedBy = item
	}
}

// discretionaryKey identifies a discretionary item in one use of a stage.
type discretionaryKey struct {
	stage   *node
	element *xmldoc.Element
}

// readFileItems reads the case file items in holder, and their children. At the top level it also
// reads the references between items.
func (r *reader) readFileItems(holder *xmldoc.Element, parent *fileItem) {
	for _, element := range holder.All(r.space, "caseFileItem") {
		id := element.Attr("id")
		item := r.fileItemFor(cmp.Or(extension.OneLine(element.Attr("name")), id))
		r.fileItems[element] = item
		item.declared = true
		item.id = cmp.Or(id, item.name)
		if count := element.Attr("multiplicity"); count != "" && count != "Unspecified" && count != "Unknown" {
			r.Warnf(element, item.id, extension.CodeUnsupported, "multiplicity=%q is not checked: %s takes any value. Declare it as an ls:output with a type.", count, item.name)
		}
		if definition := r.findElement(element.Attr("definitionRef")); definition.Attr("structureRef") != "" || r.first(definition, "property") != nil {
			r.Warnf(element, item.id, extension.CodeUnsupported, "The structure of %s is not checked: it takes any value. Declare it as an ls:output with a type.", item.name)
		}
		if parent != nil && parent != item && item.parent == nil {
			item.parent = parent
			parent.children = append(parent.children, item)
		}
		r.readFileItems(r.first(element, "children"), item)
	}
	if parent != nil || holder == nil {
		return
	}
	for element := range holder.Descendants() {
		for reference := range strings.FieldsSeq(element.Attr("targetRefs")) {
			r.addFileReference(r.fileItems[element], r.fileItems[r.findElement(reference)])
		}
		r.addFileReference(r.fileItems[r.findElement(element.Attr("sourceRef"))], r.fileItems[element])
	}
}

// addFileReference records that one case file item refers to another. Either may be nil.
func (r *reader) addFileReference(from, to *fileItem) {
	if from != nil && to != nil && !slices.Contains(to.referrers, from) {
		to.referrers = append(to.referrers, from)
	}
}

// fileItemFor returns the case file item of a variable, and creates it if there is none.
func (r *reader) fileItemFor(name string) *fileItem {
	if r.model.fileItems[name] == nil {
		r.model.fileItems[name] = &fileItem{id: name, name: name, listeners: map[transition][]*onPart{}}
	}
	return r.model.fileItems[name]
}
