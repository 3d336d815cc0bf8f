package scenario

import (
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Coverage says how much of a workflow some runs reached. Flows count as elements.
type Coverage struct {
	Workflow string           `json:"workflow"`
	Reached  int              `json:"reached"`
	Total    int              `json:"total"`
	Missed   []engine.Element `json:"missed,omitempty"`
}

// Cover returns how much of a workflow the turns of one or more runs reached. The workflows that it
// calls are not counted.
func Cover(workflow *workflows.Workflow, turns []Turn) Coverage {
	reached := map[string]bool{}
	taken := map[string]bool{}
	for _, turn := range turns {
		for _, row := range turn.Rows {
			// A boundary event that is only awaited has not been reached.
			if origin := engine.OriginOf(row.Attrs); origin.Workflow != "" || origin.Unstarted || row.IsOptionalWait() {
				continue
			}
			reached[row.ElementID] = true
			for _, flow := range engine.TransitionOf(row.Attrs).Flows {
				taken[flow] = true
			}
		}
	}
	coverage := Coverage{Workflow: workflow.ID(), Total: len(workflow.Elements)}
	for _, element := range workflow.Elements {
		if element.Flow && taken[element.ID] || !element.Flow && reached[element.ID] {
			coverage.Reached++
		} else {
			coverage.Missed = append(coverage.Missed, element)
		}
	}
	return coverage
}
