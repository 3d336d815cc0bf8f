package diagram

import (
	"fmt"
	"slices"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// BPMN returns a YAML workflow as a BPMN file with a diagram. Saved beside the same techniques and
// resources, it runs in the same way.
func BPMN(workflow *workflows.Workflow) (string, error) {
	name := workflow.Bundle.Main
	if !yamlform.IsFile(name) {
		return "", fmt.Errorf("%s is not in the YAML form, so there is nothing to compile. Name a .yaml workflow.", name)
	}
	model, problems := yamlform.Compile(name, workflow.Bundle.Files[name])
	if model == nil {
		return "", workflows.Problems(problems)
	}
	document := etree.NewDocument()
	if err := document.ReadFromBytes(model.XML); err != nil {
		return "", err
	}
	root := document.Root()
	process := layout.Read(model.Root).Processes[0]
	prepareForTools(root.SelectElement("process"), process)
	root.CreateAttr("xmlns:bpmndi", layout.BPMNDI)
	root.CreateAttr("xmlns:dc", layout.DC)
	root.CreateAttr("xmlns:di", layout.DI)
	diagram := root.CreateElement("bpmndi:BPMNDiagram")
	diagram.CreateAttr("id", process.ID+".diagram")
	writePlane(addDrawing(diagram, "BPMNPlane", process.ID), layout.Automatic(process))
	document.WriteSettings.CanonicalText = true
	document.WriteSettings.CanonicalAttrVal = true
	document.Indent(2)
	return document.WriteToString()
}

// prepareForTools adds what modelling tools look for and the engine does not need: a name on each activity, and each node's flows.
func prepareForTools(element *etree.Element, scope *layout.Node) {
	byID := map[string]*etree.Element{}
	for _, child := range element.ChildElements() {
		byID[child.SelectAttrValue("id", "")] = child
	}
	for _, n := range scope.Children {
		child := byID[n.ID]
		if n.Caption() != n.Name {
			child.CreateAttr("name", n.Caption())
		}
		at := 0
		for _, first := range child.ChildElements() {
			if first.Tag == "documentation" || first.Tag == "extensionElements" {
				at = first.Index() + 1
			}
		}
		for i, flow := range slices.Concat(n.In, n.Out) {
			reference := etree.NewElement("outgoing")
			if i < len(n.In) {
				reference.Tag = "incoming"
			}
			reference.SetText(flow.ID)
			child.InsertChildAt(at+i, reference)
		}
		prepareForTools(child, n)
	}
}

// addDrawing adds a BPMN DI element, such as a shape or an edge, for the model's element with that
// id.
func addDrawing(parent *etree.Element, name, id string) *etree.Element {
	element := parent.CreateElement("bpmndi:" + name)
	element.CreateAttr("id", "di..."+id) // no id of the model has two dots in a row
	element.CreateAttr("bpmnElement", id)
	return element
}

// writePlane writes a picture's shapes and lines as BPMN DI.
func writePlane(plane *etree.Element, picture *layout.Picture) {
	for _, shape := range picture.Shapes {
		element := addDrawing(plane, "BPMNShape", shape.ID)
		if shape.Expanded {
			element.CreateAttr("isExpanded", "true")
		} else if shape.Kind == "exclusiveGateway" {
			element.CreateAttr("isMarkerVisible", "true")
		}
		writeBounds(element, shape.Box)
		if shape.Label.Lines != nil {
			writeBounds(element.CreateElement("bpmndi:BPMNLabel"), shape.Label.Box)
		}
	}
	for _, line := range picture.Lines {
		element := addDrawing(plane, "BPMNEdge", line.ID)
		writeWaypoints(element, line.Points...)
		if line.Name != "" {
			writeBounds(element.CreateElement("bpmndi:BPMNLabel"), line.Label.Box)
		}
	}
}
