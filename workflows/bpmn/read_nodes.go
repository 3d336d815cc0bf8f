package bpmn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// readNode sets a node's behaviour, mappings and messages. An element that cannot be run is
// reported, never silently skipped.
func (r *reader) readNode(n *node) {
	switch element := n.source; {
	case isActivity(element):
		n = r.readLoop(n)
		r.readActivity(n)
		for _, attr := range []string{"startQuantity", "completionQuantity"} {
			if quantity := element.Attr(attr); quantity != "" && quantity != "1" && quantity != "0" {
				r.errorOrWarn(element, n.id, extension.CodeUnsupported, fmt.Sprintf("Lockstep cannot run %s=%q.", attr, quantity),
					"It counts as 1.", "Use a parallel gateway.")
			}
		}
	case isGateway(element):
		r.readGateway(n)
		r.Extensions(element)
	default:
		r.readEvent(n)
		r.Extensions(element)
	}
	r.readMappings(n)
	r.readOutgoingMessages(n)
}

// readGateway selects a gateway's behaviour. A complex gateway runs as an inclusive one.
func (r *reader) readGateway(n *node) {
	switch n.source.Name {
	case "exclusiveGateway":
		n.behaviour = exclusiveGateway{}
	case "parallelGateway":
		n.behaviour = parallelGateway{}
	case "inclusiveGateway":
		n.behaviour = newInclusiveGateway(n)
	case "eventBasedGateway":
		n.behaviour = eventGateway{}
		if n.source.Attr("eventGatewayType") == "Parallel" {
			n.behaviour = parallelGateway{} // every event is awaited
		}
	default:
		r.errorOrWarn(n.source, n.id, extension.CodeUnsupported, "Lockstep cannot run the rule of a "+n.source.Name+".",
			"It runs as an inclusive gateway.", "Use an inclusive gateway, or a multi-instance with a completion condition.")
		n.behaviour = newInclusiveGateway(n)
	}
}

// readActivity selects the behaviour of a task, a subprocess or a call activity.
func (r *reader) readActivity(n *node) {
	element := n.source
	if extension.HasConnector(element) {
		r.readConnector(n)
		return
	}
	switch element.Name {
	case "task", "manualTask":
		r.addActivity(n, agentTask{}, r.Activity(element, n.id))
	case "userTask":
		r.addActivity(n, userTask{}, r.Checkpoint(element, n.id))
	case "subProcess", "transaction", "adHocSubProcess":
		r.readSubprocess(n)
	case "callActivity":
		r.readCall(n)
	case "scriptTask":
		r.readScript(n)
	case "businessRuleTask":
		r.readRuleTask(n)
	case "sendTask", "receiveTask":
		r.readMessageTask(n)
	default:
		r.fallBackToAgent(n, extension.CodeUnsupported, "Lockstep has nothing to run this "+element.Name+" with.", "Give it an ls:connector, or make it a task for the agent.")
	}
}

// findExtension returns an element's first extension with that namespace and name, or nil.
func findExtension(element *xmldoc.Element, space, name string) *xmldoc.Element {
	return element.First(Namespace, "extensionElements").First(space, name)
}

// addActivity makes a node an activity or a checkpoint, and adds it to the process's definition.
func (r *reader) addActivity(n *node, b behaviour, activity *engine.Activity) {
	n.behaviour = b
	n.activity = activity
	r.process.declared.Activities = append(r.process.declared.Activities, activity)
}

// fallBackToAgent handles a task that Lockstep cannot run. In a drawing the task becomes an
// activity for the agent, with a warning. Otherwise it is an error.
func (r *reader) fallBackToAgent(n *node, code, problem, remedy string) {
	if r.UsesLockstep {
		n.behaviour = passThrough{}
	} else {
		code = extension.CodeUnbound
		r.addActivity(n, agentTask{}, r.Activity(n.source, n.id))
	}
	r.errorOrWarn(n.source, n.id, code, problem, "It is an activity for the agent.", remedy)
}

// readSubprocess reads an embedded, event or ad-hoc subprocess, or a transaction. Its data objects
// become local variables.
func (r *reader) readSubprocess(n *node) {
	element := n.source
	if !slices.ContainsFunc(element.Children, isFlowNode) && !n.isEventSubprocess() && !r.UsesLockstep {
		r.fallBackToAgent(n, extension.CodeStructure, "The subprocess is drawn with nothing in it.", "")
		return
	}
	r.Extensions(element)
	n.behaviour = subprocess{}
	if n.is("adHocSubProcess") {
		completion, _ := r.readGuard(element.First(Namespace, "completionCondition"), n.id, "the agent says when the subprocess is finished")
		n.behaviour = adHoc{
			completion:      completion,
			sequential:      element.Attr("ordering") == "Sequential",
			cancelRemaining: !isFalse(element.Attr("cancelRemainingInstances")),
		}
		if ext := findExtension(element, extension.Zeebe, "adHoc"); ext.Attr("activeElementsCollection") != "" {
			r.errorOrWarn(ext, n.id, extension.CodeUnsupported, "Lockstep cannot run activeElementsCollection.", "The agent starts the activities.", "Remove it.")
		}
	}
	for _, data := range slices.Concat(element.All(Namespace, "dataObject"), element.All(Namespace, "property")) {
		if name := extension.OneLine(data.Attr("name")); name != "" {
			n.locals = append(n.locals, name)
		}
	}
	r.readScope(n)
}

