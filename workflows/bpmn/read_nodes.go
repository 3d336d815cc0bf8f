package bpmn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// readNode gives a node its behaviour. What cannot be run is reported, never skipped.
func (r *reader) readNode(n *node) {
	switch element := n.source; {
	case isActivity(element):
		n = r.readLoop(n)
		r.readActivity(n)
		for _, attr := range []string{"startQuantity", "completionQuantity"} {
			if quantity := element.Attr(attr); quantity != "" && quantity != "1" && quantity != "0" {
				r.tolerate(element, n.id, extension.CodeUnsupported, fmt.Sprintf("Lockstep cannot run %s=%q.", attr, quantity),
					"It counts as 1.", "Use a parallel gateway.")
			}
		}
	case isGateway(element):
		r.readGateway(n)
		r.Of(element)
	default:
		r.readEvent(n)
		r.Of(element)
	}
	r.readMappings(n)
	r.readLetters(n)
}

func (r *reader) readGateway(n *node) {
	switch n.source.Name {
	case "exclusiveGateway":
		n.behaviour = exclusiveGateway{}
	case "parallelGateway":
		n.behaviour = parallelGateway{}
	case "inclusiveGateway":
		n.behaviour = newInclusiveGateway(n)
	case "eventBasedGateway":
		n.behaviour = (eventGateway{})
		if n.source.Attr("eventGatewayType") == "Parallel" {
			n.behaviour = parallelGateway{} // every event is awaited
		}
	default:
		r.tolerate(n.source, n.id, extension.CodeUnsupported, "Lockstep cannot run the rule of a "+n.source.Name+".",
			"It runs as an inclusive gateway.", "Use an inclusive gateway, or a multi-instance with a completion condition.")
		n.behaviour = newInclusiveGateway(n)
	}
}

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
		r.unbound(n, extension.CodeUnsupported, "Lockstep has nothing to run this "+element.Name+" with.", "Give it an ls:connector, or make it a task for the agent.")
	}
}

func extensionOf(element *xmldoc.Element, space, name string) *xmldoc.Element {
	return element.First(Namespace, "extensionElements").First(space, name)
}

func (r *reader) addActivity(n *node, b behaviour, activity *engine.Activity) {
	n.behaviour = b
	n.activity = activity
	r.process.own.Activities = append(r.process.own.Activities, activity)
}

// unbound hands a drawing's task to the agent.
func (r *reader) unbound(n *node, code, fault, remedy string) {
	if r.Native {
		n.behaviour = passing{}
	} else {
		code = extension.CodeUnbound
		r.addActivity(n, agentTask{}, r.Activity(n.source, n.id))
	}
	r.tolerate(n.source, n.id, code, fault, "It is an activity for the agent.", remedy)
}

func (r *reader) readSubprocess(n *node) {
	element := n.source
	if !slices.ContainsFunc(element.Children, isFlowNode) && !n.isEventSubprocess() && !r.Native {
		r.unbound(n, extension.CodeStructure, "The subprocess is drawn with nothing in it.", "")
		return
	}
	r.Of(element)
	n.behaviour = subprocess{}
	if n.is("adHocSubProcess") {
		completion, _ := r.guard(element.First(Namespace, "completionCondition"), n.id, "the agent says when the subprocess is finished")
		n.behaviour = adHoc{completion, element.Attr("ordering") == "Sequential", !isFalse(element.Attr("cancelRemainingInstances"))}
		if ext := extensionOf(element, extension.Zeebe, "adHoc"); ext.Attr("activeElementsCollection") != "" {
			r.tolerate(ext, n.id, extension.CodeUnsupported, "Lockstep cannot run activeElementsCollection.", "The agent starts the activities.", "Remove it.")
		}
	}
	for _, data := range slices.Concat(element.All(Namespace, "dataObject"), element.All(Namespace, "property")) {
		if name := extension.Title(data.Attr("name")); name != "" {
			n.locals = append(n.locals, name)
		}
	}
	r.readScope(n)
}

func calledID(call *xmldoc.Element) string {
	return cmp.Or(extensionOf(call, extension.Zeebe, "calledElement").Attr("processId"), localName(call.Attr("calledElement")), call.VendorAttr("caseRef"))
}

func (r *reader) readCall(n *node) {
	id := calledID(n.source)
	known := len(r.Problems)
	switch callee, global := r.callee(id), r.byID[id]; {
	case callee != nil:
		r.Of(n.source)
		options := extensionOf(n.source, extension.Zeebe, "calledElement")
		n.behaviour = callActivity{callee, isFalse(options.Attr("propagateAllParentVariables"))}
		n.keepsResults = isFalse(options.Attr("propagateAllChildVariables"))
		r.process.callees = append(r.process.callees, callee)
	case len(r.Problems) > known: // the file that should have it is broken
		n.behaviour = passing{}
	case global != nil && (global.Name == "globalUserTask" || global.Name == "globalTask" || global.Name == "globalManualTask"):
		r.readGlobalTask(n, global)
	case r.readCaseCall(n, id):
	default:
		r.unbound(n, extension.CodeDangling, fmt.Sprintf("There is no workflow %q to call.%s", id, nearOnly(id, r.processes)),
			"Put it in this file, beside it, or in a folder of workflows; `lockstep workflows` lists those.")
	}
}

func nearOnly(id string, processes []*Process) string {
	var ids []string
	for _, p := range processes {
		ids = append(ids, p.root.id)
	}
	return near.Hint(id, near.Names(id, ids))
}

// readGlobalTask reads a call to a task that is declared once for the file. The call's own name and text win.
func (r *reader) readGlobalTask(n *node, global *xmldoc.Element) {
	r.Of(n.source)
	if global.Name == "globalUserTask" {
		r.addActivity(n, userTask{}, r.Checkpoint(global, n.id))
	} else {
		r.addActivity(n, agentTask{}, r.Activity(global, n.id))
	}
	n.activity.Name = cmp.Or(extension.Title(n.source.Attr("name")), n.activity.Name)
	if text := r.Template(n.source, n.id, n.source.First(Namespace, "documentation").Text()); len(text) > 0 {
		n.activity.Instructions = text
	}
}

func (r *reader) readScript(n *node) {
	element := n.source
	at := cmp.Or(element.First(Namespace, "script"), element)
	text := strings.TrimSpace(at.Text())
	format := element.Attr("scriptFormat")
	result := element.VendorAttr("resultVariable")
	if ext := extensionOf(element, extension.Zeebe, "script"); ext != nil {
		at = ext
		text = ext.Attr("expression")
		format = "feel"
		result = ext.Attr("resultVariable")
	}
	isFEEL := strings.Contains(strings.ToLower(format), "feel") || format == "" && (r.Native || strings.HasPrefix(text, "="))
	if text == "" || !isFEEL && !r.Runnable(format, text) {
		r.unbound(n, extension.CodeUnsupported, "Lockstep runs only scripts in FEEL.", `Write one, with scriptFormat="feel", or make it a task for the agent.`)
		return
	}
	for _, output := range r.Of(element, "output") {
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
	if r.Native { // a drawing has no way to declare an input, so there its variables stay free
		r.Declare(result, n.id)
	} else {
		r.noteSet(result, script.script)
	}
}

func (r *reader) readRuleTask(n *node) {
	decision, err := r.Decision(n.source, n.id)
	if err != nil {
		r.unbound(n, extension.CodeDangling, err.Error(), "Put the decision in a .dmn file beside the model, and name it in ls:decision.")
		return
	}
	r.Of(n.source, "decision")
	n.behaviour = ruleTask{decision}
}
