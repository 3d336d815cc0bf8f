package cmmn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

var (
	itemEvents = []transition{create, enable, start, manualStart, disable, reenable, suspend, resume, parentSuspend,
		parentResume, fault, reactivate, complete, occur, terminate, exit, parentTerminate, closeCase}
	fileEvents = []transition{create, update, replace, remove, addChild, removeChild, addReference, removeReference}
)

// textOf is an expression's text. CMMN 1.0 wraps it in a body.
func (r *reader) textOf(expression *xmldoc.Element) string {
	return strings.TrimSpace(cmp.Or(r.first(expression, "body"), expression).Text())
}

// readCondition reads a rule or an if-part. In a plain drawing, text that cannot be run comes back as prose.
func (r *reader) readCondition(holder *xmldoc.Element, id, consequence string) (c *condition, prose string) {
	element := r.first(holder, "condition")
	known := len(r.Usage.Reads)
	c, prose = r.compile(cmp.Or(element, holder), id, r.textOf(element), consequence)
	if item := r.fileItems[r.element(holder.Attr("contextRef"))]; item != nil && c.Expression != nil {
		c.context = item.name
		c.reads = append(c.reads, item.name)
		// Its names may be the item's entries.
		r.Usage.Reads = append(r.Usage.Reads[:known], extension.Read{Variable: engine.Variable{Name: item.name}, Element: id, Line: holder.Line})
	}
	return c, prose
}

func (r *reader) compile(at *xmldoc.Element, id, text, consequence string) (c *condition, prose string) {
	c = &condition{Guard: engine.Guard{ElementID: id}}
	source := simplified(text)
	if extension.Source(source) == "" {
		return c, ""
	}
	if r.Plain && !strings.HasPrefix(source, "=") && !r.Runnable(at.Attr("language"), source) {
		r.Warnf(at, id, extension.CodeProse, "%.100q cannot be run as FEEL, so %s.", extension.Title(text), consequence)
		return c, extension.Title(text)
	}
	c.Text, c.Expression = extension.Source(source), r.Expression(at, id, source)
	if c.Expression == nil {
		return c, ""
	}
	r.Expect(c.Expression, "boolean")
	c.reads = c.Expression.Variables()
	if canonical := c.Expression.Canonical(); strings.Contains(canonical, "now(") || strings.Contains(canonical, "today(") {
		c.reads = append(c.reads, theClock)
	}
	r.conditions = append(r.conditions, c)
	return c, ""
}

// sentryUse is a reference to a sentry, with the element that makes it.
type sentryUse struct {
	at        *xmldoc.Element
	id        string
	reference string
}

// criteriaOf lists an element's "entry" or "exit" criteria.
func (r *reader) criteriaOf(element *xmldoc.Element, side string) []sentryUse {
	var uses []sentryUse
	for _, c := range element.All(r.space, side+"Criterion") {
		uses = append(uses, sentryUse{c, c.Attr("id"), cmp.Or(c.Attr("sentryRef"), c.VendorAttr("sentryRef"))})
	}
	for reference := range strings.FieldsSeq(element.Attr(side + "CriteriaRefs")) { // CMMN 1.0
		uses = append(uses, sentryUse{element, reference, reference})
	}
	return uses
}

