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

// readItem gives a node its behaviour and its rules.
func (r *reader) readItem(n *node) {
	r.Of(n.source)
	n.lane = r.roles(cmp.Or(n.definition.Attr("performerRef"), n.definition.Attr("authorizedRoleRefs"), n.source.Attr("authorizedRoleRefs")))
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
		r.Of(n.definition)
		n.lifecycle = ofEvent
		r.readEvent(n)
	}
	r.readControl(n)
}

func (r *reader) roles(references string) string {
	var names []string
	for reference := range strings.FieldsSeq(references) {
		names = append(names, cmp.Or(extension.Title(r.element(reference).Attr("name")), reference))
	}
	return strings.Join(names, ", ")
}

// readControl reads the rules: each is the plan item's own, or else its definition's.
func (r *reader) readControl(n *node) {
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
		r.model.counts = true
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

// adopt makes an activity the node's. The plan item's name and text win over its definition's.
func (r *reader) adopt(n *node, b behaviour, activity *engine.Activity) {
	if !isBlocking(n.definition) {
		n.behaviour = passing{}
		if r.first(n.definition, "extensionElements") != nil && r.Native {
			for _, ext := range r.first(n.definition, "extensionElements").Children {
				if ext.Space == extension.Namespace {
					r.Errorf(ext, n.id, extension.CodeExtension, "ls:%s has no effect on a non-blocking task, which completes as it starts. Make the task blocking.", ext.Name)
				}
			}
		}
		return
	}
	n.behaviour, n.activity, activity.Name = b, activity, n.name
	if text := r.Template(n.source, n.id, cmp.Or(r.first(n.source, "documentation").Text(), n.source.Attr("description"))); len(text) > 0 {
		activity.Instructions = text
	} else if len(activity.Instructions) == 0 {
		activity.Instructions = r.Template(n.definition, n.id, n.definition.Attr("description"))
	}
	if len(r.model.named[n.id]) == 1 {
		r.model.Definition.Activities = append(r.model.Definition.Activities, activity)
	}
}

// readTask reads the agent's work. The case file items that it is to write are outputs.
func (r *reader) readTask(n *node) {
	if extension.HasConnector(n.definition) {
		r.readConnector(n)
		return
	}
	activity := r.Activity(n.definition, n.id)
	var task agentTask
	for _, parameter := range n.definition.All(r.space, "input") {
		task.inputs = r.addMapping(task.inputs, parameter, n.id, cmp.Or(parameter.Attr("name"), r.bound(parameter)), r.valueOf(parameter))
	}
	for _, parameter := range n.definition.All(r.space, "output") {
		name := r.bound(parameter)
		if name != "" && isBlocking(n.definition) && !slices.ContainsFunc(activity.Outputs, func(v engine.Variable) bool { return v.Name == name }) {
			activity.Outputs = append(activity.Outputs, engine.Variable{Name: name})
			r.Declare(name, n.id)
		}
	}
	r.adopt(n, task, activity)
}

func (r *reader) readHumanTask(n *node) {
	r.adopt(n, humanTask{}, r.Checkpoint(n.definition, n.id))
	table := r.first(n.definition, "planningTable")
	if table != nil && n.activity == nil {
		r.Errorf(table, n.id, extension.CodeStructure, "A non-blocking human task can have no planning table. Make it blocking.")
		return
	}
	r.readTable(n.parent, n, table, nil)
}

// unbound is for a task whose process, case or decision is not there. In a plain drawing it is the agent's work.
func (r *reader) unbound(n *node, reason, remedy string) {
	if !r.Plain {
		r.Errorf(n.definition, n.id, extension.CodeDangling, "%s %s", reason, remedy)
		n.behaviour = passing{}
		return
	}
	r.Warnf(n.definition, n.id, extension.CodeUnbound, "%s The agent does the work of this %s.", reason, n.definition.Name)
	r.readTask(n)
}

// target returns the id of the process, case or decision that a task names, or "" if only a run could tell.
func target(root, task *xmldoc.Element) string {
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

// Calls lists the workflows that a CMMN file calls and does not have.
func Calls(root *xmldoc.Element) []string {
	var ids []string
	for _, own := range Cases(root) {
		for task := range own.Descendants() {
			if task.Space != root.Space || task.Name != "processTask" && task.Name != "caseTask" {
				continue
			}
			id := target(root, task)
			inFile := task.Name == "caseTask" && slices.ContainsFunc(Cases(root), func(c *xmldoc.Element) bool { return c.Attr("id") == id })
			if id != "" && !inFile {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// DecisionRef is [extension.DecisionRef] for an element of any file. A decision task may name its decision indirectly.
func DecisionRef(root, task *xmldoc.Element) (ref, result string, at *xmldoc.Element) {
	ref, result, at = extension.DecisionRef(task)
	if at == task && task.Name == "decisionTask" {
		ref = target(root, task)
	}
	return ref, result, at
}

func (r *reader) readDecisionTask(n *node) {
	ref, result, at := DecisionRef(r.root, n.definition)
	decision, err := r.DecisionOf(ref, result, at, n.id)
	if err != nil {
		r.unbound(n, err.Error(), "Put the decision in a DMN file beside the model, and name it in ls:decision.")
		return
	}
	r.Of(n.definition, "decision")
	task := decisionTask{r.readExchange(n), decision}
	n.behaviour = task
	task.keepsAll = true
}

func (r *reader) readCall(n *node) {
	id := target(r.root, n.definition)
	if id == "" {
		r.unbound(n, "It names no workflow by a fixed id, so none can be pinned.", "Give the id in processRef or caseRef.")
		return
	}
	find := r.library.Process
	if n.definition.Name == "caseTask" {
		find = r.library.Case
	}
	workflow, problems := find(id)
	switch {
	case workflow != nil:
		r.Of(n.definition)
		n.behaviour = callTask{r.readExchange(n), workflow, isBlocking(n.definition)}
		if !slices.Contains(r.callees, workflow) {
			r.callees = append(r.callees, workflow)
		}
	case len(problems) > 0:
		r.Errorf(n.definition, n.id, extension.CodeDangling, "The workflow %s, which %s calls, cannot run. Mend it first.", id, n.id)
		r.Problems = append(r.Problems, problems...)
		n.behaviour = passing{}
	default:
		r.unbound(n, fmt.Sprintf("There is no workflow %q to call.", id), "Put it in a file beside this one, or in a folder of its name.")
	}
}

// bound is the variable that a parameter stands for.
func (r *reader) bound(parameter *xmldoc.Element) string {
	if item := r.element(parameter.Attr("bindingRef")); item != nil {
		return cmp.Or(extension.Title(item.Attr("name")), item.Attr("id"))
	}
	return parameter.Attr("name")
}

func (r *reader) valueOf(parameter *xmldoc.Element) string {
	return cmp.Or(r.textOf(r.first(parameter, "bindingRefinement")), r.bound(parameter))
}

// readExchange reads the standard's parameter mappings, and the in and out of Camunda and Flowable.
func (r *reader) readExchange(n *node) (x exchange) {
	task := n.definition
	far := func(reference string) string { return cmp.Or(r.bound(r.element(reference)), localName(reference)) }
	for _, m := range task.All(r.space, "parameterMapping") {
		from := r.element(m.Attr("sourceRef"))
		to := r.element(m.Attr("targetRef"))
		transformation := r.textOf(r.first(m, "transformation"))
		switch {
		case slices.Contains(task.Children, from):
			x.inputs = r.addMapping(x.inputs, m, n.id, far(m.Attr("targetRef")), cmp.Or(transformation, r.valueOf(from)))
		case slices.Contains(task.Children, to):
			x.outputs = r.addMapping(x.outputs, m, n.id, r.bound(to), cmp.Or(transformation, far(m.Attr("sourceRef"))))
		default:
			r.Errorf(m, n.id, extension.CodeDangling, "Neither end of this parameterMapping is a parameter of %s. Name one of its inputs or outputs.", n.id)
		}
	}
	for _, ext := range r.foreign(task) {
		source := cmp.Or(ext.Attr("source"), ext.Attr("sourceExpression"))
		switch ext.Name {
		case "in":
			x.inputs = r.addMapping(x.inputs, ext, n.id, ext.Attr("target"), source)
		case "out":
			x.outputs, x.keepsAll = r.addMapping(x.outputs, ext, n.id, ext.Attr("target"), source), x.keepsAll || ext.Attr("variables") == "all"
		}
	}
	for _, output := range x.outputs {
		r.Declare(output.Name, n.id)
	}
	return x
}

func (r *reader) addMapping(mappings []engine.Assignment, at *xmldoc.Element, id, variable, source string) []engine.Assignment {
	if variable == "" || source == "" {
		return mappings
	}
	source = simplified(source)
	if r.Plain && !r.Runnable("feel", source) {
		r.Warnf(at, id, extension.CodeProse, "%.100q cannot be run as FEEL, so it does not set %s.", source, variable)
	} else if value := r.Expression(at, id, source); value != nil {
		mappings = append(mappings, engine.Assignment{Name: variable, Value: value})
	}
	return mappings
}

func (r *reader) readEvent(n *node) {
	d := n.definition
	listener := eventListener{kind: engine.WaitUserEvent, name: n.name}
	switch kind := d.VendorAttr("eventType"); {
	case d.Name == "milestone":
		variable := d.VendorAttr("milestoneVariable")
		r.Declare(variable, n.id)
		n.behaviour = milestone{variable}
		return
	case d.Name == "timerEventListener" && r.readTimer(n):
		return
	case kind == "variable" && d.VendorAttr("variableName") != "":
		n.behaviour = variableListener{}
		return
	case kind == "signal":
		listener.kind, listener.name = engine.WaitSignal, cmp.Or(d.VendorAttr("signalRef"), n.name)
	case kind != "":
		r.Warnf(d, n.id, extension.CodeUnbound, "A listener with eventType=%q cannot be run, so it waits for a user event.", kind)
	}
	if text := d.VendorAttr("availableCondition"); strings.HasSuffix(strings.TrimRight(text, " }"), "{cmmn:isStageCompletable()") {
		listener.completable = true
		n.parent.finishers = append(n.parent.finishers, n)
	} else if text != "" {
		listener.when, _ = r.compile(d, n.id, text, "the listener always listens")
	}
	n.behaviour = listener
}

// readTimer tells whether the timer has a time that can be worked out.
func (r *reader) readTimer(n *node) bool {
	at := cmp.Or(r.first(n.definition, "timerExpression"), n.definition)
	text := r.textOf(r.first(n.definition, "timerExpression"))
	_, err := schedule.First(text, time.Time{})
	switch source := simplified(text); {
	case err == nil:
		n.behaviour = timerListener{text: text}
	case text != "" && !looksISO(text) && (!r.Plain || r.Runnable(at.Attr("language"), source)):
		timer := timerListener{text, r.Expression(at, n.id, source)}
		r.Expect(timer.expression, "string", "PT1H")
		n.behaviour = timer
	case r.Plain:
		r.Warnf(at, n.id, extension.CodeProse, "The timer has no time: %v. It waits for a user event.", err)
		return false
	default:
		r.Errorf(at, n.id, extension.CodeExpression, "The timer has no time: %v.", err)
		n.behaviour = timerListener{}
	}
	return true
}

// looksISO tells a misspelled duration or cycle from the name of a variable.
func looksISO(text string) bool { return strings.Trim(text, "PRTYMWDHSZ0123456789/:.,+- ") == "" }
