package layout

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// The namespaces of a BPMN file's diagram.
const (
	BPMNDI = "http://www.omg.org/spec/BPMN/20100524/DI"
	DC     = "http://www.omg.org/spec/DD/20100524/DC"
	DI     = "http://www.omg.org/spec/DD/20100524/DI"
)

// Drawn returns the file's own diagrams, one below the other. It returns nil
// if they leave out part of the process, as after an edit to the XML by hand.
func (g *Graph) Drawn(process *Node) *Picture {
	all := new(Picture)
	for _, diagram := range g.root.All(BPMNDI, "BPMNDiagram") {
		for _, plane := range diagram.All(BPMNDI, "BPMNPlane") {
			page := g.readPlane(plane)
			if slices.ContainsFunc(page.Shapes, func(s *Shape) bool { return s.Within(process) }) {
				all.appendBelow(page)
			}
		}
	}
	drawn := map[string]bool{}
	for _, shape := range all.Shapes {
		drawn[shape.ID] = true
	}
	for _, line := range all.Lines {
		drawn[line.ID] = true
	}
	if len(all.Shapes) == 0 || slices.ContainsFunc(process.Children, func(n *Node) bool { return !drawn[n.ID] }) ||
		slices.ContainsFunc(process.Flows, func(e *Edge) bool { return !drawn[e.ID] }) {
		return nil
	}
	return all
}

// Within reports whether the node lies inside a scope, at any depth.
func (n *Node) Within(scope *Node) bool {
	return n.Parent != nil && (n.Parent == scope || n.Parent.Within(scope))
}

// readPlane reads one BPMN diagram. Larger shapes come first, so that they are drawn behind what
// they contain.
func (g *Graph) readPlane(plane *xmldoc.Element) *Picture {
	page := new(Picture)
	hasDrawnChild := map[*Node]bool{}
	for _, element := range plane.All(BPMNDI, "BPMNShape") {
		n := g.node(element.Attr("bpmnElement"))
		box := boundsIn(DC, element)
		if n == nil || box.W <= 0 || box.H <= 0 {
			continue
		}
		shape := &Shape{Node: n, Box: box, Upright: element.Attr("isHorizontal") == "false"}
		shape.Expanded = n.Kind == "callActivity" && element.Attr("isExpanded") == "true"
		if n.Class == Event || n.Class == Gateway || n.Class == Artifact && n.Kind != "textAnnotation" {
			shape.Label = drawnLabel(element, n.Name, Point{box.X + box.W/2, box.Y + box.H + 4})
		}
		page.Shapes = append(page.Shapes, shape)
		hasDrawnChild[n.Parent] = true
	}
	for _, shape := range page.Shapes {
		shape.Expanded = shape.Expanded || hasDrawnChild[shape.Node]
	}
	slices.SortStableFunc(page.Shapes, func(a, b *Shape) int { return cmp.Compare(b.W*b.H, a.W*a.H) })
	for _, element := range plane.All(BPMNDI, "BPMNEdge") {
		line := &Line{Edge: cmp.Or(g.edges[element.Attr("bpmnElement")], g.edges[localName(element.Attr("bpmnElement"))])}
		for _, point := range element.All(DI, "waypoint") {
			line.Points = append(line.Points, Point{coordinate(point, "x"), coordinate(point, "y")})
		}
		if middle := len(line.Points) / 2; line.Edge != nil && middle > 0 {
			// The author left no room for a condition, so only a name is shown.
			line.Label = drawnLabel(element, line.Name, Between(line.Points[middle-1], line.Points[middle]).Centre())
			page.Lines = append(page.Lines, line)
		}
	}
	return page
}

// drawnLabel returns the label of a BPMN shape or edge: see labelIn.
func drawnLabel(owner *xmldoc.Element, text string, top Point) Label {
	return labelIn(boundsIn(DC, owner.First(BPMNDI, "BPMNLabel")), text, top)
}

// labelIn returns a label that is centred in box or, if the file has no box for it, hangs below the
// point top.
func labelIn(box Box, text string, top Point) Label {
	const narrowest = 90
	label := newLabel(text, max(box.W+10, narrowest))
	label.X = top.X - label.W/2
	label.Y = top.Y
	if box.W > 0 && box.H > 0 && (box.X != 0 || box.Y != 0) {
		label.Box = box.Centre().Around(label.W, label.H)
	}
	return label
}

// boundsIn reads the Bounds child of an element, in that namespace.
func boundsIn(namespace string, owner *xmldoc.Element) Box {
	bounds := owner.First(namespace, "Bounds")
	return Box{coordinate(bounds, "x"), coordinate(bounds, "y"), coordinate(bounds, "width"), coordinate(bounds, "height")}
}

// coordinate reads a numeric attribute. It returns 0 for one that is missing, not a number or
// absurdly large.
func coordinate(element *xmldoc.Element, attr string) float64 {
	const farthest = 1e7
	value, err := strconv.ParseFloat(element.Attr(attr), 64)
	if err != nil || math.IsNaN(value) || math.Abs(value) > farthest {
		return 0
	}
	return value
}
