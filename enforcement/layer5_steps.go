package enforcement

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// StepReport is one entry of a step manifest: the agent's account of one step.
type StepReport struct {
	StepID string
	Output string
}

// CheckSteps compares the agent's step manifest with the steps of the open activity.
func (s *Session) CheckSteps(wait *engine.Wait, manifest []StepReport) []trace.Warning {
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
		if step.Technique != "" && len(s.Delivered[step.Technique]) == 0 && !slices.Contains(unfetched, step.Technique) {
			unfetched = append(unfetched, step.Technique)
		}
	}

	var warnings warningList
	warnings.add(StepMissing, missing, "The step_manifest of %s leaves out: %s. Report each step in the call that ends its activity.", wait.ElementID)
	if !ordered {
		warnings.add(StepOrder, ids, "The steps of %s were reported out of order. Their order is: %s.", wait.ElementID)
	}
	warnings.add(StepEmpty, empty, "The step_manifest of %s has no output for: %s.", wait.ElementID)
	warnings.add(StepUnknown, unknown, "%s has no such step: %s.", wait.ElementID)
	warnings.add(TechniqueNotFetched, unfetched, "%s uses techniques that were never fetched with get_technique: %s.", wait.ElementID)
	return warnings
}

// warningList collects one warning per code, however many entries of a manifest cause it.
type warningList []trace.Warning

// add appends a warning unless names is empty. The names fill the last verb of the format.
func (w *warningList) add(code Code, names []string, format string, args ...any) {
	if len(names) == 0 {
		return
	}
	args = append(args, suggest.List(names))
	*w = append(*w, code.Warn(format, args...))
}
