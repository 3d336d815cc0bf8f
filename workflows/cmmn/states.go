package cmmn

import "slices"

// phase is a state of the standard's life cycles.
type phase string

const (
	notCreated phase = ""
	available  phase = "available"
	enabled    phase = "enabled"
	disabled   phase = "disabled"
	active     phase = "active"
	suspended  phase = "suspended"
	failed     phase = "failed"
	completed  phase = "completed"
	terminated phase = "terminated"
	closed     phase = "closed"
	// previousPhase stands, in the table of edges, for the state in which an instance was
	// suspended.
	previousPhase phase = "former"
)

func (p phase) isEnded() bool { return p == completed || p == terminated || p == closed }

// transition is one of the standard's events.
type transition string

// The transitions of plan items.
const (
	create          transition = "create"
	enable          transition = "enable"
	start           transition = "start"
	manualStart     transition = "manualStart"
	disable         transition = "disable"
	reenable        transition = "reenable"
	suspend         transition = "suspend"
	resume          transition = "resume"
	parentSuspend   transition = "parentSuspend"
	parentResume    transition = "parentResume"
	fault           transition = "fault"
	reactivate      transition = "reactivate"
	complete        transition = "complete"
	occur           transition = "occur"
	terminate       transition = "terminate"
	exit            transition = "exit"
	parentTerminate transition = "parentTerminate"
	closeCase       transition = "close"
)

// The transitions of case file items, in addition to create.
const (
	update          transition = "update"
	replace         transition = "replace"
	remove          transition = "delete"
	addChild        transition = "addChild"
	removeChild     transition = "removeChild"
	addReference    transition = "addReference"
	removeReference transition = "removeReference"
)

// lifecycle is one of the standard's tables of transitions.
type lifecycle int

const (
	workLifecycle  lifecycle = iota // stages and tasks
	eventLifecycle                  // milestones and listeners
	caseLifecycle
)

// edge is a row of a life cycle's table: a transition, the states that allow it, and the state that
// it leads to.
type edge struct {
	by   transition
	from []phase
	to   phase
}

var edges = [...][]edge{
	workLifecycle: {
		{create, []phase{notCreated}, available},
		{enable, []phase{available}, enabled},
		{start, []phase{available}, active},
		{manualStart, []phase{enabled}, active},
		{disable, []phase{enabled}, disabled},
		{reenable, []phase{disabled}, enabled},
		{suspend, []phase{active}, suspended},
		{resume, []phase{suspended}, active},
		{parentSuspend, []phase{available, enabled, disabled, active}, suspended},
		{parentResume, []phase{suspended}, previousPhase},
		{fault, []phase{active}, failed},
		{reactivate, []phase{failed}, active},
		{complete, []phase{active}, completed},
		{terminate, []phase{active}, terminated},
		{exit, []phase{available, enabled, disabled, active, suspended, failed}, terminated},
	},
	eventLifecycle: {
		{create, []phase{notCreated}, available},
		{suspend, []phase{available}, suspended},
		{resume, []phase{suspended}, available},
		{occur, []phase{available}, completed},
		{terminate, []phase{available}, terminated},
		{parentTerminate, []phase{available, suspended}, terminated},
		// Not in the standard, but tools draw exit criteria on listeners.
		{exit, []phase{available, suspended}, terminated},
	},
	caseLifecycle: {
		{create, []phase{notCreated}, active},
		{suspend, []phase{active}, suspended},
		{fault, []phase{active}, failed},
		{reactivate, []phase{completed, terminated, suspended, failed}, active},
		{complete, []phase{active}, completed},
		// The standard terminates only an active case. But an agent may end any, and only a person closes one.
		{terminate, []phase{active, suspended, failed}, terminated},
		{closeCase, []phase{completed, terminated, suspended, failed}, closed},
	},
}

// next returns the state that a transition leads to, and whether it is allowed from the given
// state.
func (l lifecycle) next(from phase, by transition) (phase, bool) {
	for _, e := range edges[l] {
		if e.by == by {
			return e.to, slices.Contains(e.from, from)
		}
	}
	return from, false
}

func (l lifecycle) has(t transition) bool {
	return slices.ContainsFunc(edges[l], func(e edge) bool { return e.by == t })
}

// firstOf returns the first of the given transitions that the life cycle has. The standard names
// the same thing differently in each life cycle: a task completes, and a milestone occurs.
func (l lifecycle) firstOf(names ...transition) transition {
	return names[slices.IndexFunc(names, l.has)]
}
