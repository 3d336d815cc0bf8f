package cmmn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

var (
	// itemEvents lists the transitions of plan items that an on-part may listen for.
	itemEvents = []transition{create, enable, start, manualStart, disable, reenable, suspend, resume, parentSuspend,
		parentResume, fault, reactivate, complete, occur, terminate, exit, parentTerminate, closeCase}
	// fileEvents lists those of case file items.
	fileEvents = []transition{create, update, replace, remove, addChild, removeChild, addReference, removeReference}
)

// expressionText returns the text of an expression element. CMMN 1.0 wraps it in a body.
func (r *reader) expressionText(expression *xmldoc.Element) string {
	return strings.TrimSpace(cmp.Or(r.first(expression, "body"), expression).Text())
}

// readCondition reads a rule or an if-part. In a plain drawing, text that is not FEEL is returned
// as prose, with a warning that ends in consequence.
func (r *reader) readCondition(holder *xmldoc.Element, id, consequence string) (c *condition, prose string) {
	element := r.first(holder, "condition")
	readCount := len(r.Usage.Reads)
	c, prose = r.compileCondition(cmp.Or(element, holder), id, r.expressionText(element), consequence)
	if item := r.fileItems[r.findElement(holder.Attr("contextRef"))]; item != nil && c.Expression != nil {
		c.context = item.name
		c.reads = append(c.reads, item.name)
		// The names in the condition may be entries of the item, so only the item counts as read.
		r.Usage.Reads = append(r.Usage.Reads[:readCount], extension.Read{Variable: engine.Variable{Name: item.name}, Element: id, Line: holder.Line})
	}
	return c, prose
}

// compileCondition is like [reader.readCondition], for a given text. The condition is never nil.
func (r *reader) compileCondition(at *xmldoc.Element, id, text, consequence string) (c *condition, prose string) {
	c = &condition{Guard: engine.Guard{ElementID: id}}
	source := simplifyJUEL(text)
	if extension.Source(source) == "" {
		return c, ""
	}
	if r.IsPlainDrawing && !strings.HasPrefix(source, "=") && !r.IsExpression(at.Attr("language"), source) {
		r.Warnf(at, id, extension.CodeProse, "%.100q cannot be run as FEEL, so %s.", extension.OneLine(text), consequence)
		return c, extension.OneLine(text)
	}
	c.Text = extension.Source(source)
	c.Expression = r.Expression(at, id, source)
	if c.Expression == nil {
		return c, ""
	}
	r.ExpectType(c.Expression, "boolean")
	c.reads = c.Expression.Variables()
	if canonical := c.Expression.Canonical(); strings.Contains(canonical, "now(") || strings.Contains(canonical, "today(") {
		c.reads = append(c.reads, clockVariable)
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
		uses = append(uses, sentryUse{at: c, id: c.Attr("id"), reference: cmp.Or(c.Attr("sentryRef"), c.VendorAttr("sentryRef"))})
	}
	for reference := range strings.FieldsSeq(element.Attr(side + "CriteriaRefs")) { // CMMN 1.0
		uses = append(uses, sentryUse{at: element, id: reference, reference: reference})
	}
	return uses
}

// readCriteria reads a node's exit and entry criteria. A timer's start trigger and a variable
// listener's variable also become entry criteria.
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
			c := r.addCriterion(n, "", n.definition, false)
			r.readOnPart(c, trigger)
		}
	}
	if _, listens := n.behaviour.(variableListener); listens {
		events := map[string][]transition{"create": {create}, "update": {update}, "update-create": {create, update}}[n.definition.VendorAttr("variableChangeType")]
		c := r.addCriterion(n, "", n.definition, false)
		r.addFileOnPart(c, r.fileItemFor(n.definition.VendorAttr("variableName")), events...)
	}
	if n.repetition != nil && len(n.entry) > 0 && !slices.ContainsFunc(n.entry, func(c *criterion) bool { return len(c.parts) > 0 }) {
		r.Warnf(n.source, n.id, extension.CodeStructure, "%s never repeats: that takes an entry criterion with an on-part, or no entry criterion.", n.id)
	}
}

