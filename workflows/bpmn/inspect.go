package bpmn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// Inspect runs the slower analyses, whose results do not prevent a process from starting. It finds
// variables that nothing sets, conditions that cannot work, endless loops, deadlocks and missing
// synchronisation. The process must have compiled without errors.
func (p *Process) Inspect() []engine.Problem {
	problems := slices.Concat(p.findUnsetVariables(), p.usage.CheckConditions(p.file), p.findMessageDeadlocks(), p.findEndlessLoops())
	for n := range p.root.descendants() {
		if len(n.starts) > 0 && !n.is("adHocSubProcess") {
			problems = append(problems, explore(n)...)
		}
	}
	return problems
}

// findUnsetVariables returns a warning for the first read of each variable that nothing declares or
// sets.
func (p *Process) findUnsetVariables() []engine.Problem {
	known := slices.Concat(slices.Sorted(maps.Keys(p.Definition.Owners)), p.usage.Sets)
	for _, input := range p.declared.Inputs {
		known = append(known, input.Name)
	}
	unset := map[string]bool{}
	for _, variable := range p.Definition.Undeclared {
		unset[variable.Name] = true
	}
	var problems []engine.Problem
	for _, read := range p.usage.Reads {
		if !unset[read.Name] {
			continue
		}
		hint := ""
		delete(unset, read.Name)
		if len(problems) < maxHints {
			hint = suggest.Hint(read.Name, suggest.Similar(read.Name, known))
		}
		problems = append(problems, engine.Problem{File: p.file, Line: read.Line, Element: read.Element, Severity: engine.Warning, Code: extension.CodeUnset,
			Message: fmt.Sprintf("Nothing declares or sets the variable %s, so it is null unless the agent gives it.%s", read.Name, hint)})
	}
	return problems
}
