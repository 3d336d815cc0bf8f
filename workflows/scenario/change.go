package scenario

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// change reads the size of the change that a step pretends the server measured. It returns null if
// the step has none.
func (d *decoder) change(n *node) feel.Value {
	if n == nil {
		return feel.Value{}
	}
	keys := d.object(n, "A change", "files lines code_lines paths")
	return engine.ChangeSize{
		Files:     d.size(keys["files"]),
		Lines:     d.size(keys["lines"]),
		CodeLines: d.size(keys["code_lines"]),
		Paths:     d.texts(keys["paths"]),
	}.Value()
}

func (d *decoder) size(n *node) int {
	if n == nil {
		return 0
	}
	size, err := strconv.Atoi(d.text(n))
	if err != nil || size < 0 {
		d.failf(n.position, "A count of files or lines is a whole number, 0 or more.")
	}
	return size
}

// withChange returns the event with the change attached, unless that is null.
func withChange(event engine.Event, change feel.Value) engine.Event {
	if change.Kind() == feel.KindNull {
		return event
	}
	return event.WithChange(change)
}

// simulateMeasurement does the job of the server, which measures the change whenever an activity
// ends. An event without a change gets the previous one, or else an empty one.
func (s *Simulation) simulateMeasurement(event engine.Event) engine.Event {
	if !s.workflow.ReadsChange || s.state == nil || !event.EndsActivity(s.state.Waits().Get(event.Key())) {
		return event
	}
	change, given := event.Change()
	if given {
		s.change = change
		return event
	}
	if s.change.Kind() == feel.KindNull {
		s.change = engine.ChangeSize{}.Value()
	}
	return event.WithChange(s.change)
}

// changes returns a sample change for each outcome of the conditions that read the change.
func (s *samples) changes() []feel.Value {
	if s.cachedChanges != nil {
		return s.cachedChanges
	}
	guards := s.readers[engine.Change]
	candidates := []feel.Value{engine.ChangeSize{}.Value()}
	for _, literal := range literals(guards) {
		size, err := strconv.Atoi(literal.Text())
		switch {
		case literal.Kind() == feel.KindString:
			candidates = append(candidates, engine.ChangeSize{Files: 1, Lines: 1, CodeLines: 1, Paths: []string{literal.Text()}}.Value())
		case err == nil && size > 0:
			candidates = append(candidates,
				engine.ChangeSize{Files: 1, Lines: size, CodeLines: size}.Value(),
				engine.ChangeSize{Files: size, Lines: size, CodeLines: size}.Value())
		}
	}
	found := distinguishingValues(engine.Change, guards, candidates)
	s.cachedChanges = found[:min(len(found), maxSamples)]
	return s.cachedChanges
}

// changeMoves returns a move that completes the activity for each sample change other than the
// present one. There are none for an activity that may not edit files.
func (s *Simulation) changeMoves(wait *engine.Wait, outputs engine.Attrs) []Move {
	scope := wait.Activity.Scope
	readOnly := scope != nil && scope.Limited && len(scope.Allow) == 0
	if !s.workflow.ReadsChange || readOnly {
		return nil
	}
	present := s.change
	if present.Kind() == feel.KindNull {
		present = engine.ChangeSize{}.Value()
	}
	var moves []Move
	for _, change := range s.samples.changes() {
		if !change.Equal(present) {
			moves = append(moves, Move{
				Label:  "complete " + wait.ElementID + describeValues(slices.Clip(outputs).With(engine.Change, change)),
				Events: append(checkEvents(wait, nil), engine.Complete(wait, outputs).WithChange(change)),
			})
		}
	}
	return moves
}
