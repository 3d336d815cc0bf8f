// Package layout computes where a model's elements are on a page: where the file's diagram has
// them, or else automatically. It is for diagrams only, and nothing that loads or runs a workflow
// may call it. It lays out whatever it is given, and leaves a model's mistakes to the engine's
// reader.
//
// [Read] and [ReadCase] build a [Graph] from XML. [Graph.Drawn] reads the file's own diagram into a
// [Picture]. [Automatic] makes one in three stages: grid.go assigns columns and rows, route.go
// finds a path for each line, and labels.go places the text. The files with "case" in their names
// do the same for CMMN.
//
// This package is not part of the promised API.
package layout

import (
	"cmp"
	"strings"

	"github.com/lockstep/lockstep/workflows/xmldoc"
)

const bpmn = "http://www.omg.org/spec/BPMN/20100524/MODEL"

// Class is how an element is drawn.
type Class int

// The classes. Those from Pool on take no part in the flow.
const (
	Task Class = iota
	Subprocess
	Event
	Gateway
	Criterion // of a case's item, which is its Host. Its name is its if-part
	Pool      // or a lane
	Artifact
)

// Node is an element that has a shape.
type Node struct {
	ID, Name string
	Kind     string // the XML element's name
	Class    Class
	Element  *xmldoc.Element
	Triggers []string // of an event: error, timer, …

	Parent     *Node
	Children   []*Node // boundary events too
	Flows      []*Edge // among its children
	Host       *Node   // of a boundary event
	Boundaries []*Node
	In, Out    []*Edge
	Item       *Item // in a case
}

// Edge is a sequence flow, an on-part, a message flow or an association. Only the first two have From and To.
type Edge struct {
	ID, Name  string
	Kind      string
	Condition string
	Default   bool
	Event     string // of an on-part. It is the name too, unless it is the usual one
	From, To  *Node
}

// Caption returns the text that is written on the node.
func (n *Node) Caption() string {
	if n.Class == Task || n.Class == Subprocess {
		return cmp.Or(n.Name, n.ID)
	}
	return n.Name
}

// Caption returns the text that is written beside the edge.
func (e *Edge) Caption() string { return cmp.Or(e.Name, e.Condition) }

// Graph is one file's elements.
type Graph struct {
	Processes []*Node
	root      *xmldoc.Element
	nodes     map[string]*Node
	edges     map[string]*Edge
}

// Read collects the elements under a definitions element.
func Read(root *xmldoc.Element) *Graph {
	g := &Graph{root: root, nodes: map[string]*Node{}, edges: map[string]*Edge{}}
	for _, element := range root.Children {
		if element.Space == bpmn && element.Name == "process" {
			process := g.add(element, Pool)
			g.Processes = append(g.Processes, process)
			g.readScope(process)
		} else {
			g.readNonFlowElements(element)
		}
	}
	return g
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// localName returns a reference without its namespace prefix.
func localName(reference string) string { return reference[strings.LastIndexByte(reference, ':')+1:] }

func (g *Graph) add(element *xmldoc.Element, class Class) *Node {
	n := &Node{ID: element.Attr("id"), Name: oneLine(element.Attr("name")), Kind: element.Name, Class: class, Element: element}
	g.nodes[n.ID] = n
	return n
}

// node returns the node that a reference names, with or without a namespace prefix, or nil.
func (g *Graph) node(reference string) *Node {
	return cmp.Or(g.nodes[reference], g.nodes[localName(reference)])
}

// classOf returns the class of a BPMN tag, and reports whether it is a flow node.
func classOf(name string) (Class, bool) {
	switch {
	case name == "subProcess", name == "adHocSubProcess", name == "transaction":
		return Subprocess, true
	case name == "task", name == "callActivity", strings.HasSuffix(name, "Task"):
		return Task, true
	case strings.HasSuffix(name, "Event"):
		return Event, true
	}
	return Gateway, strings.HasSuffix(name, "Gateway")
}

// readScope reads the nodes, boundary events and sequence flows of a process or subprocess.
func (g *Graph) readScope(scope *Node) {
	for _, element := range scope.Element.Children {
		class, isNode := classOf(element.Name)
		if !isNode || element.Space != bpmn {
			g.readNonFlowElements(element)
			continue
		}
		n := g.add(element, class)
		n.Parent = scope
		scope.Children = append(scope.Children, n)
		if class == Subprocess {
			g.readScope(n)
			continue
		}
		for _, child := range element.Children {
			if trigger, ok := strings.CutSuffix(child.Name, "EventDefinition"); ok {
				n.Triggers = append(n.Triggers, trigger)
			}
			g.readNonFlowElements(child)
		}
	}
	sibling := func(element *xmldoc.Element, attr string) *Node {
		if n := g.node(element.Attr(attr)); n != nil && n.Parent == scope {
			return n
		}
		return nil
	}
	for _, n := range scope.Children {
		if host := sibling(n.Element, "attachedToRef"); n.Kind == "boundaryEvent" && host != nil && host.Class <= Subprocess {
			n.Host = host
			host.Boundaries = append(host.Boundaries, n)
		}
	}
	for _, element := range scope.Element.All(bpmn, "sequenceFlow") {
		e := g.addEdge(element)
		e.Condition = oneLine(strings.TrimPrefix(strings.TrimSpace(element.First(bpmn, "conditionExpression").Text()), "="))
		from := sibling(element, "sourceRef")
		to := sibling(element, "targetRef")
		if from != nil && to != nil {
			e.From = from
			e.To = to
			e.Default = e.ID != "" && from.Element.Attr("default") == e.ID
			from.Out = append(from.Out, e)
			to.In = append(to.In, e)
			scope.Flows = append(scope.Flows, e)
		}
	}
}

func (g *Graph) addEdge(element *xmldoc.Element) *Edge {
	e := &Edge{ID: element.Attr("id"), Name: oneLine(element.Attr("name")), Kind: element.Name}
	g.edges[e.ID] = e
	return e
}

// readNonFlowElements collects pools, lanes, data, annotations and their edges, which only a file's
// own diagram can place.
func (g *Graph) readNonFlowElements(element *xmldoc.Element) {
	if element.Space != bpmn {
		return
	}
	switch element.Name {
	case "participant", "lane":
		g.add(element, Pool)
	case "dataObject", "dataObjectReference", "dataStoreReference", "dataInput", "dataOutput", "group":
		g.add(element, Artifact)
	case "textAnnotation":
		g.add(element, Artifact).Name = oneLine(element.First(bpmn, "text").Text())
	case "messageFlow", "association", "dataInputAssociation", "dataOutputAssociation":
		g.addEdge(element)
	}
	for _, child := range element.Children {
		g.readNonFlowElements(child)
	}
}
