package layout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Item holds the CMMN details of a node that is a plan item, a discretionary item or a case plan
// model.
type Item struct {
	Definition    *xmldoc.Element
	Discretionary bool
	// Each rule is nil if the item has none, and "" if it has no condition.
	Required, Manual, Repeats *string
	Applies                   []string // the conditions of its applicability rules
	Criteria                  []*Node
}

// Kinds of a case's nodes and edges.
const (
	Entry  = "entryCriterion"
	Exit   = "exitCriterion"
	OnPart = "onPart"
)

// HasTable reports whether the item has a planning table.
func (i *Item) HasTable() bool { return i.Definition.First(i.Definition.Space, "planningTable") != nil }

// DescribeEvent returns what an on-part waits for, as in "triage complete".
func (e *Edge) DescribeEvent() string { return e.From.ID + " " + e.Event }

// caseReader builds the graph of one CMMN case.
type caseReader struct {
	*Graph
	space    string
	byID     map[string]*xmldoc.Element
	expanded map[*xmldoc.Element]bool
	plan     *Node
	items    []*Node
}

// ReadCase collects the elements of one case, and returns the node of its plan model, or nil if it has none.
// A definition that several items share shows its inside once, so the graph is never larger than the file.
func ReadCase(root, element *xmldoc.Element) (*Graph, *Node) {
	r := &caseReader{Graph: &Graph{root: root, nodes: map[string]*Node{}, edges: map[string]*Edge{}},
		space: root.Space, byID: map[string]*xmldoc.Element{}, expanded: map[*xmldoc.Element]bool{}}
	for _, scope := range []*xmldoc.Element{root, element} { // tools repeat ids from one case to the next
		for inner := range scope.Descendants() {
			if id := inner.Attr("id"); id != "" && inner.Space == r.space {
				r.byID[id] = inner
			}
		}
	}
	plan := element.First(r.space, "casePlanModel")
	if plan == nil {
		return r.Graph, nil
	}
	r.plan = r.addItem(nil, plan, plan)
	r.plan.ID = cmp.Or(r.plan.ID, element.Attr("id"))
	r.plan.Name = cmp.Or(r.plan.Name, oneLine(element.Attr("name")))
	for inner := range element.Descendants() {
		if inner.Space == r.space && inner.Name == "caseFileItem" {
			r.add(inner, Artifact).Parent = r.plan
		}
	}
	for _, n := range r.items {
		r.readCriteria(n)
	}
	for _, note := range root.All(r.space, "textAnnotation") {
		r.add(note, Artifact).Name = oneLine(note.First(r.space, "text").Text())
	}
	return r.Graph, r.plan
}

func (r *caseReader) element(reference string) *xmldoc.Element {
	return cmp.Or(r.byID[reference], r.byID[localName(reference)])
}

// addItem adds an item to a stage, or the plan model if stage is nil. The first item of each
// definition also gets that definition's contents.
func (r *caseReader) addItem(stage *Node, element, definition *xmldoc.Element) *Node {
	n := &Node{ID: cmp.Or(element.Attr("id"), definition.Attr("id")), Name: oneLine(cmp.Or(element.Attr("name"), definition.Attr("name"))),
		Kind: definition.Name, Element: element, Parent: stage, Item: &Item{Definition: definition, Discretionary: element.Name == "discretionaryItem"}}
	switch {
	case n.Kind == "stage", n.Kind == "planFragment", stage == nil:
		n.Class = Subprocess
	case strings.HasSuffix(n.Kind, "Listener"):
		n.Class = Event
	}
	rule := func(name string) *string {
		found := cmp.Or(element.First(r.space, "itemControl").First(r.space, name), definition.First(r.space, "defaultControl").First(r.space, name))
		if found == nil {
			return nil
		}
		return new(r.condition(found))
	}
	n.Item.Required = rule("requiredRule")
	n.Item.Manual = rule("manualActivationRule")
	n.Item.Repeats = rule("repetitionRule")
	r.nodes[n.ID] = n
	r.items = append(r.items, n)
	if stage != nil {
		stage.Children = append(stage.Children, n)
	}
	if r.expanded[definition] {
		return n
	}
	r.expanded[definition] = true
	if n.Class == Subprocess {
		for _, inner := range definition.All(r.space, "planItem") {
			r.addPlanItem(n, inner)
		}
		stage = n
	}
	r.readTable(stage, definition.First(r.space, "planningTable"), nil)
	return n
}

// addPlanItem looks up an item's definition, and adds the item to a stage. One whose definition is
// missing is drawn as a task.
func (r *caseReader) addPlanItem(stage *Node, element *xmldoc.Element) *Node {
	return r.addItem(stage, element, cmp.Or(r.element(element.Attr("definitionRef")), element))
}