// addCriterion adds an entry or an exit criterion, with no parts yet, to a node.
func (r *reader) addCriterion(n *node, id string, sentry *xmldoc.Element, exits bool) *criterion {
	c := &criterion{index: len(r.model.criteria), id: id, sentry: sentry, target: n, isExit: exits}
	r.model.criteria = append(r.model.criteria, c)
	if exits {
		n.exit = append(n.exit, c)
	} else {
		n.entry = append(n.entry, c)
	}
	return c
}

// readSentry adds a sentry to a node as an entry or an exit criterion. An if-part in prose becomes
// an event that the agent sends when the prose is true.
func (r *reader) readSentry(n *node, use sentryUse, exits bool) {
	sentry := r.resolve(use.at, n.id, "sentryRef", use.reference, "sentry")
	if sentry == nil {
		return
	}
	c := r.addCriterion(n, use.id, sentry, exits)
	id := sentry.Attr("id")
	r.Extensions(sentry)
	c.sameEventOnly = sentry.VendorAttr("triggerMode") == "onEvent"
	for _, element := range sentry.Children {
		if element.Space == r.space && strings.HasSuffix(element.Name, "OnPart") {
			r.readOnPart(c, element)
		}
	}
	for _, ext := range r.vendorExtensions(sentry) {
		if ext.Name == "variableOnPart" && ext.Attr("variableName") != "" {
			r.addFileOnPart(c, r.fileItemFor(ext.Attr("variableName")), r.readStandardEvent(ext, ext.First(ext.Space, "variableEvent"), id, fileEvents)...)
		}
	}
	if ifPart := r.first(sentry, "ifPart"); ifPart != nil {
		condition, prose := r.readCondition(ifPart, id, "the agent says when it holds, by sending the event "+id)
		if prose == "" {
			c.ifPart = condition
		} else {
			item := r.fileItemFor(id)
			item.label = prose
			item.declared = true
			r.addFileOnPart(c, item, create, update)
		}
	}
	r.linkStartedStages(c)
}

// readStandardEvent returns the event that the element names as a list of one, or nil if it names
// none. It reports an event that is not in known.
func (r *reader) readStandardEvent(part, element *xmldoc.Element, id string, known []transition) []transition {
	event := transition(strings.TrimSpace(element.Text()))
	if event == "" {
		return nil
	}
	if !slices.Contains(known, event) {
		names := make([]string, len(known))
		for i, name := range known {
			names[i] = string(name)
		}
		r.Errorf(element, id, extension.CodeStructure, "A %s has no event %q.%s", part.Name, event, suggest.Hint(string(event), names))
	}
	return []transition{event}
}

// readOnPart reads an on-part or a timer's start trigger. If it names no event, it listens for a
// plan item to complete, or for a case file item to get a value.
func (r *reader) readOnPart(c *criterion, element *xmldoc.Element) {
	id := c.sentry.Attr("id")
	standardEvent := r.first(element, "standardEvent")
	if strings.HasPrefix(element.Name, "caseFileItem") {
		if item := r.fileItems[r.resolve(element, id, "sourceRef", element.Attr("sourceRef"), "caseFileItem")]; item != nil {
			r.addFileOnPart(c, item, r.readStandardEvent(element, standardEvent, id, fileEvents)...)
		} else if r.findElement(element.Attr("sourceRef")) != nil {
			r.Errorf(element, id, extension.CodeDangling, "sourceRef=%q is not in this case's file.", element.Attr("sourceRef"))
		}
		return
	}
	source := r.findSource(c, element)
	if source == nil {
		return
	}
	part := &onPart{source: source, event: source.lifecycle.firstOf(complete, occur), scope: commonAncestor(source, c.owner())}
	if events := r.readStandardEvent(element, standardEvent, id, itemEvents); events != nil {
		part.event = events[0]
	}
	part.exitCriterionID = localName(cmp.Or(element.Attr("exitCriterionRef"), element.Attr("sentryRef")))
	if part.exitCriterionID != "" {
		part.event = exit
	}
	source.listeners[part.event] = append(source.listeners[part.event], r.addPart(c, part))
}

