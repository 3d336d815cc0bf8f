package layout

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// The namespaces of a CMMN file's diagram.
const (
	cmmnDI = "http://www.omg.org/spec/CMMN/20151109/CMMNDI"
	caseDC = "http://www.omg.org/spec/CMMN/20151109/DC"
	caseDI = "http://www.omg.org/spec/CMMN/20151109/DI"
)

// DrawnCase returns the file's own diagrams of a case, one below the other. It returns nil if they leave out part of it.
func (g *Graph) DrawnCase(plan *Node) *Picture {
	all := new(Picture)
	drawn := map[*Node]*Shape{}
	for _, diagram := range g.root.First(cmmnDI, "CMMNDI").All(cmmnDI, "CMMNDiagram") {
		page := g.readCaseDiagram(diagram)
		if slices.ContainsFunc(page.Shapes, func(s *Shape) bool { return s.Item != nil }) {
			all.appendBelow(page)
		}
	}
	for _, shape := range all.Shapes {
		drawn[shape.Node] = shape
	}
	if drawn[plan] == nil || !drawn[plan].Expanded || !isDrawn(plan, drawn) {
		return nil
	}
	return all
}

// isDrawn reports whether an item has a shape, and so do its criteria and, unless it is collapsed,
// its contents. A discretionary item needs none, since a planning table may be collapsed.
func isDrawn(n *Node, drawn map[*Node]*Shape) bool {
	if n.Item == nil || drawn[n] == nil {
		return n.Item == nil || n.Item.Discretionary
	}
	return !slices.ContainsFunc(n.Item.Criteria, func(c *Node) bool { return c.Element.Attr("id") != "" && drawn[c] == nil }) &&
		(!drawn[n].Expanded || !slices.ContainsFunc(n.Children, func(inner *Node) bool { return !isDrawn(inner, drawn) }))
}

// readCaseDiagram reads one CMMN diagram. Larger shapes come first, so that they are drawn behind
// what they contain.
func (g *Graph) readCaseDiagram(diagram *xmldoc.Element) *Picture {
	page := new(Picture)
	hasDrawnChild := map[*Node]bool{}
	for _, element := range diagram.All(cmmnDI, "CMMNShape") {
		n := g.node(element.Attr("cmmnElementRef"))
		box := boundsIn(caseDC, element)
		if n == nil || box.W <= 0 || box.H <= 0 {
			continue
		}
		shape := &Shape{Node: n, Box: box}
		if n.Class == Event || n.Kind == "caseFileItem" {
			shape.Label = labelIn(boundsIn(caseDC, element.First(cmmnDI, "CMMNLabel")), n.Name, Point{box.X + box.W/2, box.Y + box.H + 4})
		}
		page.Shapes = append(page.Shapes, shape)
		hasDrawnChild[n.Parent] = hasDrawnChild[n.Parent] || n.Item != nil
	}
	for _, shape := range page.Shapes {
		shape.Expanded = hasDrawnChild[shape.Node]
	}
	slices.SortStableFunc(page.Shapes, func(a, b *Shape) int { return cmp.Compare(b.W*b.H, a.W*a.H) })
	for _, element := range diagram.All(cmmnDI, "CMMNEdge") {
		reference := element.Attr("cmmnElementRef")
		line := &Line{Edge: &Edge{ID: reference, Kind: "association"}}
		if part := g.findOnPart(reference, g.node(element.Attr("targetCMMNElementRef"))); part != nil {
			line.Edge = part
		} else if g.node(element.Attr("targetCMMNElementRef")) == nil && g.node(element.Attr("sourceCMMNElementRef")) == nil && !g.isCaseAssociation(reference) {
			continue
		}
		for _, point := range element.All(caseDI, "waypoint") {
			line.Points = append(line.Points, Point{coordinate(point, "x"), coordinate(point, "y")})
		}
		if middle := len(line.Points) / 2; middle > 0 {
			line.Label = labelIn(boundsIn(caseDC, element.First(cmmnDI, "CMMNLabel")), line.Name, Between(line.Points[middle-1], line.Points[middle]).Centre())
			page.Lines = append(page.Lines, line)
		}
	}
	return page
}

// findOnPart returns the on-part that a drawn edge stands for, or nil. Flowable refers to its
// source, whereas the standard refers to the on-part itself.
func (g *Graph) findOnPart(reference string, criterion *Node) *Edge {
	if criterion != nil {
		if i := slices.IndexFunc(criterion.In, func(e *Edge) bool { return e.From == g.node(reference) }); i >= 0 {
			return criterion.In[i]
		}
	}
	if reference == "" {
		return nil
	}
	return g.edges[localName(reference)]
}

// isCaseAssociation reports whether an id is that of an association between two elements of the
// case.
func (g *Graph) isCaseAssociation(id string) bool {
	return slices.ContainsFunc(g.root.All(g.root.Space, "association"), func(a *xmldoc.Element) bool {
		return a.Attr("id") == id && g.node(a.Attr("sourceRef")) != nil && g.node(a.Attr("targetRef")) != nil
	})
}
