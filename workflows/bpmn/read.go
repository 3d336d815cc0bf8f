package bpmn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// maxHints bounds the suggestions for misspelled names, because each costs a pass over all ids.
const maxHints = 20

// reader builds the processes of one file.
type reader struct {
	*extension.Reader
	linker    *linker
	file      *xmldoc.Element
	byID      map[string]*xmldoc.Element
	processes []*Process
	processOf map[string]*Process
	links     fileLinks
	lanes     map[string]string // by the id of a node
	process   *Process          // the one being read
}

// newReader indexes a file's elements, lanes and message flows, and creates an empty [Process] for
// each of its processes, so that calls can refer to them before they are read.
func newReader(l *linker, file string, root *xmldoc.Element) *reader {
	r := &reader{Reader: extension.NewReader(file, root, l.library), linker: l, file: root,
		byID: map[string]*xmldoc.Element{}, processOf: map[string]*Process{}, lanes: map[string]string{}}
	r.DecisionFiles = l.library.DecisionFiles()
	for element := range root.Descendants() {
		if id := element.Attr("id"); element.Space == Namespace && id != "" && r.byID[id] == nil {
			r.byID[id] = element
		}
		for _, member := range element.All(Namespace, "flowNodeRef") { // an inner lane comes later, and wins
			id := strings.TrimSpace(member.Text())
			r.lanes[id] = cmp.Or(extension.OneLine(element.Attr("name")), r.lanes[id])
		}
	}
	elements := root.All(Namespace, "process")
	// Modelling tools write an empty process for each empty pool. Skip those, unless all are empty.
	if drawn := slices.DeleteFunc(slices.Clone(elements), func(e *xmldoc.Element) bool { return !slices.ContainsFunc(e.Children, isFlowNode) }); len(drawn) > 0 {
		elements = drawn
	}
	for _, element := range elements {
		p := &Process{file: file, usesLockstep: r.UsesLockstep, flows: map[string]*flow{}}
		p.root = &node{id: element.Attr("id"), source: element, process: p}
		p.nodes = map[string]*node{p.root.id: p.root}
		r.processes = append(r.processes, p)
		r.processOf[p.root.id] = cmp.Or(r.processOf[p.root.id], p)
	}
	r.indexLinks(root)
	return r
}

// readProcess builds the graph of one process, and stores its problems in it.
func (r *reader) readProcess(p *Process) {
	r.Problems = nil
	r.process = p
	root := p.root
	p.declared = *r.Workflow(root.source)
	if p.declared.Title == root.id {
		p.declared.Title = cmp.Or(r.links.poolNames[root.id], root.id)
	}
	if root.id == "" {
		r.Errorf(root.source, "", extension.CodeStructure, "The process has no id. Give it one: it is the workflow's id.")
	} else if r.processOf[root.id] != p {
		r.Errorf(root.source, root.id, extension.CodeDuplicateID, "The id %q is used twice. Give each process its own.", root.id)
	}
	r.readScope(root)
	if len(root.children) == 0 && len(r.Problems) == 0 {
		r.Errorf(root.source, root.id, extension.CodeStructure, "The process is empty. Add a start event and a task.")
	}
	alternatives := r.alternativeStarts(root)
	root.behaviour = processScope{alternatives}
	r.warnOfUnreachable(root, alternatives)
	if p == r.processes[0] {
		r.warnOfIgnoredFlows()
	}
	p.Problems = r.Problems
	p.usage = r.Usage
}

// readScope reads the nodes and flows of a process or a subprocess, and then resolves the
// references between them.
func (r *reader) readScope(scope *node) {
	for _, element := range flowNodesOf(scope.source) {
		if r.registerElement(element) {
			n := &node{id: element.Attr("id"), source: element, process: r.process, parent: scope}
			n.lane = cmp.Or(r.lanes[n.id], scope.lane)
			r.process.nodes[n.id] = n
			scope.children = append(scope.children, n)
			r.readNode(n)
		}
	}
	for _, element := range scope.source.All(Namespace, "sequenceFlow") {
		if r.registerElement(element) {
			r.readFlow(scope, element)
		}
	}
	for _, n := range scope.children {
		r.resolveDefaultFlow(n)
		r.findChoice(n)
		_, inclusive := n.behaviour.(inclusiveGateway)
		switch {
		case inclusive && len(n.incoming) > 1:
			scope.joins = append(scope.joins, n)
		case n.is("boundaryEvent"):
			r.attachBoundary(n)
		case n.is("eventBasedGateway"):
			r.checkEventGateway(n)
		case n.is("intermediateThrowEvent") || n.is("endEvent"):
			r.resolveThrow(n)
		case n.isEventSubprocess():
			r.addEventSubprocess(scope, n)
		}
	}
	r.findStarts(scope)
}

