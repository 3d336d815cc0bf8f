package enforcement

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// StepReport is an entry of a step manifest: what the agent says came of a step.
type StepReport struct {
	StepID string
	Output string
}

// CheckSteps holds the agent's manifest against the steps that it was given.
func (c *Case) CheckSteps(wait *engine.Wait, manifest []StepReport) []trace.Warning {
	position := make(map[string]int, len(wait.Steps))
	var ids []string
	for i, step := range wait.Steps {
		position[step.ID] = i
		ids = append(ids, step.ID)
	}
	var unknown, empty, missing, unfetched []string
	reported := make([]bool, len(ids))
	ordered := true
	last := -1
	for _, report := range manifest {
		i, known := position[report.StepID]
		if !known {
			unknown = append(unknown, quote(report.StepID))
			continue
		}
		if strings.TrimSpace(report.Output) == "" {
			empty = append(empty, report.StepID)
		}
		// Only the first report of a step counts for the order: going back to one is honest work.
		if !reported[i] {
			ordered = ordered && i > last
			last = i
			reported[i] = true
		}
	}
	for i, step := range wait.Steps {
		if !reported[i] {
			missing = append(missing, step.ID)
		}
		if step.Technique != "" && len(c.Delivered[step.Technique]) == 0 && !slices.Contains(unfetched, step.Technique) {
			unfetched = append(unfetched, step.Technique)
		}
	}

	var found warningList
	found.list(StepMissing, missing, "The step_manifest of %s leaves out: %s. Report each step in the call that ends its activity.", wait.ElementID)
	if !ordered {
		found.list(StepOrder, ids, "The steps of %s were reported out of order. Their order is: %s.", wait.ElementID)
	}
	found.list(StepEmpty, empty, "The step_manifest of %s has no output for: %s.", wait.ElementID)
	found.list(StepUnknown, unknown, "%s has no such step: %s.", wait.ElementID)
	found.list(TechniqueNotFetched, unfetched, "%s uses techniques that were never fetched with get_technique: %s.", wait.ElementID)
	return found
}

// warningList gives one warning per code, however many entries earn it.
type warningList []trace.Warning

func (f *warningList) list(code Code, names []string, format string, args ...any) {
	if len(names) > 0 {
		*f = append(*f, code.Warn(format, append(args, near.List(names))...))
	}
}