// findSource returns the node that an on-part listens to. If the item's stage is used more than
// once, it returns the node nearest to the criterion.
func (r *reader) findSource(c *criterion, part *xmldoc.Element) (nearest *node) {
	id := c.sentry.Attr("id")
	element := r.resolve(part, id, "sourceRef", part.Attr("sourceRef"), "planItem", "discretionaryItem", "casePlanModel")
	if element == nil {
		return nil
	}
	for _, n := range r.model.nodesByID[element.Attr("id")] {
		if nearest == nil || commonAncestor(n, c.target).depth > commonAncestor(nearest, c.target).depth {
			nearest = n
		}
	}
	// If the plan item could not be read, that problem has been reported already.
	if nearest == nil && !r.hasErrors() {
		r.Errorf(part, id, extension.CodeDangling, "sourceRef=%q is a plan item that this case never creates. Use its stage in the case, or listen to another.", element.Attr("id"))
	}
	return nearest
}

func (r *reader) hasErrors() bool {
	return slices.ContainsFunc(r.Problems, func(p engine.Problem) bool { return p.Severity == engine.Error })
}

// commonAncestor returns the innermost node that is or contains both a and b.
func commonAncestor(a, b *node) *node {
	depth := min(a.depth, b.depth)
	a = a.ancestorAt(depth)
	b = b.ancestorAt(depth)
	for a != b {
		a = a.parent
		b = b.parent
	}
	return a
}

func (r *reader) addPart(c *criterion, part *onPart) *onPart {
	part.index = len(r.parts)
	part.criterion = c
	r.parts = append(r.parts, part)
	c.parts = append(c.parts, part)
	return part
}

// addFileOnPart adds one on-part that any of the given events of a case file item satisfies. The
// default events are create and update.
func (r *reader) addFileOnPart(c *criterion, item *fileItem, events ...transition) {
	if len(events) == 0 {
		events = []transition{create, update}
	}
	part := r.addPart(c, &onPart{item: item, event: events[0], scope: r.model.nodes[0]})
	for _, event := range events {
		item.listeners[event] = append(item.listeners[event], part)
	}
}

// linkStartedStages adds an entry criterion to the startCriteria of each stage that it can start.
// Those are the stages that contain its item and none of its on-parts' sources. It applies only if
// an on-part listens to a plan item.
func (r *reader) linkStartedStages(c *criterion) {
	listensToPlanItem := slices.ContainsFunc(c.parts, func(p *onPart) bool { return p.source != nil })
	if c.isExit || c.target.lifecycle != workLifecycle || c.target.plannedBy != nil || !listensToPlanItem {
		return
	}
	depth := 0
	for _, part := range c.parts {
		depth = max(depth, part.scope.depth)
	}
	for stage := c.target.parent; stage.depth > depth; stage = stage.parent {
		stage.startCriteria = append(stage.startCriteria, c)
		if len(stage.entry) > 0 {
			r.Warnf(c.sentry, c.sentry.Attr("id"), extension.CodeStructure, "This sentry listens outside the stage %s, so it starts that stage "+
				"without waiting for the stage's entry criteria. If it should wait, add an on-part for the start of %[1]s.", stage.id)
		}
		if stage.plannedBy != nil {
			return
		}
	}
}

// readOperations lets the agent perform the operations that the attribute ls:operations lists.
func (r *reader) readOperations(n *node) {
	for word := range strings.FieldsSeq(n.source.AttrIn(extension.Namespace, "operations")) {
		if by := transition(word); by != suspend && by != disable && by != terminate {
			r.Errorf(n.source, n.id, extension.CodeExtension, "ls:operations has %q, which is not one of: suspend, disable, terminate.", word)
		} else {
			n.grants = append(n.grants, by)
		}
	}
}