// calledID returns the id of the workflow or the global task that a call activity names.
func calledID(call *xmldoc.Element) string {
	return cmp.Or(findExtension(call, extension.Zeebe, "calledElement").Attr("processId"), localName(call.Attr("calledElement")), call.VendorAttr("caseRef"))
}

// readCall binds a call activity to a process, a global task or a CMMN case, in that order of
// precedence.
func (r *reader) readCall(n *node) {
	id := calledID(n.source)
	problemCount := len(r.Problems)
	callee := r.findCallee(id)
	global := r.byID[id]
	switch {
	case callee != nil:
		r.Extensions(n.source)
		options := findExtension(n.source, extension.Zeebe, "calledElement")
		n.behaviour = callActivity{callee: callee, isolated: isFalse(options.Attr("propagateAllParentVariables"))}
		n.keepsResultsLocal = isFalse(options.Attr("propagateAllChildVariables"))
		r.process.callees = append(r.process.callees, callee)
	case len(r.Problems) > problemCount: // the file that should have it is broken
		n.behaviour = passThrough{}
	case global != nil && (global.Name == "globalUserTask" || global.Name == "globalTask" || global.Name == "globalManualTask"):
		r.readGlobalTask(n, global)
	default:
		if r.readCaseCall(n, id) {
			return
		}
		r.fallBackToAgent(n, extension.CodeDangling, fmt.Sprintf("There is no workflow %q to call.%s", id, suggestProcess(id, r.processes)),
			"Put it in this file, beside it, or in a folder of workflows; `lockstep workflows` lists those.")
	}
}

// suggestProcess returns a hint that names the processes whose ids resemble id, or "".
func suggestProcess(id string, processes []*Process) string {
	var ids []string
	for _, p := range processes {
		ids = append(ids, p.root.id)
	}
	return suggest.Hint(id, suggest.Similar(id, ids))
}

// readGlobalTask reads a call to a task that is declared once for the file. The call's name and
// documentation override the task's.
func (r *reader) readGlobalTask(n *node, global *xmldoc.Element) {
	r.Extensions(n.source)
	if global.Name == "globalUserTask" {
		r.addActivity(n, userTask{}, r.Checkpoint(global, n.id))
	} else {
		r.addActivity(n, agentTask{}, r.Activity(global, n.id))
	}
	n.activity.Name = cmp.Or(extension.OneLine(n.source.Attr("name")), n.activity.Name)
	if text := r.Template(n.source, n.id, n.source.First(Namespace, "documentation").Text()); len(text) > 0 {
		n.activity.Instructions = text
	}
}

// readScript reads a script task in FEEL. A script in any other language cannot run.
func (r *reader) readScript(n *node) {
	element := n.source
	at := cmp.Or(element.First(Namespace, "script"), element)
	text := strings.TrimSpace(at.Text())
	format := element.Attr("scriptFormat")
	result := element.VendorAttr("resultVariable")
	if ext := findExtension(element, extension.Zeebe, "script"); ext != nil {
		at = ext
		text = ext.Attr("expression")
		format = "feel"
		result = ext.Attr("resultVariable")
	}
	isFEEL := strings.Contains(strings.ToLower(format), "feel") || format == "" && (r.UsesLockstep || strings.HasPrefix(text, "="))
	if text == "" || !isFEEL && !r.IsExpression(format, text) {
		r.fallBackToAgent(n, extension.CodeUnsupported, "Lockstep runs only scripts in FEEL.", `Write one, with scriptFormat="feel", or make it a task for the agent.`)
		return
	}
	for _, output := range r.Extensions(element, "output") {
		result = output.Attr("name")
	}
	for _, association := range element.All(Namespace, "dataOutputAssociation") {
		result = cmp.Or(result, r.dataName(association.First(Namespace, "targetRef").Text()))
	}
	script := scriptTask{r.Expression(at, n.id, text), result}
	n.behaviour = script
	if result == "" && !strings.Contains(text, "{") {
		r.Warnf(at, n.id, extension.CodeStructure, "The script's value is kept nowhere. Name its resultVariable.")
	}
	if r.UsesLockstep { // a drawing has no way to declare an input, so there its variables stay free
		r.Declare(result, n.id)
	} else {
		r.recordSet(result, script.script)
	}
}

// readRuleTask binds a business rule task to its decision.
func (r *reader) readRuleTask(n *node) {
	decision, err := r.Decision(n.source, n.id)
	if err != nil {
		r.fallBackToAgent(n, extension.CodeDangling, err.Error(), "Put the decision in a .dmn file beside the model, and name it in ls:decision.")
		return
	}
	r.Extensions(n.source, "decision")
	n.behaviour = ruleTask{decision}
}
