// Package cmmn reads CMMN 1.1 into an immutable tree, and runs it as a pure reducer.
//
// A case is a tree of instances of plan items. Each moves through the standard's
// life cycle (lifecycle.go), and what it does while it is active is its element
// type's behaviour. A transition leaves a mark for the on-parts that listen to it,
// and puts on the agenda a review of whatever it could affect. A review looks only
// at the state, so it is harmless to repeat one, or to drop it and make it later.
//
// An event costs as much as the items that it affects: on-parts are indexed by
// their source, an unmet condition watches its variables, and a stage keeps a
// tally of its children.
//
// Nothing here does I/O, reads a clock, or depends on map order.
//
// This package is not part of the promised API.
package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Case is one compiled case. It is an [engine.Machine].
type Case struct {
	Definition *engine.Definition
	Problems   []engine.Problem
	file       string
	usage      extension.Usage
	nodes      []*node // by index; the first is the case plan model
	criteria   []*criterion
	named      map[string][]*node
	items      map[string]*fileItem // by variable
	reported   []*fileItem          // those that only the world outside can change
	counts     bool                 // some item has a repetition counter

	calleeReadsChange bool // a workflow that it calls reads the measured change
}

// node is a plan item or a discretionary item in its place. A stage that is used twice has two sets of nodes.
type node struct {
	index      int
	id         string
	name       string
	lane       string
	source     *xmldoc.Element
	definition *xmldoc.Element
	behaviour  behaviour
	lifecycle  lifecycle
	parent     *node
	depth      int
	activity   *engine.Activity // of the agent's task, or a human task

	entry, exit []*criterion
	required    *condition
	repetition  *condition
	manual      *condition
	counter     string // the variable that numbers its repetitions
	binding     bool   // it is or holds a checkpoint, a call or a required item, so the agent cannot end it early
	listeners   map[transition][]*onPart
	grants      []transition // what may be done to it by hand, beside starting and completing it

	children     []*node      // of a stage: those that it creates when it starts
	table        []*node      // of a stage or a human task: the discretionary items that it offers
	openers      []*criterion // of a stage: the entry criteria inside it that listen outside it, and so can start it
	finishers    []*node      // of a stage: the listeners that wait only while it could complete
	autoComplete bool

	planning  *planning // of a discretionary item
	plannedBy *node     // the discretionary item that creates it: itself, or its plan fragment
}

// planning says when a discretionary item is offered, and what planning it creates.
type planning struct {
	rules    []*condition
	planners []*node // the human tasks whose table holds it; none for the stage's own
	members  []*node // the item itself, or a plan fragment's plan items
}

func (n *node) isStage() bool { _, is := n.behaviour.(stage); return is }

func (n *node) isCheckpoint() bool { return n.activity != nil && n.activity.Checkpoint != nil }

func (n *node) allows(t transition) bool { return slices.Contains(n.grants, t) }

// within tells whether the node is the other, or lies inside it.
func (n *node) within(outer *node) bool { return n.depth >= outer.depth && n.at(outer.depth) == outer }

// at returns the node, or the stage around it, that lies at a depth.
func (n *node) at(depth int) *node {
	for n.depth > depth {
		n = n.parent
	}
	return n
}

// criterion is a sentry, as the entry or exit criterion of one node.
type criterion struct {
	index  int
	id     string // the criterion's own, which may be empty
	sentry *xmldoc.Element
	target *node
	exits  bool
	parts  []*onPart
	ifPart *condition
	fresh  bool // its on-parts count only within the event that caused them
}

// anchor is the node whose instances each have their own memory of the criterion.
func (c *criterion) anchor() *node {
	if c.exits {
		return c.target
	}
	return c.target.parent
}

// onPart listens for one transition of a plan item or of a case file item.
type onPart struct {
	index     int
	criterion *criterion
	source    *node
	item      *fileItem
	event     transition
	via       string // the id of the exit criterion that the source must leave by
	// scope is the innermost node around both ends. Its instance keeps the mark,
	// so that two runs of a stage do not hear each other.
	scope *node
}

// condition is a rule or an if-part. Without an expression it holds.
type condition struct {
	engine.Guard
	context string   // a variable whose entries are in scope
	reads   []string // the variables that can change its value
}

// fileItem is a case file item: the variable of its name.
type fileItem struct {
	id        string
	name      string
	label     string // what reporting it means, if its name does not say
	declared  bool   // the case file has it, and not only a tool's extension
	parent    *fileItem
	children  []*fileItem
	referrers []*fileItem
	listeners map[transition][]*onPart
}

// behaviour is what one type of element does.
type behaviour interface {
	// start runs when a task or a stage becomes active, and when a milestone or a listener is entered.
	start(r *run, in *instance)
}

// resumer is a behaviour whose instances wait for the world.
type resumer interface {
	// resume applies an event that names one of the instance's waits.
	resume(r *run, in *instance, wait *engine.Wait) error
}
