package diagram

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/layout"
)

// Mermaid writes a workflow as a Mermaid flowchart. A node is named n_ and its
// element's id, with _ for each character that Mermaid would misread.
func Mermaid(workflow *workflows.Workflow, marks Marks) (string, error) {
	_, process, err := read(workflow)
	if err != nil {
		return "", err
	}
	m := &flowchart{names: map[*layout.Node]string{}, taken: map[string]bool{}, states: marks.states()}
	m.WriteString("flowchart LR\n")
	if process.Item != nil {
		m.item(process, "  ")
		m.sentries(process)
	} else {
		m.scope(process, "  ")
	}
	if len(m.states) > 0 {
		fmt.Fprintf(m, "  classDef %s fill:%s,stroke:%s,color:%s\n", visited, visitedColours.fill, visitedColours.ink, textColour)
		fmt.Fprintf(m, "  classDef %s fill:%s,stroke:%s,color:%s\n", current, currentColours.fill, currentColours.ink, textColour)
	}
	return m.String(), nil
}

// flowchart builds the text of a Mermaid flowchart.
type flowchart struct {
	strings.Builder
	names  map[*layout.Node]string
	taken  map[string]bool
	states map[string]string
}

// name returns the node's Mermaid identifier, which is unique in the flowchart.
func (m *flowchart) name(n *layout.Node) string {
	if m.names[n] == "" {
		base := "n_" + strings.Map(func(r rune) rune {
			if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
				return r
			}
			return '_'
		}, n.ID)
		name := base
		if m.taken[name] {
			name = fmt.Sprintf("%s_%d", base, len(m.names))
		}
		for m.taken[name] {
			name += "_"
		}
		m.names[n] = name
		m.taken[name] = true
	}
	return m.names[n]
}

// quoted returns text as a Mermaid label. It escapes every character that Mermaid, or the HTML and
// Markdown in its labels, could read as markup.
func quoted(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,?!'=()-+/_", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return `"` + cmp.Or(out.String(), " ") + `"`
}

// mark writes the node's class, if it is visited or current.
func (m *flowchart) mark(n *layout.Node, indent string) {
	if state := m.states[n.ID]; state != "" {
		fmt.Fprintf(m, "%sclass %s %s\n", indent, m.name(n), state)
	}
}

// scope writes the nodes and flows of a process or subprocess. A flow from a boundary event is
// drawn as a dotted arrow from its host.
func (m *flowchart) scope(scope *layout.Node, indent string) {
	for _, n := range scope.Children {
		if n.Host != nil {
			continue
		}
		if len(n.Children) > 0 {
			fmt.Fprintf(m, "%ssubgraph %s [%s]\n", indent, m.name(n), quoted(n.Caption()))
			m.scope(n, indent+"  ")
			fmt.Fprintf(m, "%send\n", indent)
		} else {
			fmt.Fprintf(m, "%s%s%s\n", indent, m.name(n), mermaidShape(n))
		}
		m.mark(n, indent)
	}
	for _, e := range scope.Flows {
		from := e.From
		arrow := "-->"
		caption := e.Caption()
		if from.Host != nil {
			from = from.Host
			arrow = "-.->"
			caption = strings.TrimSpace(describeTrigger(e.From) + " " + caption)
		}
		if caption != "" {
			arrow += "|" + quoted(caption) + "|"
		}
		fmt.Fprintf(m, "%s%s %s %s\n", indent, m.name(from), arrow, m.name(cmp.Or(e.To.Host, e.To)))
	}
}

// describeTrigger returns what fires an event, as in "timer 30m".
func describeTrigger(event *layout.Node) string {
	return strings.TrimSpace(strings.Join(event.Triggers, " or ") + " " + event.Name)
}

// mermaidShape returns a node's caption in the Mermaid brackets for its kind.
func mermaidShape(n *layout.Node) string {
	switch {
	case n.Kind == "endEvent":
		return "(((" + quoted(cmp.Or(describeTrigger(n), "end")) + ")))"
	case n.Kind == "startEvent":
		return "((" + quoted(cmp.Or(describeTrigger(n), "start")) + "))"
	case n.Class == layout.Event:
		return "((" + quoted(describeTrigger(n)) + "))"
	case n.Kind == "parallelGateway":
		return "{" + quoted(cmp.Or(n.Name, "all")) + "}"
	case n.Class == layout.Gateway:
		return "{" + quoted(n.Name) + "}"
	case n.Kind == "userTask":
		return "[/" + quoted(n.Caption()) + "/]"
	case n.Kind == "callActivity":
		return "[[" + quoted(n.Caption()) + "]]"
	}
	return "(" + quoted(n.Caption()) + ")"
}
