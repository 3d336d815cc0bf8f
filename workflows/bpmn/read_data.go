package bpmn

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// dataName returns the name of the variable that a data object, a property, or a task's input or
// output stands for.
func (r *reader) dataName(reference string) string {
	element := r.findElement(reference)
	element = cmp.Or(r.findElement(element.Attr("dataObjectRef")), element)
	return cmp.Or(extension.OneLine(element.Attr("name")), strings.TrimSpace(reference))
}

// recordSet records that a variable is set, unless the expression that sets it reads the same
// variable.
func (r *reader) recordSet(name string, from *feel.Expression) {
	if from == nil || !slices.Contains(from.Variables(), name) {
		r.Usage.Sets = append(r.Usage.Sets, name)
	}
}

// readMappings reads Zeebe's mappings, and the data associations that hold an expression.
func (r *reader) readMappings(n *node) {
	zeebe := findExtension(n.source, extension.Zeebe, "ioMapping")
	for _, input := range zeebe.All(extension.Zeebe, "input") {
		n.inputs = r.addMapping(n.inputs, input, n.id, zeebeSource(input), input.Attr("target"))
	}
	for _, output := range zeebe.All(extension.Zeebe, "output") {
		n.outputs = r.addMapping(n.outputs, output, n.id, zeebeSource(output), output.Attr("target"))
		n.keepsResultsLocal = true
	}
	for _, association := range n.source.All(Namespace, "dataInputAssociation") {
		n.inputs = r.readAssociation(n.inputs, association, n.id)
	}
	for _, association := range n.source.All(Namespace, "dataOutputAssociation") {
		n.outputs = r.readAssociation(n.outputs, association, n.id)
	}
}

// zeebeSource returns a Zeebe mapping's source as FEEL. Without a leading "=", the source is a
// string literal.
func zeebeSource(element *xmldoc.Element) string {
	source, _ := element.Lookup("source")
	if strings.HasPrefix(strings.TrimSpace(source), "=") {
		return source
	}
	return feel.String(source).Literal()
}

// readAssociation appends the mappings of a data association's transformation and assignments.
func (r *reader) readAssociation(mappings []mapping, association *xmldoc.Element, id string) []mapping {
	target := r.dataName(association.First(Namespace, "targetRef").Text())
	add := func(from *xmldoc.Element, to string) {
		text := strings.TrimSpace(from.Text())
		switch {
		case text == "" || to == "":
		case !r.UsesLockstep && !r.IsExpression(from.Attr("language"), text):
			r.Warnf(from, id, extension.CodeProse, "%.100q cannot be run as FEEL, so it sets nothing.", extension.OneLine(text))
		default:
			mappings = r.addMapping(mappings, from, id, text, to)
		}
	}
	add(association.First(Namespace, "transformation"), target)
	for _, assignment := range association.All(Namespace, "assignment") {
		add(assignment.First(Namespace, "from"), cmp.Or(r.dataName(assignment.First(Namespace, "to").Text()), target))
	}
	return mappings
}

// addMapping compiles a mapping and appends it, unless its source does not compile. Dots in target
// separate the parts of a path.
func (r *reader) addMapping(mappings []mapping, at *xmldoc.Element, id, source, target string) []mapping {
	expression := r.Expression(at, id, source)
	if target == "" {
		r.Errorf(at, id, extension.CodeExtension, "The mapping has no target. Name the variable that it sets.")
	}
	if expression == nil {
		return mappings
	}
	path := strings.Split(target, ".")
	r.recordSet(path[0], expression)
	return append(mappings, mapping{path, expression})
}

// readLoop returns the node that does an activity's work. If the activity has loop characteristics,
// n becomes the loop, and the result is a new node inside it. Otherwise the result is n.
func (r *reader) readLoop(n *node) *node {
	standard := n.source.First(Namespace, "standardLoopCharacteristics")
	multi := n.source.First(Namespace, "multiInstanceLoopCharacteristics")
	if standard == nil && multi == nil {
		return n
	}
	n.loopBody = &node{id: n.id, source: n.source, process: n.process, parent: n, lane: n.lane}
	if multi != nil {
		n.behaviour = r.readMultiInstance(n, multi)
	} else {
		n.behaviour = r.readStandardLoop(n, standard)
	}
	return n.loopBody
}

