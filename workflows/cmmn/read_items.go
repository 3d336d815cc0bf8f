package cmmn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/schedule"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// readItem sets a node's behaviour and rules.
func (r *reader) readItem(n *node) {
	r.Extensions(n.source)
	n.lane = r.roleNames(cmp.Or(n.definition.Attr("performerRef"), n.definition.Attr("authorizedRoleRefs"), n.source.Attr("authorizedRoleRefs")))
	switch n.definition.Name {
	case "stage":
		r.readStage(n)
	case "task":
		r.readTask(n)
	case "humanTask":
		r.readHumanTask(n)
	case "decisionTask":
		r.readDecisionTask(n)
	case "processTask", "caseTask":
		r.readCall(n)
	default:
		r.Extensions(n.definition)
		n.lifecycle = eventLifecycle
		r.readEvent(n)
	}
	r.readRules(n)
}

// roleNames returns the names of the roles in a space-separated list of references, joined by
// commas.
func (r *reader) roleNames(references string) string {
	var names []string
	for reference := range strings.FieldsSeq(references) {
		names = append(names, cmp.Or(extension.OneLine(r.findElement(reference).Attr("name")), reference))
	}
	return strings.Join(names, ", ")
}

// readRules reads the required, manual activation and repetition rules. A rule on the plan item
// overrides the one on its definition.
func (r *reader) readRules(n *node) {
	rule := func(name, consequence string) (*xmldoc.Element, *condition, string) {
		element := cmp.Or(r.first(r.first(n.source, "itemControl"), name), r.first(r.first(n.definition, "defaultControl"), name))
		if element == nil {
			return nil, nil, ""
		}
		c, prose := r.readCondition(element, cmp.Or(element.Attr("id"), n.id), consequence)
		return element, c, prose
	}
	_, n.required, _ = rule("requiredRule", "the item counts as required")
	_, n.manual, _ = rule("manualActivationRule", "the agent chooses whether to start the item")
	element, repetition, prose := rule("repetitionRule", "the item is not repeated")
	n.counter = element.VendorAttr("counterVariable")
	if n.counter != "" {
		r.model.hasCounters = true
		r.Usage.Sets = append(r.Usage.Sets, n.counter)
	}
	if element.VendorAttr("collectionVariable") != "" {
		r.Errorf(element, n.id, extension.CodeUnsupported, "Repetition over a collectionVariable cannot be run. Call a process with a multi-instance task.")
	}
	if prose == "" {
		n.repetition = repetition
	}
}

func isBlocking(task *xmldoc.Element) bool {
	return !slices.Contains([]string{"false", "0"}, task.Attr("isBlocking")) && extension.Source(task.VendorAttr("isBlockingExpression")) != "false"
}

// setActivity makes a node an activity or a checkpoint. The plan item's name and text override its
// definition's. A non-blocking task gets no activity, because it completes as it starts.
func (r *reader) setActivity(n *node, b behaviour, activity *engine.Activity) {
	if !isBlocking(n.definition) {
		n.behaviour = nonBlockingTask{}
		if r.first(n.definition, "extensionElements") != nil && r.UsesLockstep {
			for _, ext := range r.first(n.definition, "extensionElements").Children {
				if ext.Space == extension.Namespace {
					r.Errorf(ext, n.id, extension.CodeExtension, "ls:%s has no effect on a non-blocking task, which completes as it starts. Make the task blocking.", ext.Name)
				}
			}
		}
		return
	}
	n.behaviour = b
	n.activity = activity
	activity.Name = n.name
	if text := r.Template(n.source, n.id, cmp.Or(r.first(n.source, "documentation").Text(), n.source.Attr("description"))); len(text) > 0 {
		activity.Instructions = text
	} else if len(activity.Instructions) == 0 {
		activity.Instructions = r.Template(n.definition, n.id, n.definition.Attr("description"))
	}
	if len(r.model.nodesByID[n.id]) == 1 {
		r.model.Definition.Activities = append(r.model.Definition.Activities, activity)
	}
}

