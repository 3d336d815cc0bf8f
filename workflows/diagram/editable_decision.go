package diagram

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// requirement is an arrow of a decision requirements diagram.
type requirement struct{ id, from, to string }

// addDecisionDiagram adds missing ids to a DMN file and, if it has no shapes, draws each element above those that it requires.
func (d *modelEditor) addDecisionDiagram() error {
	const dd = "http://www.omg.org/spec/DMN/20180521/"
	sizes := map[string]layout.Point{
		"decision": {X: 180, Y: 80}, "inputData": {X: 125, Y: 45}, "businessKnowledgeModel": {X: 135, Y: 46}, "knowledgeSource": {X: 100, Y: 63},
	}
	err := d.addMissingIDs("definitions decision inputData businessKnowledgeModel knowledgeSource informationRequirement knowledgeRequirement " +
		"authorityRequirement decisionTable literalExpression input inputExpression output rule inputEntry outputEntry")
	space, hasDiagrams := strings.CutSuffix(d.root.Space, "MODEL/") // DMN 1.1 has none
	if err != nil || !hasDiagrams || d.has("DMNShape") {
		return err
	}
	nodes := slices.DeleteFunc(slices.Clone(d.root.Children), func(e *xmldoc.Element) bool { return sizes[e.Name].X == 0 })
	requirements := requirementsOf(nodes)
	rows := rowsOf(requirements)
	widths := map[int]int{}
	widest := 0
	for _, node := range nodes {
		widths[rows[node.Attr("id")]]++
		widest = max(widest, widths[rows[node.Attr("id")]])
	}
	d.removeDiagrams("DMNDI")
	diagram := d.addDiagram("dmndi", "DMNDI", space+"DMNDI/", dd+"DC/", dd+"DI/").CreateElement("dmndi:DMNDiagram")
	diagram.CreateAttr("id", d.newID("diagram"))
	boxes := map[string]layout.Box{}
	placed := map[int]int{}
	for _, node := range nodes {
		id := node.Attr("id")
		row := rows[node.Attr("id")]
		centre := layout.Point{X: 250 + 220*(float64(placed[row])+float64(widest-widths[row])/2), Y: 120 + 150*float64(row)}
		placed[row]++
		boxes[id] = centre.Around(sizes[node.Name].X, sizes[node.Name].Y)
		shape := diagram.CreateElement("dmndi:DMNShape")
		shape.CreateAttr("id", d.newID("shape"))
		shape.CreateAttr("dmnElementRef", id)
		writeBounds(shape, boxes[id])
	}
	for _, r := range requirements {
		from := boxes[r.from]
		to := boxes[r.to]
		if from.W > 0 {
			edge := diagram.CreateElement("dmndi:DMNEdge")
			edge.CreateAttr("id", d.newID("edge"))
			edge.CreateAttr("dmnElementRef", r.id)
			writeWaypoints(edge, layout.Point{X: from.Centre().X, Y: from.Y}, layout.Point{X: to.Centre().X, Y: to.Y + to.H})
		}
	}
	return nil
}

// requirementsOf returns the requirements of the nodes that refer to elements of the same file.
func requirementsOf(nodes []*xmldoc.Element) []requirement {
	var all []requirement
	for _, node := range nodes {
		for _, child := range node.Children {
			for _, required := range child.Children {
				if from, local := strings.CutPrefix(required.Attr("href"), "#"); local && strings.HasSuffix(child.Name, "Requirement") {
					all = append(all, requirement{child.Attr("id"), from, node.Attr("id")})
				}
			}
		}
	}
	return all
}

// rowsOf returns each element's row, counted from the top, so that it is above those that it
// requires. The number of passes is limited in case of a cycle.
func rowsOf(requirements []requirement) map[string]int {
	const maxPasses = 50
	rows := map[string]int{}
	for pass, moved := 0, true; moved && pass < maxPasses; pass++ {
		moved = false
		for _, r := range requirements {
			if rows[r.from] <= rows[r.to] {
				rows[r.from] = rows[r.to] + 1
				moved = true
			}
		}
	}
	return rows
}
