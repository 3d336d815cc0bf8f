package cmmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Case is one compiled case. It is an [engine.Machine].
type Case struct {
	Definition    *engine.Definition
	Problems      []engine.Problem
	file          string
	usage         extension.Usage
	nodes         []*node // by index; the first is the case plan model
	criteria      []*criterion
	nodesByID     map[string][]*node   // an id has several nodes if its stage is used more than once
	fileItems     map[string]*fileItem // by variable name
	externalItems []*fileItem          // the case file items that only an external event can change
	hasCounters   bool                 // some item has a repetition counter

	calleeReadsChange bool // a workflow that it calls reads the measured change
}

// node is a plan item or a discretionary item in its place. A stage that is used twice has two sets of nodes.
type node struct {
	index      int
	id         string
	name       string
	lane       string
	source     *xmldoc.Element // the plan item's element
	definition *xmldoc.Element // the element of its task, stage, milestone or listener
	behaviour  behaviour
	lifecycle  lifecycle
	parent     *node
	depth      int
	activity   *engine.Activity // of the agent's task, or a human task

	entry, exit []*criterion
	required    *condition               // the required rule; this and the next two may be nil
	repetition  *condition               // the repetition rule
	manual      *condition               // the manual activation rule
	counter     string                   // the variable that numbers its repetitions
	mustFinish  bool                     // it is or contains a checkpoint, a call or a required item, so the agent cannot end it early
	listeners   map[transition][]*onPart // the on-parts that listen to it
	grants      []transition             // the operations that the agent may perform, besides starting and completing it

	children            []*node      // of a stage: those that it creates when it starts
	planningTable       []*node      // of a stage or a human task: the discretionary items that it offers
	startCriteria       []*criterion // of a stage: the entry criteria inside it that listen outside it, and so can start it
	completionListeners []*node      // of a stage: the listeners that listen only while it could complete
	autoComplete        bool

	planning  *planning // of a discretionary item
	plannedBy *node     // the discretionary item that creates it: itself, or its plan fragment
}

// planning says when a discretionary item is offered, and what planning it creates.
type planning struct {
	rules    []*condition
	planners []*node // the human tasks whose tables hold it; empty if the stage's table does
	members  []*node // the item itself, or a plan fragment's plan items
}

func (n *node) isStage() bool {
	_, ok := n.behaviour.(stage)
	return ok
}

func (n *node) isCheckpoint() bool { return n.activity != nil && n.activity.Checkpoint != nil }

func (n *node) allows(t transition) bool { return slices.Contains(n.grants, t) }

// isWithin reports whether n is outer or is inside it.
func (n *node) isWithin(outer *node) bool {
	return n.depth >= outer.depth && n.ancestorAt(outer.depth) == outer
}

// ancestorAt returns the enclosing stage at the given depth, or n itself if it is no deeper than
// that.
func (n *node) ancestorAt(depth int) *node {
	for n.depth > depth {
		n = n.parent
	}
	return n
}

// criterion is a sentry, as the entry or exit criterion of one node.
type criterion struct {
	index         int
	id            string // the id of the criterion, not of its sentry; may be empty
	sentry        *xmldoc.Element
	target        *node
	isExit        bool
	parts         []*onPart
	ifPart        *condition
	sameEventOnly bool // its on-parts count only during the event that caused them
}

// owner returns the node whose instances evaluate the criterion, each separately: the item itself
// for an exit criterion, and its stage for an entry criterion.
func (c *criterion) owner() *node {
	if c.isExit {
		return c.target
	}
	return c.target.parent
}

// onPart listens for one transition of a plan item or of a case file item.
type onPart struct {
	index           int
	criterion       *criterion
	source          *node
	item            *fileItem
	event           transition
	exitCriterionID string // if set, the exit criterion by which the source must end
	// scope is the innermost node that contains both the source and the criterion. Its instance
	// stores the mark, so that two instances of a stage do not trigger each other's sentries.
	scope *node
}

// condition is a rule or an if-part. It is true if it has no expression.
type condition struct {
	engine.Guard
	context string   // a variable whose entries are in scope
	reads   []string // the variables that can change its value
}

// fileItem is a case file item. Its value is the variable of the same name.
type fileItem struct {
	id        string
	name      string
	label     string // describes the event that sets it, if its name does not
	declared  bool   // false if only a vendor extension mentions it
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

// resumer is a behaviour whose instances wait for external events.
type resumer interface {
	// resume applies an event that names one of the instance's waits.
	resume(r *run, in *instance, wait *engine.Wait) error
}