// readTask reads a task for the agent, or a connector. The case file items that the task writes
// become its outputs.
func (r *reader) readTask(n *node) {
	if extension.HasConnector(n.definition) {
		r.readConnector(n)
		return
	}
	activity := r.Activity(n.definition, n.id)
	var task agentTask
	for _, parameter := range n.definition.All(r.space, "input") {
		task.inputs = r.addMapping(task.inputs, parameter, n.id, cmp.Or(parameter.Attr("name"), r.parameterVariable(parameter)), r.parameterSource(parameter))
	}
	for _, parameter := range n.definition.All(r.space, "output") {
		name := r.parameterVariable(parameter)
		if name != "" && isBlocking(n.definition) && !slices.ContainsFunc(activity.Outputs, func(v engine.Variable) bool { return v.Name == name }) {
			activity.Outputs = append(activity.Outputs, engine.Variable{Name: name})
			r.Declare(name, n.id)
		}
	}
	r.setActivity(n, task, activity)
}

// readHumanTask reads a checkpoint and its planning table.
func (r *reader) readHumanTask(n *node) {
	r.setActivity(n, humanTask{}, r.Checkpoint(n.definition, n.id))
	table := r.first(n.definition, "planningTable")
	if table != nil && n.activity == nil {
		r.Errorf(table, n.id, extension.CodeStructure, "A non-blocking human task can have no planning table. Make it blocking.")
		return
	}
	r.readPlanningTable(n.parent, n, table, nil)
}

// fallBackToAgent handles a task whose process, case or decision is missing. In a plain drawing the
// task becomes an activity for the agent, with a warning. Otherwise it is an error.
func (r *reader) fallBackToAgent(n *node, reason, remedy string) {
	if !r.IsPlainDrawing {
		r.Errorf(n.definition, n.id, extension.CodeDangling, "%s %s", reason, remedy)
		n.behaviour = nonBlockingTask{}
		return
	}
	r.Warnf(n.definition, n.id, extension.CodeUnbound, "%s The agent does the work of this %s.", reason, n.definition.Name)
	r.readTask(n)
}

// referencedID returns the id of the process, case or decision that a task refers to, or "" if an
// expression computes it.
func referencedID(root, task *xmldoc.Element) string {
	kind := strings.TrimSuffix(task.Name, "Task")
	reference := task.Attr(kind + "Ref")
	if reference == "" {
		reference = strings.TrimSpace(task.First(task.Space, kind+"RefExpression").Text())
		if source := extension.Source(reference); strings.HasPrefix(source, `"`) && strings.Count(source, `"`) == 2 {
			reference = strings.Trim(source, `"`)
		}
	}
	if strings.ContainsAny(reference, `{="`) {
		return ""
	}
	for _, declared := range root.All(root.Space, kind) {
		if declared.Attr("id") == localName(reference) && declared.Attr("externalRef") != "" {
			return localName(declared.Attr("externalRef"))
		}
	}
	return localName(reference)
}