func (r *reader) readCriteria(n *node) {
	exits := r.criteriaOf(n.source, "exit")
	if n.definition != n.source {
		exits = append(exits, r.criteriaOf(n.definition, "exit")...)
	}
	for _, use := range exits {
		r.readSentry(n, use, true)
	}
	if n.parent == nil {
		return
	}
	for _, use := range r.criteriaOf(n.source, "entry") {
		r.readSentry(n, use, false)
	}
	for _, trigger := range n.definition.Children {
		if trigger.Space == r.space && strings.HasSuffix(trigger.Name, "StartTrigger") {
			r.readOnPart(r.addCriterion(n, "", n.definition, false), trigger)
		}
	}
	if _, listens := n.behaviour.(variableListener); listens {
		events := map[string][]transition{"create": {create}, "update": {update}, "update-create": {create, update}}[n.definition.VendorAttr("variableChangeType")]
		r.listenToFile(r.addCriterion(n, "", n.definition, false), r.variable(n.definition.VendorAttr("variableName")), events...)
	}
	if n.repetition != nil && len(n.entry) > 0 && !slices.ContainsFunc(n.entry, func(c *criterion) bool { return len(c.parts) > 0 }) {
		r.Warnf(n.source, n.id, extension.CodeStructure, "%s never repeats: that takes an entry criterion with an on-part, or no entry criterion.", n.id)
	}
}

func (r *reader) addCriterion(n *node, id string, sentry *xmldoc.Element, exits bool) *criterion {
	c := &criterion{index: len(r.model.criteria), id: id, sentry: sentry, target: n, exits: exits}
	r.model.criteria = append(r.model.criteria, c)
	if exits {
		n.exit = append(n.exit, c)
	} else {
		n.entry = append(n.entry, c)
	}
	return c
}

func (r *reader) readSentry(n *node, use sentryUse, exits bool) {
	sentry := r.reference(use.at, n.id, "sentryRef", use.reference, "sentry")
	if sentry == nil {
		return
	}
	c := r.addCriterion(n, use.id, sentry, exits)
	id := sentry.Attr("id")
	r.Of(sentry)
	c.fresh = sentry.VendorAttr("triggerMode") == "onEvent"
	for _, element := range sentry.Children {
		if element.Space == r.space && strings.HasSuffix(element.Name, "OnPart") {
			r.readOnPart(c, element)
		}
	}
	for _, ext := range r.foreign(sentry) {
		if ext.Name == "variableOnPart" && ext.Attr("variableName") != "" {
			r.listenToFile(c, r.variable(ext.Attr("variableName")), r.readEvents(ext, ext.First(ext.Space, "variableEvent"), id, fileEvents)...)
		}
	}
	if ifPart := r.first(sentry, "ifPart"); ifPart != nil {
		condition, prose := r.readCondition(ifPart, id, "the agent says when it holds, by sending the event "+id)
		if prose == "" {
			c.ifPart = condition
		} else {
			told := r.variable(id)
			told.label = prose
			told.declared = true
			r.listenToFile(c, told, create, update)
		}
	}
	r.findOpened(c)
}

// readEvents reads a standard event. There is none where the element is missing.
func (r *reader) readEvents(part, element *xmldoc.Element, id string, known []transition) []transition {
	event := transition(strings.TrimSpace(element.Text()))
	if event == "" {
		return nil
	}
	if !slices.Contains(known, event) {
		names := make([]string, len(known))
		for i, name := range known {
			names[i] = string(name)
		}
		r.Errorf(element, id, extension.CodeStructure, "A %s has no event %q.%s", part.Name, event, near.Hint(string(event), names))
	}
	return []transition{event}
}

// readOnPart reads an on-part or a timer's start trigger. With no event, it listens for an item's end, or for a new value.
func (r *reader) readOnPart(c *criterion, element *xmldoc.Element) {
	id := c.sentry.Attr("id")
	standardEvent := r.first(element, "standardEvent")
	if strings.HasPrefix(element.Name, "caseFileItem") {
		if item := r.fileItems[r.reference(element, id, "sourceRef", element.Attr("sourceRef"), "caseFileItem")]; item != nil {
			r.listenToFile(c, item, r.readEvents(element, standardEvent, id, fileEvents)...)
		} else if r.element(element.Attr("sourceRef")) != nil {
			r.Errorf(element, id, extension.CodeDangling, "sourceRef=%q is not in this case's file.", element.Attr("sourceRef"))
		}
		return
	}
	source := r.source(c, element)
	if source == nil {
		return
	}
	part := &onPart{source: source, event: source.lifecycle.pick(complete, occur), scope: commonStage(source, c.anchor())}
	if events := r.readEvents(element, standardEvent, id, itemEvents); events != nil {
		part.event = events[0]
	}
	part.via = localName(cmp.Or(element.Attr("exitCriterionRef"), element.Attr("sentryRef")))
	if part.via != "" {
		part.event = exit
	}
	source.listeners[part.event] = append(source.listeners[part.event], r.addPart(c, part))
}