// readStandardLoop reads a loop's condition and maximum. A loop with neither runs once.
func (r *reader) readStandardLoop(n *node, element *xmldoc.Element) standardLoop {
	loop := standardLoop{testBefore: isTrue(element.Attr("testBefore")), maximum: -1}
	loop.condition, loop.prose = r.readGuard(element.First(Namespace, "loopCondition"), n.id, "the agent chooses whether to repeat")
	if text := element.Attr("loopMaximum"); text != "" {
		// Tools write 0 for no maximum.
		if maximum, err := strconv.Atoi(text); err == nil && maximum > 0 {
			loop.maximum = maximum
		} else if err != nil {
			r.errorOrWarn(element, n.id, extension.CodeStructure, "loopMaximum is not a whole number.", "It is ignored.", "Write one.")
		}
	}
	if loop.condition == nil && loop.prose == "" && loop.maximum < 0 {
		r.errorOrWarn(element, n.id, extension.CodeUnbound, "The loop has no condition and no maximum.", "It runs once.", "Give it a loopCondition.")
		loop.maximum = 1
	}
	return loop
}

// readMultiInstance reads multi-instance characteristics in the standard's, Zeebe's or another
// vendor's syntax.
func (r *reader) readMultiInstance(n *node, element *xmldoc.Element) multiInstance {
	zeebe := findExtension(element, extension.Zeebe, "loopCharacteristics")
	itemName := func(name string) string {
		item := element.First(Namespace, name)
		return cmp.Or(item.Attr("name"), item.Attr("id"))
	}
	m := multiInstance{
		sequential: isTrue(element.Attr("isSequential")),
		item:       cmp.Or(zeebe.Attr("inputElement"), element.VendorAttr("elementVariable"), itemName("inputDataItem")),
		results:    cmp.Or(zeebe.Attr("outputCollection"), r.loopVariable(n, element, "loopDataOutputRef")),
	}
	usable := func(text string) bool { return text != "" && (!r.IsPlainDrawing || r.IsExpression("feel", text)) }
	if text := cmp.Or(zeebe.Attr("inputCollection"), element.VendorAttr("collection"), r.loopVariable(n, element, "loopDataInputRef")); usable(text) {
		m.collection = &engine.Guard{Text: extension.Source(text), Expression: r.Expression(element, n.id, text)}
		r.ExpectType(m.collection.Expression, "list")
	} else {
		m.cardinality, _ = r.Guard(element.First(Namespace, "loopCardinality"), n.id, "there is one instance")
		if m.cardinality != nil {
			r.ExpectType(m.cardinality.Expression, "number")
		} else {
			r.errorOrWarn(element, n.id, extension.CodeUnbound, "The multi-instance has no collection and no cardinality.", "It runs once.", "Give it one of them.")
		}
	}
	if text := cmp.Or(zeebe.Attr("outputElement"), itemName("outputDataItem")); usable(text) {
		// The variable that holds an instance's result is local to that instance.
		m.result = r.Expression(element, n.id, text)
		if m.result != nil {
			name, _, _ := strings.Cut(m.result.Canonical(), ".")
			if slices.Contains(m.result.Variables(), name) {
				n.loopBody.locals = append(n.loopBody.locals, name)
			}
		}
	}
	if element.Attr("oneBehaviorEventRef")+element.Attr("noneBehaviorEventRef") != "" || element.First(Namespace, "complexBehaviorDefinition") != nil {
		r.errorOrWarn(element, n.id, extension.CodeUnsupported, "Lockstep cannot throw a multi-instance's behavior events.", "None is thrown.", "Throw the event inside a subprocess.")
	}
	m.completion, _ = r.readGuard(element.First(Namespace, "completionCondition"), n.id, "every instance runs")
	r.Usage.Sets = append(r.Usage.Sets, m.item, m.results)
	if r.UsesLockstep {
		r.Declare(m.results, n.id)
	}
	return m
}

// loopVariable returns the variable that holds a loop's input or output collection. The reference
// may lead through one of the activity's data associations.
func (r *reader) loopVariable(n *node, loop *xmldoc.Element, name string) string {
	reference := strings.TrimSpace(loop.First(Namespace, name).Text())
	if reference == "" {
		return ""
	}
	for _, association := range slices.Concat(n.source.All(Namespace, "dataInputAssociation"), n.source.All(Namespace, "dataOutputAssociation")) {
		source := association.First(Namespace, "sourceRef").Text()
		target := association.First(Namespace, "targetRef").Text()
		if association.Name == "dataOutputAssociation" {
			source, target = target, source
		}
		if strings.TrimSpace(target) == reference && source != "" {
			return r.dataName(source)
		}
	}
	return r.dataName(reference)
}