// ExternalCalls returns the ids of the workflows that a CMMN file calls and does not define.
func ExternalCalls(root *xmldoc.Element) []string {
	var ids []string
	for _, caseElement := range Cases(root) {
		for task := range caseElement.Descendants() {
			if task.Space != root.Space || task.Name != "processTask" && task.Name != "caseTask" {
				continue
			}
			id := referencedID(root, task)
			inFile := task.Name == "caseTask" && slices.ContainsFunc(Cases(root), func(c *xmldoc.Element) bool { return c.Attr("id") == id })
			if id != "" && !inFile {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// DecisionRef is like [extension.DecisionRef], but also follows the indirect reference of a CMMN
// decision task. The task may be from a file of any notation.
func DecisionRef(root, task *xmldoc.Element) (ref, result string, at *xmldoc.Element) {
	ref, result, at = extension.DecisionRef(task)
	if at == task && task.Name == "decisionTask" {
		ref = referencedID(root, task)
	}
	return ref, result, at
}

// readDecisionTask binds a decision task to its decision.
func (r *reader) readDecisionTask(n *node) {
	ref, result, at := DecisionRef(r.root, n.definition)
	decision, err := r.DecisionOf(ref, result, at, n.id)
	if err != nil {
		r.fallBackToAgent(n, err.Error(), "Put the decision in a DMN file beside the model, and name it in ls:decision.")
		return
	}
	r.Extensions(n.definition, "decision")
	n.behaviour = decisionTask{taskMappings: r.readMappings(n), decision: decision}
}

// readCall binds a process task or a case task to the workflow that it calls.
func (r *reader) readCall(n *node) {
	id := referencedID(r.root, n.definition)
	if id == "" {
		r.fallBackToAgent(n, "It names no workflow by a fixed id, so none can be pinned.", "Give the id in processRef or caseRef.")
		return
	}
	find := r.library.Process
	if n.definition.Name == "caseTask" {
		find = r.library.Case
	}
	workflow, problems := find(id)
	switch {
	case workflow != nil:
		r.Extensions(n.definition)
		n.behaviour = callTask{taskMappings: r.readMappings(n), workflow: workflow, blocking: isBlocking(n.definition)}
		if !slices.Contains(r.callees, workflow) {
			r.callees = append(r.callees, workflow)
		}
	case len(problems) > 0:
		r.Errorf(n.definition, n.id, extension.CodeDangling, "The workflow %s, which %s calls, cannot run. Fix it first.", id, n.id)
		r.Problems = append(r.Problems, problems...)
		n.behaviour = nonBlockingTask{}
	default:
		r.fallBackToAgent(n, fmt.Sprintf("There is no workflow %q to call.", id), "Put it in a file beside this one, or in a folder of its name.")
	}
}

// parameterVariable returns the name of the variable that a parameter is bound to.
func (r *reader) parameterVariable(parameter *xmldoc.Element) string {
	if item := r.findElement(parameter.Attr("bindingRef")); item != nil {
		return cmp.Or(extension.OneLine(item.Attr("name")), item.Attr("id"))
	}
	return parameter.Attr("name")
}

// parameterSource returns the FEEL source of a parameter's value: its refinement, or else its
// variable.
func (r *reader) parameterSource(parameter *xmldoc.Element) string {
	return cmp.Or(r.expressionText(r.first(parameter, "bindingRefinement")), r.parameterVariable(parameter))
}

// readMappings reads the standard's parameter mappings, and the in and out extensions of Camunda
// and Flowable.
func (r *reader) readMappings(n *node) (x taskMappings) {
	task := n.definition
	calleeVariable := func(reference string) string {
		return cmp.Or(r.parameterVariable(r.findElement(reference)), localName(reference))
	}
	for _, m := range task.All(r.space, "parameterMapping") {
		from := r.findElement(m.Attr("sourceRef"))
		to := r.findElement(m.Attr("targetRef"))
		transformation := r.expressionText(r.first(m, "transformation"))
		switch {
		case slices.Contains(task.Children, from):
			x.inputs = r.addMapping(x.inputs, m, n.id, calleeVariable(m.Attr("targetRef")), cmp.Or(transformation, r.parameterSource(from)))
		case slices.Contains(task.Children, to):
			x.outputs = r.addMapping(x.outputs, m, n.id, r.parameterVariable(to), cmp.Or(transformation, calleeVariable(m.Attr("sourceRef"))))
		default:
			r.Errorf(m, n.id, extension.CodeDangling, "Neither end of this parameterMapping is a parameter of %s. Name one of its inputs or outputs.", n.id)
		}
	}
	for _, ext := range r.vendorExtensions(task) {
		source := cmp.Or(ext.Attr("source"), ext.Attr("sourceExpression"))
		switch ext.Name {
		case "in":
			x.inputs = r.addMapping(x.inputs, ext, n.id, ext.Attr("target"), source)
		case "out":
			x.outputs = r.addMapping(x.outputs, ext, n.id, ext.Attr("target"), source)
			x.keepsAll = x.keepsAll || ext.Attr("variables") == "all"
		}
	}
	for _, output := range x.outputs {
		r.Declare(output.Name, n.id)
	}
	return x
}

// addMapping compiles a mapping and appends it, unless it is incomplete or is not FEEL.
func (r *reader) addMapping(mappings []engine.Assignment, at *xmldoc.Element, id, variable, source string) []engine.Assignment {
	if variable == "" || source == "" {
		return mappings
	}
	source = simplifyJUEL(source)
	if r.IsPlainDrawing && !r.IsExpression("feel", source) {
		r.Warnf(at, id, extension.CodeProse, "%.100q cannot be run as FEEL, so it does not set %s.", source, variable)
	} else if value := r.Expression(at, id, source); value != nil {
		mappings = append(mappings, engine.Assignment{Name: variable, Value: value})
	}
	return mappings
}

// readEvent selects the behaviour of a milestone or an event listener. A listener that cannot be
// run as written waits for a user event.
func (r *reader) readEvent(n *node) {
	d := n.definition
	listener := eventListener{kind: engine.WaitUserEvent, name: n.name}
	kind := d.VendorAttr("eventType")
	switch {
	case d.Name == "milestone":
		variable := d.VendorAttr("milestoneVariable")
		r.Declare(variable, n.id)
		n.behaviour = milestone{variable}
		return
	case d.Name == "timerEventListener" && r.readTimer(n): // false if the timer has no usable time
		return
	case kind == "variable" && d.VendorAttr("variableName") != "":
		n.behaviour = variableListener{}
		return
	case kind == "signal":
		listener.kind = engine.WaitSignal
		listener.name = cmp.Or(d.VendorAttr("signalRef"), n.name)
	case kind != "":
		r.Warnf(d, n.id, extension.CodeUnbound, "A listener with eventType=%q cannot be run, so it waits for a user event.", kind)
	}
	if text := d.VendorAttr("availableCondition"); strings.HasSuffix(strings.TrimRight(text, " }"), "{cmmn:isStageCompletable()") {
		listener.onlyIfCompletable = true
		n.parent.completionListeners = append(n.parent.completionListeners, n)
	} else if text != "" {
		listener.when, _ = r.compileCondition(d, n.id, text, "the listener always listens")
	}
	n.behaviour = listener
}

// readTimer makes a node a timer. It returns false if a plain drawing gives the timer no usable
// time, so that it must wait for a user event instead.
func (r *reader) readTimer(n *node) bool {
	at := cmp.Or(r.first(n.definition, "timerExpression"), n.definition)
	text := r.expressionText(r.first(n.definition, "timerExpression"))
	_, err := schedule.First(text, time.Time{})
	source := simplifyJUEL(text)
	switch {
	case err == nil:
		n.behaviour = timerListener{text: text}
	case text != "" && !looksLikeISO8601(text) && (!r.IsPlainDrawing || r.IsExpression(at.Attr("language"), source)):
		timer := timerListener{text, r.Expression(at, n.id, source)}
		r.ExpectType(timer.expression, "string", "PT1H")
		n.behaviour = timer
	case r.IsPlainDrawing:
		r.Warnf(at, n.id, extension.CodeProse, "The timer has no time: %v. It waits for a user event.", err)
		return false
	default:
		r.Errorf(at, n.id, extension.CodeExpression, "The timer has no time: %v.", err)
		n.behaviour = timerListener{}
	}
	return true
}

// looksLikeISO8601 distinguishes a misspelled duration or cycle from the name of a variable.
func looksLikeISO8601(text string) bool {
	return strings.Trim(text, "PRTYMWDHSZ0123456789/:.,+- ") == ""
}
