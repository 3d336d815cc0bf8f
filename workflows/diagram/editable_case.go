package diagram

import (
	"slices"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// completeCases lays out the cases of a file that leaves one of them undrawn, one below the other.
func (d *modelEditor) completeCases() error {
	const space, gap = "http://www.omg.org/spec/CMMN/20151109/", 100
	undrawn := func(element *xmldoc.Element) bool {
		graph, plan := layout.ReadCase(d.root, element)
		return plan != nil && graph.DrawnCase(plan) == nil && (len(plan.Children) > 0 || !d.has("CMMNShape"))
	}
	if !slices.ContainsFunc(cmmn.Cases(d.root), undrawn) {
		return nil
	}
	if err := d.addMissingIDs("casePlanModel planItem discretionaryItem entryCriterion exitCriterion planItemOnPart caseFileItemOnPart"); err != nil {
		return err
	}
	d.removeDiagrams("CMMNDI")
	diagram := d.addDiagram("cmmndi", "CMMNDI", space+"CMMNDI", space+"DC", space+"DI").CreateElement("cmmndi:CMMNDiagram")
	diagram.CreateAttr("id", d.newID("diagram"))
	top := 0.0
	for _, element := range cmmn.Cases(d.root) {
		if _, plan := layout.ReadCase(d.root, element); plan != nil {
			picture := layout.AutomaticCase(plan)
			d.writeCase(diagram, picture, top)
			top += picture.Bounds().H + gap
		}
	}
	return nil
}

// writeCase writes a picture as CMMN DI, moved down by top.
func (d *modelEditor) writeCase(diagram *etree.Element, picture *layout.Picture, top float64) {
	add := func(name, id string) *etree.Element {
		element := diagram.CreateElement("cmmndi:" + name)
		element.CreateAttr("id", d.newID(name))
		element.CreateAttr("cmmnElementRef", id)
		return element
	}
	for _, shape := range picture.Shapes {
		if shape.Element == nil { // a criterion that the file only implies
			continue
		}
		element := add("CMMNShape", shape.ID)
		box := shape.Box
		box.Y += top
		writeBounds(element, box)
		element.CreateElement("cmmndi:CMMNLabel")
	}
	for _, line := range picture.Lines {
		if line.To.Element == nil {
			continue
		}
		element := add("CMMNEdge", line.ID)
		element.CreateAttr("targetCMMNElementRef", line.To.ID)
		if line.Name != "" {
			element.CreateAttr("isStandardEventVisible", "true")
		}
		for _, point := range line.Points {
			writeWaypoints(element, layout.Point{X: point.X, Y: point.Y + top})
		}
		element.CreateElement("cmmndi:CMMNLabel")
	}
}
