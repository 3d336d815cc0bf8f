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
			all.append(page)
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

// isDrawn tells whether an item has a shape, as do its criteria and, unless it is collapsed, all inside it.
// A planning table may be collapsed too.
func isDrawn(n *Node, drawn map[*Node]*Shape) bool {
	if n.Item == nil || drawn[n] == nil {
		return n.Item == nil || n.Item.Discretionary
	}
	return !slices.ContainsFunc(n.Item.Criteria, func(c *Node) bool { return c.Element.Attr("id") != "" && drawn[c] == nil }) &&
		(!drawn[n].Expanded || !slices.ContainsFunc(n.Children, func(inner *Node) bool { return !isDrawn(inner, drawn) }))
}

func (g *Graph) readCaseDiagram(diagram *xmldoc.Element) *Picture {
	page := new(Picture)
	holds := map[*Node]bool{}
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
		holds[n.Parent] = holds[n.Parent] || n.Item != nil
	}
	for _, shape := range page.Shapes {
		shape.Expanded = holds[shape.Node]
	}
	slices.SortStableFunc(page.Shapes, func(a, b *Shape) int { return cmp.Compare(b.W*b.H, a.W*a.H) })
	for _, element := range diagram.All(cmmnDI, "CMMNEdge") {
		reference := element.Attr("cmmnElementRef")
		line := &Line{Edge: &Edge{ID: reference, Kind: "association"}}
		if part := g.onPart(reference, g.node(element.Attr("targetCMMNElementRef"))); part != nil {
			line.Edge = part
		} else if g.node(element.Attr("targetCMMNElementRef")) == nil && g.node(element.Attr("sourceCMMNElementRef")) == nil && !g.joins(reference) {
			continue
		}
		for _, point := range element.All(caseDI, "waypoint") {
			line.Points = append(line.Points, Point{number(point, "x"), number(point, "y")})
		}
		if middle := len(line.Points) / 2; middle > 0 {
			line.Label = labelIn(boundsIn(caseDC, element.First(cmmnDI, "CMMNLabel")), line.Name, Between(line.Points[middle-1], line.Points[middle]).Centre())
			page.Lines = append(page.Lines, line)
		}
	}
	return page
}

// onPart finds the on-part that an edge stands for. Flowable names its source, where the standard names the on-part itself.
func (g *Graph) onPart(reference string, criterion *Node) *Edge {
	if criterion != nil {
		if i := slices.IndexFunc(criterion.In, func(e *Edge) bool { return e.From == g.node(reference) }); i >= 0 {
			return criterion.In[i]
		}
	}
	if reference == "" {
		return nil
	}
	return g.edges[local(reference)]
}

// joins tells whether an id is that of an association with an end in the case.
func (g *Graph) joins(id string) bool {
	return slices.ContainsFunc(g.root.All(g.root.Space, "association"), func(a *xmldoc.Element) bool {
		return a.Attr("id") == id && g.node(a.Attr("sourceRef")) != nil && g.node(a.Attr("targetRef")) != nil
	})
}