// readTable adds the discretionary items of a planning table and its nested tables. The rules are
// the conditions of the tables around it.
func (r *caseReader) readTable(stage *Node, table *xmldoc.Element, rules []string) {
	rules = r.appendApplicability(table, rules)
	for _, element := range table.All(r.space, "discretionaryItem") {
		r.addPlanItem(stage, element).Item.Applies = r.appendApplicability(element, rules)
	}
	for _, inner := range table.All(r.space, "planningTable") {
		r.readTable(stage, inner, rules)
	}
}

// appendApplicability appends the conditions of an element's applicability rules to a copy of
// rules.
func (r *caseReader) appendApplicability(element *xmldoc.Element, rules []string) []string {
	for reference := range strings.FieldsSeq(element.Attr("applicabilityRuleRefs")) {
		if condition := r.condition(r.element(reference)); condition != "" {
			rules = append(slices.Clip(rules), condition)
		}
	}
	return rules
}

// condition returns the text of a rule or an if-part. CMMN 1.0 wraps it in a body.
func (r *caseReader) condition(holder *xmldoc.Element) string {
	condition := holder.First(r.space, "condition")
	return oneLine(strings.TrimPrefix(strings.TrimSpace(cmp.Or(condition.First(r.space, "body"), condition).Text()), "="))
}

// readCriteria adds an item's entry and exit criteria. A timer's start trigger counts as an entry
// criterion.
func (r *caseReader) readCriteria(n *Node) {
	definition := n.Item.Definition
	for _, holder := range slices.Compact([]*xmldoc.Element{n.Element, definition}) {
		for _, kind := range [...]string{Entry, Exit} {
			for _, element := range holder.All(r.space, kind) {
				r.readSentry(r.addCriterion(n, kind, element), cmp.Or(element.Attr("sentryRef"), element.VendorAttr("sentryRef")))
			}
			for reference := range strings.FieldsSeq(holder.Attr(strings.TrimSuffix(kind, "on") + "aRefs")) { // CMMN 1.0
				r.readSentry(r.addCriterion(n, kind, nil), reference)
			}
		}
	}
	for _, trigger := range definition.Children {
		if strings.HasSuffix(trigger.Name, "StartTrigger") {
			r.readOnPart(r.addCriterion(n, Entry, nil), trigger)
		}
	}
}

// addCriterion adds a criterion to an item. The element is nil if the file only implies the
// criterion.
func (r *caseReader) addCriterion(n *Node, kind string, element *xmldoc.Element) *Node {
	criterion := &Node{ID: element.Attr("id"), Kind: kind, Class: Criterion, Element: element, Parent: n.Parent, Host: n}
	n.Item.Criteria = append(n.Item.Criteria, criterion)
	if criterion.ID != "" {
		r.nodes[criterion.ID] = criterion
	}
	return criterion
}

// readSentry adds a sentry's on-parts to a criterion as edges. Its if-part and variable events
// become the criterion's name.
func (r *caseReader) readSentry(criterion *Node, reference string) {
	criterion.ID = cmp.Or(criterion.ID, reference)
	sentry := r.element(reference)
	if sentry == nil {
		return
	}
	var terms []string
	for element := range sentry.Descendants() {
		switch {
		case element.Name == "variableOnPart":
			terms = append(terms, oneLine(element.Attr("variableName")+" "+element.First(element.Space, "variableEvent").Text()))
		case strings.HasSuffix(element.Name, "OnPart"):
			r.readOnPart(criterion, element)
		case element.Name == "ifPart" && r.condition(element) != "":
			terms = append(terms, r.condition(element))
		}
	}
	criterion.Name = strings.Join(terms, " and ")
}

// readOnPart adds an edge from an on-part's source to the criterion. The edge is named only if its
// event is not the usual one for that source.
func (r *caseReader) readOnPart(criterion *Node, element *xmldoc.Element) {
	source := r.node(element.Attr("sourceRef"))
	if source == nil || source.Class == Criterion {
		return
	}
	usual := "complete"
	if source.Class == Artifact {
		usual = "is set"
		if source.Out == nil {
			r.plan.Children = append(r.plan.Children, source)
		}
	} else if source.Class == Event || source.Kind == "milestone" {
		usual = "occur"
	}
	e := &Edge{ID: element.Attr("id"), Kind: OnPart, From: source, To: criterion, Event: cmp.Or(oneLine(element.First(r.space, "standardEvent").Text()), usual)}
	if element.Attr("exitCriterionRef")+element.Attr("sentryRef") != "" {
		e.Event = "exit"
	}
	if e.Event != usual {
		e.Name = e.Event
	}
	r.edges[e.ID] = e
	source.Out = append(source.Out, e)
	criterion.In = append(criterion.In, e)
}
