package importer

import (
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
)

// node is an activity of the result. At most one of steps, question, sets, call, fail and members says what it is.
type node struct {
	id, name string // the id is a wish until all are known
	comment  string
	when     *source.Condition
	ways     []way
	catches  []way

	steps        []*step
	instructions string
	rules        []string
	question     *question
	sets         yamlout.Map
	call         string
	with         yamlout.Map
	fail         string
	members      []*node
	loop         *source.Loop

	// A mark is no activity: a way to it leads to the one that follows.
	isMark bool
}

// way leads to a node of the same list or, if that is nil, to the list's end.
type way struct {
	when *source.Condition
	code string
	to   *target
}

// target is filled in once the node that it stands for has been made.
type target struct{ *node }

// step is a step of an activity for the agent.
type step struct {
	id, technique string
	when          *source.Condition
	lines         []line
	outputs       []output
}

// line is a line of a step's text. One that comes after the step's work may name what the work sets.
type line struct {
	text  string
	after bool
}

type output struct {
	*variable
	optional bool
}

type question struct {
	*source.Checkpoint
	text     string
	variable string // gets the answer, if a step reads it
	options  []option
}

type option struct {
	id, label string
	sets      yamlout.Map
	to        *target
}

func sets(steps []*step, v *variable) bool {
	return slices.ContainsFunc(steps, func(s *step) bool {
		return slices.ContainsFunc(s.outputs, func(o output) bool { return o.variable == v })
	})
}

// walk visits nodes in order, the members of groups too.
func walk(nodes []*node, visit func(*node)) {
	for _, n := range nodes {
		visit(n)
		walk(n.members, visit)
	}
}

// sequence gathers one list of activities.
type sequence struct {
	*converter
	nodes []*node
	open  []*step // for the agent's next activity
	// A way cannot leave a group, so it leads to one of its exits, whose error the outermost group catches.
	outermost *node
	exits     []*node
	marks     []*target
}

// addStep adds to the agent's next activity. The engine evaluates that one's conditions when
// it opens, so a step whose condition reads what an earlier one sets starts another.
func (q *sequence) addStep(s *step) {
	if slices.ContainsFunc(s.when.Reads(), func(name string) bool { return sets(q.open, q.variable(name)) }) {
		q.flush()
	}
	for i, l := range s.lines {
		s.lines[i].text = q.template(l.text, func(v *variable) bool {
			return (v.declared || v.automatic || v.byEngine) && !sets(q.open, v) && !(l.after && sets([]*step{s}, v))
		})
	}
	q.open = append(q.open, s)
}

// flush ends the agent's activity. If every step has a condition, each run of steps
// with the same one becomes an activity under it, so that none opens with nothing to do.
func (q *sequence) flush() {
	steps := q.open
	q.open = nil
	if i := slices.IndexFunc(steps, func(s *step) bool { return s.when == nil }); i >= 0 {
		q.nodes = append(q.nodes, &node{id: steps[i].id, steps: steps})
		return
	}
	var run *node
	for _, s := range steps {
		if run == nil || !reflect.DeepEqual(run.when, s.when) {
			run = &node{id: s.id, when: s.when}
			q.nodes = append(q.nodes, run)
		}
		run.steps = append(run.steps, s)
		s.when = nil
	}
}

func (q *sequence) add(n *node) {
	q.flush()
	q.nodes = append(q.nodes, n)
}

// mark returns a target for whatever is added next.
func (q *sequence) mark() *target {
	q.add(&node{isMark: true})
	q.marks = append(q.marks, &target{q.nodes[len(q.nodes)-1]})
	return q.marks[len(q.marks)-1]
}

// group adds a group, whose members fill adds.
func (q *sequence) group(n *node, fill func(*sequence)) {
	inner := &sequence{converter: q.converter, outermost: q.outermost}
	if inner.outermost == nil {
		inner.outermost = n
	}
	q.add(n)
	fill(inner)
	if len(inner.exits) > 0 {
		n.members = append(inner.finish([]way{{}}), inner.exits...)
	} else {
		n.members = inner.finish(nil)
	}
}

// towards returns the target by which this list leads to an activity of the source.
func (q *sequence) towards(activity source.Text) *target {
	to := q.entry(activity)
	if q.outermost == nil {
		return to
	}
	code := "go-to-" + idOf(activity.Text)
	if !slices.ContainsFunc(q.outermost.catches, func(w way) bool { return w.code == code }) {
		q.outermost.catches = append(q.outermost.catches, way{code: code, to: to})
	}
	q.exits = append(q.exits, &node{id: code, fail: code})
	return &target{q.exits[len(q.exits)-1]}
}

// finish ends the list with the ways that lead on from it, if any, and returns its activities.
func (q *sequence) finish(ways []way) []*node {
	q.flush()
	switch last := q.nodes[len(q.nodes)-1]; {
	case ways == nil:
	case last.question != nil && !slices.ContainsFunc(last.question.options, func(o option) bool { return o.to == nil }) && len(last.question.options) > 0:
		if q.outermost == nil && len(q.activity.Transitions) > 0 {
			q.Lose(q.activity.Transitions[0].Place, "Every option of the last checkpoint has a transitionTo, so the transitions are never taken, and were left out.")
		}
	case last.isMark:
		q.add(&node{id: "next", ways: ways})
	default:
		last.ways = ways
	}
	for _, mark := range q.marks {
		rest := q.nodes[slices.Index(q.nodes, mark.node):]
		mark.node = nil
		if slices.ContainsFunc(rest, isActivity) {
			mark.node = rest[slices.IndexFunc(rest, isActivity)]
		}
	}
	return slices.DeleteFunc(q.nodes, func(n *node) bool { return n.isMark })
}

func isActivity(n *node) bool { return !n.isMark }