// source finds the plan item that an on-part listens to. Of several uses of one stage, it is that in the nearest.
func (r *reader) source(c *criterion, part *xmldoc.Element) (nearest *node) {
	id := c.sentry.Attr("id")
	element := r.reference(part, id, "sourceRef", part.Attr("sourceRef"), "planItem", "discretionaryItem", "casePlanModel")
	if element == nil {
		return nil
	}
	for _, n := range r.model.named[element.Attr("id")] {
		if nearest == nil || commonStage(n, c.target).depth > commonStage(nearest, c.target).depth {
			nearest = n
		}
	}
	// A plan item that could not be read has its own problem.
	if nearest == nil && !r.failing() {
		r.Errorf(part, id, extension.CodeDangling, "sourceRef=%q is a plan item that this case never creates. Use its stage in the case, or listen to another.", element.Attr("id"))
	}
	return nearest
}

func (r *reader) failing() bool {
	return slices.ContainsFunc(r.Problems, func(p engine.Problem) bool { return p.Severity == engine.Error })
}

// commonStage is the innermost node that is or holds each of two.
func commonStage(a, b *node) *node {
	for a, b = a.at(b.depth), b.at(a.depth); a != b; {
		a = a.parent
		b = b.parent
	}
	return a
}

func (r *reader) addPart(c *criterion, part *onPart) *onPart {
	part.index = len(r.parts)
	part.criterion = c
	r.parts, c.parts = append(r.parts, part), append(c.parts, part)
	return part
}

// listenToFile adds one on-part that any of some events meets.
func (r *reader) listenToFile(c *criterion, item *fileItem, events ...transition) {
	if len(events) == 0 {
		events = []transition{create, update}
	}
	part := r.addPart(c, &onPart{item: item, event: events[0], scope: r.model.nodes[0]})
	for _, event := range events {
		item.listeners[event] = append(item.listeners[event], part)
	}
}

// findOpened lists an entry criterion with the stages that it can start: those around
// its item that lie inside the scope of all its on-parts, if one is on a plan item.
func (r *reader) findOpened(c *criterion) {
	if c.exits || c.target.lifecycle != ofWork || c.target.plannedBy != nil || !slices.ContainsFunc(c.parts, func(p *onPart) bool { return p.source != nil }) {
		return
	}
	depth := 0
	for _, part := range c.parts {
		depth = max(depth, part.scope.depth)
	}
	for stage := c.target.parent; stage.depth > depth; stage = stage.parent {
		stage.openers = append(stage.openers, c)
		if len(stage.entry) > 0 {
			r.Warnf(c.sentry, c.sentry.Attr("id"), extension.CodeStructure, "This sentry listens outside the stage %s, so it starts that stage "+
				"without waiting for the stage's entry criteria. If it should wait, add an on-part for the start of %[1]s.", stage.id)
		}
		if stage.plannedBy != nil {
			return
		}
	}
}

// readOperations grants what the model asks for with ls:operations.
func (r *reader) readOperations(n *node) {
	for word := range strings.FieldsSeq(n.source.AttrIn(extension.Namespace, "operations")) {
		if by := transition(word); by != suspend && by != disable && by != terminate {
			r.Errorf(n.source, n.id, extension.CodeExtension, "ls:operations has %q, which is not one of: suspend, disable, terminate.", word)
		} else {
			n.grants = append(n.grants, by)
		}
	}
}
