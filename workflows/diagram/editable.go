package diagram

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Notation is a kind of model, and the usual extension of its files.
type Notation string

// The notations.
const (
	Process  Notation = "bpmn"
	Case     Notation = "cmmn"
	Decision Notation = "dmn"
)

// Editable returns a model's file as a modelling tool needs it: XML, with a diagram and with ids on
// what is drawn. A file that has those is returned unchanged. The model need not be valid, but its
// text must parse.
func Editable(name, text string) (Notation, string, error) {
	if yamlform.IsFile(name) {
		text, err := BPMN(&workflows.Workflow{Bundle: workflows.Bundle{Main: name, Files: map[string]string{name: text}}})
		return Process, text, err
	}
	root, err := xmldoc.ParseText(text)
	if parseErr, ok := errors.AsType[*xmldoc.Error](err); ok {
		return "", "", workflows.Problems{{File: name, Line: parseErr.Line, Severity: engine.Error, Message: parseErr.Message + "."}}
	}
	notation := Process
	complete := (*modelEditor).completeProcesses
	switch {
	case cmmn.IsModel(root):
		notation = Case
		complete = (*modelEditor).completeCases
	case extension.IsDMN(root):
		notation = Decision
		complete = (*modelEditor).addDecisionDiagram
	case root.Space != bpmn.Namespace || root.Name != "definitions":
		return "", "", fmt.Errorf("%s is XML, but not a BPMN, CMMN or DMN model: its root element is %.100s.", name, root.Name)
	}
	d := &modelEditor{document: etree.NewDocument(), root: root, ids: map[string]bool{}}
	d.document.ReadSettings = etree.ReadSettings{Entity: xml.HTMLEntity, CharsetReader: func(_ string, r io.Reader) (io.Reader, error) { return r, nil }}
	d.document.WriteSettings = etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true}
	if err := d.document.ReadFromString(text); err != nil {
		return "", "", err
	}
	for element := range root.Descendants() {
		d.ids[element.Attr("id")] = true
	}
	if err := complete(d); err != nil {
		return notation, text, err
	}
	if !d.changed {
		return notation, text, nil
	}
	text, err = d.document.WriteToString()
	return notation, text, err
}

// modelEditor adds ids and diagrams to a file. It reads from root, and changes document.
type modelEditor struct {
	document *etree.Document
	root     *xmldoc.Element
	ids      map[string]bool
	counter  int
	changed  bool
}

// newID returns an id that the file does not use, such as "shape_3".
func (d *modelEditor) newID(kind string) string {
	for {
		d.counter++
		if id := kind + "_" + strconv.Itoa(d.counter); !d.ids[id] {
			return id
		}
	}
}

// addMissingIDs gives an id to each element that has none and whose tag is among the
// space-separated kinds.
func (d *modelEditor) addMissingIDs(kinds string) error {
	wanted := strings.Fields(kinds)
	before := d.counter
	for _, element := range append(d.document.Root().FindElements(".//*"), d.document.Root()) {
		if slices.Contains(wanted, element.Tag) && element.SelectAttrValue("id", "") == "" && element.NamespaceURI() == d.root.Space {
			element.CreateAttr("id", d.newID(element.Tag))
		}
	}
	if d.counter == before {
		return nil
	}
	d.changed = true
	text, err := d.document.WriteToBytes()
	if err != nil {
		return err
	}
	d.root, err = xmldoc.ParseText(string(text))
	return err
}

// has reports whether the file has an element of that name, in any namespace.
func (d *modelEditor) has(name string) bool { return d.document.FindElement("//"+name) != nil }

// removeDiagrams removes the children of the root that have this tag.
func (d *modelEditor) removeDiagrams(name string) {
	for _, old := range d.document.Root().SelectElements(name) {
		d.document.Root().RemoveChild(old)
	}
}

// addDiagram appends a diagram element to the root. It declares the namespaces on that element,
// where they cannot clash with the file's own.
func (d *modelEditor) addDiagram(prefix, name, space, dc, di string) *etree.Element {
	element := d.document.Root().CreateElement(prefix + ":" + name)
	element.CreateAttr("xmlns:"+prefix, space)
	element.CreateAttr("xmlns:dc", dc)
	element.CreateAttr("xmlns:di", di)
	d.changed = true
	return element
}

// completeProcesses lays out a file that has no shapes, or whose only process is not completely
// drawn.
func (d *modelEditor) completeProcesses() error {
	graph := layout.Read(d.root)
	lone := len(graph.Processes) == 1 && !d.has("participant") && !d.has("lane")
	if d.has("BPMNShape") && (!lone || graph.Drawn(graph.Processes[0]) != nil) {
		return nil
	}
	if err := d.addMissingIDs("process sequenceFlow"); err != nil {
		return err
	}
	d.removeDiagrams("BPMNDiagram")
	for _, process := range layout.Read(d.root).Processes {
		diagram := d.addDiagram("bpmndi", "BPMNDiagram", layout.BPMNDI, layout.DC, layout.DI)
		diagram.CreateAttr("id", d.newID("diagram"))
		writePlane(addDrawing(diagram, "BPMNPlane", process.ID), layout.Automatic(process))
	}
	return nil
}

func writeBounds(parent *etree.Element, box layout.Box) {
	writeMeasures(parent.CreateElement("dc:Bounds"), box.X, box.Y, box.W, box.H)
}

func writeWaypoints(edge *etree.Element, points ...layout.Point) {
	for _, point := range points {
		writeMeasures(edge.CreateElement("di:waypoint"), point.X, point.Y)
	}
}

// writeMeasures writes the values, rounded, as the attributes x, y, width and height.
func writeMeasures(element *etree.Element, values ...float64) {
	for i, value := range values {
		element.CreateAttr([...]string{"x", "y", "width", "height"}[i], strconv.Itoa(int(math.Round(value))))
	}
}
