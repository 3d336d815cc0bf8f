package cmmn

import "slices"

// phase is a state of the standard's life cycles.
type phase string

const (
	unborn     phase = ""
	available  phase = "available"
	enabled    phase = "enabled"
	disabled   phase = "disabled"
	active     phase = "active"
	suspended  phase = "suspended"
	failed     phase = "failed"
	completed  phase = "completed"
	terminated phase = "terminated"
	closed     phase = "closed"
	// former stands in the tables for the state that an instance was suspended in.
	former phase = "former"
)

func (p phase) ended() bool { return p == completed || p == terminated || p == closed }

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

// The transitions of case file items, beside create.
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
	ofWork  lifecycle = iota // stages and tasks
	ofEvent                  // milestones and listeners
	ofCase
)

type edge struct {
	by   transition
	from []phase
	to   phase
}

var edges = [...][]edge{
	ofWork: {
		{create, []phase{unborn}, available},
		{enable, []phase{available}, enabled},
		{start, []phase{available}, active},
		{manualStart, []phase{enabled}, active},
		{disable, []phase{enabled}, disabled},
		{reenable, []phase{disabled}, enabled},
		{suspend, []phase{active}, suspended},
		{resume, []phase{suspended}, active},
		{parentSuspend, []phase{available, enabled, disabled, active}, suspended},
		{parentResume, []phase{suspended}, former},
		{fault, []phase{active}, failed},
		{reactivate, []phase{failed}, active},
		{complete, []phase{active}, completed},
		{terminate, []phase{active}, terminated},
		{exit, []phase{available, enabled, disabled, active, suspended, failed}, terminated},
	},
	ofEvent: {
		{create, []phase{unborn}, available},
		{suspend, []phase{available}, suspended},
		{resume, []phase{suspended}, available},
		{occur, []phase{available}, completed},
		{terminate, []phase{available}, terminated},
		{parentTerminate, []phase{available, suspended}, terminated},
		// Not in the standard, but tools draw exit criteria on listeners.
		{exit, []phase{available, suspended}, terminated},
	},
	ofCase: {
		{create, []phase{unborn}, active},
		{suspend, []phase{active}, suspended},
		{fault, []phase{active}, failed},
		{reactivate, []phase{completed, terminated, suspended, failed}, active},
		{complete, []phase{active}, completed},
		// The standard terminates only an active case. But an agent may end any, and only a person closes one.
		{terminate, []phase{active, suspended, failed}, terminated},
		{closeCase, []phase{completed, terminated, suspended, failed}, closed},
	},
}

// next returns where a transition leads from a state, and whether the standard has it.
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

// pick returns the first of some transitions that the life cycle has: the tables name one thing differently.
func (l lifecycle) pick(names ...transition) transition {
	return names[slices.IndexFunc(names, l.has)]
}
