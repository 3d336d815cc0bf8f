package session

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Observe gives the view of a case that no host runs, such as a simulation. It has no handles.
func Observe(index string, workflow *workflows.Workflow, state engine.State) *AgentView {
	t := &turn{c: &enforcement.Case{Workflow: workflow, State: state, Start: trace.Start{Session: index}}, view: viewOptions{observed: true}}
	view := t.buildView()
	view.WorkflowID = workflow.ID()
	return view
}
