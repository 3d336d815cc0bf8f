package diagram

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/layout"
)

// item writes a case's item as a node, or as a subgraph if it has children.
func (m *flowchart) item(n *layout.Node, indent string) {
	caption := cmp.Or(n.Caption(), n.ID)
	if n.Item != nil {
		if rules := describeRules(n.Item); len(rules) > 0 {
			caption += " (" + strings.Join(rules, ", ") + ")"
		}
	}
	if len(n.Children) > 0 {
		fmt.Fprintf(m, "%ssubgraph %s [%s]\n", indent, m.name(n), quoted(caption))
		for _, inner := range n.Children {
			m.item(inner, indent+"  ")
			m.junctions(inner, indent+"  ")
		}
		fmt.Fprintf(m, "%send\n", indent)
	} else {
		fmt.Fprintf(m, "%s%s"+itemOutline(n)+"\n", indent, m.name(n), quoted(caption))
	}
	if n.Parent == nil {
		m.junctions(n, indent)
	}
	if n.Item != nil && n.Item.Discretionary {
		fmt.Fprintf(m, "%sstyle %s stroke-dasharray:6 4\n", indent, m.name(n))
	}
	m.mark(n, indent)
}

// itemOutline returns the Mermaid brackets for an item's kind, as a format for its caption.
func itemOutline(n *layout.Node) string {
	if n.Class == layout.Event {
		return "((%s))"
	}
	return cmp.Or(map[string]string{"humanTask": "[/%s/]", "milestone": "([%s])", "processTask": "[[%s]]", "caseTask": "[[%s]]", "caseFileItem": "[(%s)]"}[n.Kind], "(%s)")
}

// isJunction reports whether a criterion needs a node of its own, because it cannot be one edge.
// Mermaid draws no edge between a subgraph and what is in it.
func isJunction(criterion *layout.Node) bool {
	return len(criterion.In) != 1 || criterion.In[0].From.Within(criterion.Host) || criterion.Host.Within(criterion.In[0].From)
}

// junctionParts splits the on-parts of a junction into those that must be named in its text, since
// their source contains it, and those that can be drawn as edges.
func junctionParts(criterion *layout.Node) (named []string, drawn []*layout.Edge) {
	for _, e := range criterion.In {
		if criterion.Within(e.From) {
			named = append(named, e.DescribeEvent())
		} else {
			drawn = append(drawn, e)
		}
	}
	return named, drawn
}

// junctions writes a node for each of an item's criteria that needs one.
func (m *flowchart) junctions(n *layout.Node, indent string) {
	if n.Item == nil {
		return
	}
	for _, criterion := range n.Item.Criteria {
		if isJunction(criterion) {
			terms, _ := junctionParts(criterion)
			if criterion.Name != "" {
				terms = append(terms, "if "+criterion.Name)
			}
			fmt.Fprintf(m, "%s%s{%s}\n", indent, m.name(criterion), quoted(strings.Join(terms, ", ")))
		}
	}
}

// sentries writes the edges of the criteria of an item and its descendants. They must come after
// all nodes, since Mermaid moves a node into the subgraph in which an edge names it.
func (m *flowchart) sentries(n *layout.Node) {
	if n.Item == nil {
		return
	}
	edge := func(from *layout.Node, arrow string, to *layout.Node, words ...string) {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
		if len(words) > 0 {
			arrow += "|" + quoted(strings.Join(words, ", ")) + "|"
		}
		fmt.Fprintf(m, "  %s %s %s\n", m.name(from), arrow, m.name(to))
	}
	for _, criterion := range n.Item.Criteria {
		arrow := "-->"
		effect := ""
		condition := ""
		if criterion.Kind == layout.Exit {
			arrow = "-.->"
			effect = "exits"
		}
		if isJunction(criterion) {
			_, parts := junctionParts(criterion)
			for _, e := range parts {
				edge(e.From, "---", criterion, e.Name)
			}
			edge(criterion, arrow, n, effect)
			continue
		}
		if criterion.Name != "" {
			condition = "if " + criterion.Name
		}
		edge(criterion.In[0].From, arrow, n, criterion.In[0].Name, condition, effect)
	}
	for _, inner := range n.Children {
		m.sentries(inner)
	}
}
