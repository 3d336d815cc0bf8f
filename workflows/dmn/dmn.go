// Package dmn loads and evaluates decision models of DMN 1.1 to 1.5. It is pure: files come in as
// bytes, time comes in the feel.Env, and an evaluation counts its steps, so the same inputs always
// produce the same outcome.
//
// Start with [Load] and [Decision.Evaluate]. The subpackage graph reads the XML and evaluates each
// decision after those that it requires. The subpackage table evaluates and analyses decision
// tables.
//
// docs/standards/dmn.md describes what is supported, and the problems that Load reports.
package dmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/dmn/graph"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

type (
	// Outcome is the value of a decision and how it came about: the fields
	// Value, Reason, Inputs, Required, Tables, Omitted and Faults.
	Outcome = graph.Outcome
	// Match is one evaluation of a decision table: the fields Element, Name,
	// Table, HitPolicy, Inputs, Rules, Value and Fault.
	Match = graph.Match
	// Rule is a row of a table: the fields ID, Index, Line, When, Then and Note.
	Rule = graph.Rule
)

// Model is a set of DMN files. It is immutable and safe for concurrent use.
type Model struct{ decisions []*Decision }

// Decision is a decision or a decision service.
type Decision struct {
	ID, Name string
	File     string
	Line     int
	Service  bool
	element  *graph.Element
}

// Load reads DMN files, keyed by name; imports are resolved among them. The model is usable even if
// there are problems: logic that has an error evaluates to null, with that problem as the reason.
func Load(files map[string][]byte) (*Model, []engine.Problem) {
	elements, problems := graph.Load(files)
	m := new(Model)
	for _, e := range elements {
		if e.Kind == graph.Decision || e.Kind == graph.Service {
			m.decisions = append(m.decisions, &Decision{
				ID: e.ID, Name: e.Name, File: e.File, Line: e.Line, Service: e.Kind == graph.Service, element: e,
			})
		}
	}
	return m, problems
}

// Decisions lists the decisions and decision services, by file and line.
func (m *Model) Decisions() []*Decision { return slices.Clone(m.decisions) }

// Find returns the decision or service with that id or, failing that, that name. If there is none,
// the error suggests similar names. If there are several, it says where they are.
func (m *Model) Find(idOrName string) (*Decision, error) { return m.FindIn("", idOrName) }

// FindIn is Find within one file, or within all for "".
func (m *Model) FindIn(file, idOrName string) (*Decision, error) {
	var byID, byName []*Decision
	var known []string
	for _, d := range m.decisions {
		switch {
		case file != "" && d.File != file:
		case d.ID == idOrName && d.ID != "":
			byID = append(byID, d)
		case d.Name == idOrName:
			byName = append(byName, d)
		default:
			known = append(known, d.Name, d.ID)
		}
	}
	found := byID
	if found == nil {
		found = byName
	}
	switch len(found) {
	case 0:
		known = slices.Compact(slices.DeleteFunc(known, func(name string) bool { return name == "" }))
		return nil, fmt.Errorf("There is no decision %q.%s", idOrName, suggest.Hint(idOrName, known))
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%q names the decisions at %s:%d and %s:%d. Give each an id of its own, and use that.",
		idOrName, found[0].File, found[0].Line, found[1].File, found[1].Line)
}

// Inputs returns the names of the variables that Evaluate may read, sorted:
// the input data that the logic uses, and the names that the model does not declare.
func (d *Decision) Inputs() []string { return d.element.Inputs() }

// Evaluate evaluates the decision and those that it requires. A service takes its input data and
// input decisions from the variables. It returns an error, which wraps feel.ErrLimit, only if a
// limit is exceeded or the requirements form a cycle.
func (d *Decision) Evaluate(env feel.Env) (Outcome, error) { return d.element.Evaluate(env) }
