package importer

import (
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/importer/yamlout"
)

// node is an activity of the result. At most one of steps, question, sets, call, fail and members says what it is.
type node struct {
	id, name string // the id is provisional until assignIDs
	comment  string
	when     *source.Condition
	routes   []route
	catches  []route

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

	// A marker is not an activity. A route to it leads to the activity that follows.
	isMarker bool
}

// route leads to a node of the same list or, if to is nil, to the list's end.
type route struct {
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

// line is a line of a step's text. If after is set, it comes after the step's work, and may name
// variables that the work sets.
type line struct {
	text  string
	after bool
}

// output is a variable that a step sets.
type output struct {
	*variable
	optional bool
}

// question is a converted checkpoint.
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

// anyStepSets reports whether one of the steps has v as an output.
func anyStepSets(steps []*step, v *variable) bool {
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

// sequence builds one list of activities: the nodes of a source activity, or the members of a
// group.
type sequence struct {
	*converter
	nodes   []*node
	pending []*step // the steps of the agent's next activity
	// A route cannot leave a group. It leads to one of the group's exits instead, which throws an
	// error that the outermost group catches.
	outermost *node
	exits     []*node
	markers   []*target
}

// addStep adds a step to the agent's next activity. The engine evaluates an activity's conditions
// when it opens, so a step whose condition reads what a pending step sets starts a new activity.
func (q *sequence) addStep(s *step) {
	if slices.ContainsFunc(s.when.Reads(), func(name string) bool { return anyStepSets(q.pending, q.variable(name)) }) {
		q.flush()
	}
	for i, l := range s.lines {
		s.lines[i].text = q.template(l.text, func(v *variable) bool {
			return (v.declared || v.automatic || v.setByEngine) && !anyStepSets(q.pending, v) && !(l.after && anyStepSets([]*step{s}, v))
		})
	}
	q.pending = append(q.pending, s)
}

// flush turns the pending steps into an activity. If every step has a condition, each run of steps
// with the same condition becomes its own activity under that condition, so that none opens with
// nothing to do.
func (q *sequence) flush() {
	steps := q.pending
	q.pending = nil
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

// add appends a node after the pending steps.
func (q *sequence) add(n *node) {
	q.flush()
	q.nodes = append(q.nodes, n)
}

// addMarker returns a target for whatever is added next.
func (q *sequence) addMarker() *target {
	q.add(&node{isMarker: true})
	q.markers = append(q.markers, &target{q.nodes[len(q.nodes)-1]})
	return q.markers[len(q.markers)-1]
}

// addGroup adds a group, and calls fill to add its members.
func (q *sequence) addGroup(n *node, fill func(*sequence)) {
	inner := &sequence{converter: q.converter, outermost: q.outermost}
	if inner.outermost == nil {
		inner.outermost = n
	}
	q.add(n)
	fill(inner)
	if len(inner.exits) > 0 {
		n.members = append(inner.finish([]route{{}}), inner.exits...)
	} else {
		n.members = inner.finish(nil)
	}
}

// targetFor returns the target through which this list reaches an activity of the source. Inside a
// group, that is a new exit.
func (q *sequence) targetFor(activity source.Text) *target {
	to := q.entry(activity)
	if q.outermost == nil {
		return to
	}
	code := "go-to-" + toID(activity.Text)
	if !slices.ContainsFunc(q.outermost.catches, func(w route) bool { return w.code == code }) {
		q.outermost.catches = append(q.outermost.catches, route{code: code, to: to})
	}
	q.exits = append(q.exits, &node{id: code, fail: code})
	return &target{q.exits[len(q.exits)-1]}
}

// finish attaches the outgoing routes, if any, to the list's last node. It resolves the markers,
// and returns the activities.
func (q *sequence) finish(routes []route) []*node {
	q.flush()
	switch last := q.nodes[len(q.nodes)-1]; {
	case routes == nil:
	case last.question != nil && !slices.ContainsFunc(last.question.options, func(o option) bool { return o.to == nil }) && len(last.question.options) > 0:
		if q.outermost == nil && len(q.activity.Transitions) > 0 {
			q.AddLoss(q.activity.Transitions[0].Place, "Every option of the last checkpoint has a transitionTo, so the transitions are never taken, and were left out.")
		}
	case last.isMarker:
		q.add(&node{id: "next", routes: routes})
	default:
		last.routes = routes
	}
	for _, mark := range q.markers {
		rest := q.nodes[slices.Index(q.nodes, mark.node):]
		mark.node = nil
		if slices.ContainsFunc(rest, isActivity) {
			mark.node = rest[slices.IndexFunc(rest, isActivity)]
		}
	}
	return slices.DeleteFunc(q.nodes, func(n *node) bool { return n.isMarker })
}

func isActivity(n *node) bool { return !n.isMarker }