// flowNodesOf returns a scope's flow nodes. Some tools write a subprocess's boundary events inside
// it; these count as nodes of the enclosing scope.
func flowNodesOf(scope *xmldoc.Element) []*xmldoc.Element {
	var found []*xmldoc.Element
	isAttachedTo := func(event, host *xmldoc.Element) bool {
		return event.Name == "boundaryEvent" && localName(event.Attr("attachedToRef")) == host.Attr("id")
	}
	for _, element := range scope.Children {
		if !isFlowNode(element) || isAttachedTo(element, scope) && scope.Name != "process" {
			continue
		}
		found = append(found, element)
		for _, inner := range element.All(Namespace, "boundaryEvent") {
			if isAttachedTo(inner, element) {
				found = append(found, inner)
			}
		}
	}
	return found
}

func isFlowNode(element *xmldoc.Element) bool {
	return element.Space == Namespace && (isActivity(element) || isGateway(element) || strings.HasSuffix(element.Name, "Event"))
}

func isActivity(element *xmldoc.Element) bool {
	switch element.Name {
	case "task", "subProcess", "adHocSubProcess", "transaction", "callActivity":
		return true
	}
	return strings.HasSuffix(element.Name, "Task")
}

func isGateway(element *xmldoc.Element) bool { return strings.HasSuffix(element.Name, "Gateway") }

// isTrue and isFalse read an XML boolean. One that is absent is neither.
func isTrue(text string) bool  { return strings.EqualFold(text, "true") || text == "1" }
func isFalse(text string) bool { return strings.EqualFold(text, "false") || text == "0" }

// registerElement adds an element to the process's definition. If its id is missing or already
// used, it reports a problem and returns false.
func (r *reader) registerElement(element *xmldoc.Element) bool {
	id := element.Attr("id")
	switch {
	case id == "":
		r.Errorf(element, "", extension.CodeStructure, "This %s has no id. Give it one.", element.Name)
	case r.process.nodes[id] != nil || r.process.flows[id] != nil:
		r.Errorf(element, id, extension.CodeDuplicateID, "The id %q is used twice. Give each element its own.", id)
	default:
		r.process.declared.Elements = append(r.process.declared.Elements, engine.Element{
			ID: id, Kind: element.Name, Name: extension.OneLine(element.Attr("name")), Line: element.Line, Flow: element.Name == "sequenceFlow"})
		return true
	}
	return false
}

// findElement returns the element that a reference names, anywhere in the file, or nil.
func (r *reader) findElement(reference string) *xmldoc.Element {
	reference = strings.TrimSpace(reference)
	return cmp.Or(r.byID[reference], r.byID[localName(reference)])
}

// localName drops the prefix of a reference that a tool wrote as a QName.
func localName(reference string) string {
	return reference[strings.LastIndexByte(reference, ':')+1:]
}

// resolveNode returns the node of scope that an attribute of element names. If there is none, it
// reports why and returns nil.
func (r *reader) resolveNode(scope *node, element *xmldoc.Element, attr string) *node {
	id := localName(element.Attr(attr))
	n := cmp.Or(r.process.nodes[element.Attr(attr)], r.process.nodes[id])
	anywhere := r.findElement(element.Attr(attr))
	switch {
	case n != nil && n.parent == scope:
		return n
	case id == "":
		r.Errorf(element, element.Attr("id"), extension.CodeDangling, "This %s has no %s. Connect it, or remove it.", element.Name, attr)
	case anywhere == nil || !isFlowNode(anywhere):
		hint := ""
		if len(r.Problems) < maxHints {
			hint = suggest.Hint(id, suggest.Similar(id, slices.Sorted(maps.Keys(r.process.nodes))))
		}
		r.Errorf(element, element.Attr("id"), extension.CodeDangling, "%s=%q names no element of %s.%s", attr, id, scope.id, cmp.Or(hint, " Connect it to one, or remove it."))
	case attr == "attachedToRef":
		r.Errorf(element, element.Attr("id"), extension.CodeDangling, "The boundary event lies in %s, and its activity %s does not. Move it beside the activity.", scope.id, id)
	default:
		r.Errorf(element, element.Attr("id"), extension.CodeDangling,
			"%s=%q lies outside %s, on line %d. A sequence flow cannot cross the border of a subprocess or a pool: lead it to the subprocess itself, or use a message flow.",
			attr, id, scope.id, anywhere.Line)
	}
	return nil
}

