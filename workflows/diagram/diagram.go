// Package diagram shows a workflow to people: as text, as Mermaid, as SVG, and as XML that a
// modelling tool can open.
//
// Each format has one entry point and one file: [Text], [Mermaid], [SVG] (with shapes.go), [BPMN]
// and [Editable]. The files with "case" in their names do the same for CMMN. Package layout reads
// the elements and computes their positions.
//
// Whatever a model's author wrote stays text in every format, so a diagram of an untrusted model is
// safe in a page or a terminal. Nothing here does I/O.
//
// This package is not part of the promised API.
package diagram

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/layout"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Marks highlights elements by their ids, which may be those of flows too. The zero value highlights none.
type Marks struct {
	Visited []string
	Current []string // takes precedence over Visited
}

const (
	visited = "visited"
	current = "current"
)

// states returns visited or current for each marked id.
func (m Marks) states() map[string]string {
	states := map[string]string{}
	for _, id := range m.Visited {
		states[id] = visited
	}
	for _, id := range m.Current {
		states[id] = current
	}
	return states
}

// read returns the graph of a workflow's file, and the workflow's process or case plan model in it.
func read(workflow *workflows.Workflow) (*layout.Graph, *layout.Node, error) {
	root, err := parse(workflow.Bundle)
	if err != nil {
		return nil, nil, err
	}
	for _, element := range cmmn.Cases(root) {
		if element.Attr("id") != workflow.ID() {
			continue
		}
		if graph, plan := layout.ReadCase(root, element); plan != nil {
			return graph, plan, nil
		}
		return nil, nil, fmt.Errorf("The case %q in %s has no casePlanModel to draw.", workflow.ID(), workflow.Bundle.Main)
	}
	graph := layout.Read(root)
	i := slices.IndexFunc(graph.Processes, func(process *layout.Node) bool { return process.ID == workflow.ID() })
	if i < 0 {
		return nil, nil, fmt.Errorf("%s has no BPMN process %q to draw.", workflow.Bundle.Main, workflow.ID())
	}
	return graph, graph.Processes[i], nil
}

// parse returns the root of the bundle's main file as XML. It compiles a YAML workflow first.
func parse(bundle workflows.Bundle) (*xmldoc.Element, error) {
	if !yamlform.IsFile(bundle.Main) {
		return xmldoc.ParseText(bundle.Files[bundle.Main])
	}
	model, problems := yamlform.Compile(bundle.Main, bundle.Files[bundle.Main])
	if model == nil {
		return nil, workflows.Problems(problems)
	}
	return model.Root, nil
}