// errorOrWarn reports a problem that a drawing may have and a model written for Lockstep may not.
// In a drawing it is a warning that ends with fallback, which says what happens instead. Otherwise
// it is an error that ends with remedy.
func (r *reader) errorOrWarn(at *xmldoc.Element, id, code, problem, fallback, remedy string) {
	if r.UsesLockstep {
		r.Errorf(at, id, code, "%s %s", problem, remedy)
	} else {
		r.Warnf(at, id, code, "%s %s", problem, fallback)
	}
}

// findStarts sets the nodes at which a scope's tokens begin. It picks one start event, preferably
// one without a trigger. If there is none, every element without an incoming flow starts.
func (r *reader) findStarts(scope *node) {
	events := startEvents(scope)
	if len(events) > 0 && !scope.is("adHocSubProcess") {
		untriggered := slices.IndexFunc(events, func(n *node) bool { return len(n.triggers) == 0 })
		scope.starts = []*node{events[max(0, untriggered)]}
		return
	}
	isHandler := map[*node]bool{}
	for _, n := range scope.children {
		isHandler[n.body().compensationHandler] = true
	}
	for _, n := range scope.children {
		catchesLink := n.trigger(onLink) != nil && !isThrowing(n.source)
		compensates := isHandler[n] || isTrue(n.source.Attr("isForCompensation"))
		needsTrigger := n.is("boundaryEvent") || n.isEventSubprocess() || catchesLink || compensates
		if len(n.incoming) == 0 && !needsTrigger {
			scope.starts = append(scope.starts, n)
		}
	}
	if len(scope.starts) == 0 && slices.ContainsFunc(scope.children, func(n *node) bool { return len(n.incoming) > 0 }) {
		r.Errorf(scope.source, scope.id, extension.CodeStructure, "Nothing in %s can start. Add a start event.", scope.id)
	}
}

func startEvents(scope *node) []*node {
	return slices.DeleteFunc(slices.Clone(scope.children), func(n *node) bool { return !n.is("startEvent") })
}

// alternativeStarts returns a process's start events, if there are several and each has something to wait for.
func (r *reader) alternativeStarts(root *node) []*node {
	events := startEvents(root)
	if len(events) < 2 {
		return nil
	}
	for _, n := range events {
		if !slices.ContainsFunc(n.triggers, (*trigger).isAwaitable) {
			return nil
		}
	}
	return events
}

// warnOfUnreachable warns of each node, in the scope and its subprocesses, that no path from a
// start leads to.
func (r *reader) warnOfUnreachable(scope *node, alsoStarts []*node) {
	queue := slices.Concat(scope.starts, alsoStarts)
	for _, n := range scope.children {
		if n.isEventSubprocess() || n.is("startEvent") && (scope.isEventSubprocess() || r.links.isMessageTarget[n.id]) {
			queue = append(queue, n)
		}
	}
	reached := map[*node]bool{nil: true}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !reached[n] {
			reached[n] = true
			queue = append(queue, n.body().compensationHandler)
			queue = append(queue, n.boundaries...)
			for _, f := range n.outgoing {
				queue = append(queue, f.target)
			}
		}
	}
	for _, n := range scope.children {
		if reached[n] {
			r.warnOfUnreachable(n.body(), nil)
		} else {
			r.Warnf(n.source, n.id, extension.CodeUnreachable, "No flow from the start leads to %s, so it never runs.", n.id)
		}
	}
}
