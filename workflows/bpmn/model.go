package bpmn

import (
	"cmp"
	"iter"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/subworkflow"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Namespace is the XML namespace of BPMN 2.0 models.
const Namespace = "http://www.omg.org/spec/BPMN/20100524/MODEL"

// Process is one compiled process. It is an [engine.Machine].
type Process struct {
	Definition   *engine.Definition
	Problems     []engine.Problem
	file         string
	usesLockstep bool // its file uses Lockstep's extensions
	root         *node
	nodes        map[string]*node
	flows        map[string]*flow
	declared     engine.Definition // its declarations, without those of other processes
	usage        extension.Usage
	callees      []*Process              // the processes that it calls
	cases        []*subworkflow.Workflow // the CMMN cases that it calls
	partners     []*Process              // the pools that its messages start
	reachable    []*Process              // itself, then every process that it calls or starts, directly or not
	pools        []*Process              // every process in its file
	// messageSources maps the id of a message flow's target to the ids of its sources.
	messageSources map[string][]string
}

// node is a flow node, or the process itself.
type node struct {
	id          string
	source      *xmldoc.Element
	process     *Process
	behaviour   behaviour
	parent      *node
	lane        string
	incoming    []*flow
	outgoing    []*flow
	defaultFlow *flow
	choice      *choice
	messages    []outgoingMessage // the messages that it sends when it completes

	locals            []string // the variables that are local to each execution
	inputs            []mapping
	outputs           []mapping
	keepsResultsLocal bool // its results stay local, for its output mappings to pick from

	activity            *engine.Activity // of a task
	boundaries          []*node          // of an activity
	compensationHandler *node            // of an activity
	loopBody            *node            // of a loop: the activity that it repeats, under the same id

	children              []*node // of a scope
	starts                []*node // of a scope: where its tokens begin
	eventSubprocessStarts []*node // of a scope: the start events of its event subprocesses
	joins                 []*node // of a scope: its inclusive joins

	triggers         []*trigger // of an event or a receive task
	interrupting     bool
	needsAllTriggers bool // each of the triggers must occur
}

// is reports whether the node's XML element has that name, such as "userTask".
func (n *node) is(name string) bool { return n.source.Name == name }

// label returns the node's name or, if it has none, its id.
func (n *node) label() string { return cmp.Or(extension.OneLine(n.source.Attr("name")), n.id) }

// isLoopBody reports whether the node is the activity that a loop repeats.
func (n *node) isLoopBody() bool { return n.parent != nil && n.parent.loopBody == n }

// body returns the node itself or, for a loop, the activity that it repeats.
func (n *node) body() *node { return cmp.Or(n.loopBody, n) }

func (n *node) isEventSubprocess() bool { return isTrue(n.source.Attr("triggeredByEvent")) }

// descendants yields the node and every node inside it, in the model's order. A loop comes before
// the activity that it repeats.
func (n *node) descendants() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(yield) }
}

// walk implements descendants. It returns false if yield stopped it.
func (n *node) walk(yield func(*node) bool) bool {
	if !yield(n) {
		return false
	}
	if n.loopBody != nil && !n.loopBody.walk(yield) {
		return false
	}
	for _, child := range n.children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// trigger returns the node's first trigger of that kind, or nil.
func (n *node) trigger(kind triggerKind) *trigger {
	for _, t := range n.triggers {
		if t.kind == kind {
			return t
		}
	}
	return nil
}

// flow is a sequence flow or, with no id, the jump between two link events.
type flow struct {
	id                string
	source            *node
	target            *node
	guard             *engine.Guard
	label             string
	hasProseCondition bool // its condition is not FEEL
	inChoice          bool // someone chooses whether it is taken
}

type triggerKind string

// The kinds of trigger. Each but the last is the start of its XML element's name.
const (
	onMessage    triggerKind = "message"
	onSignal     triggerKind = "signal"
	onTimer      triggerKind = "timer"
	onCondition  triggerKind = "conditional"
	onError      triggerKind = "error"
	onEscalation triggerKind = "escalation"
	onCancel     triggerKind = "cancel"
	onCompensate triggerKind = "compensate"
	onLink       triggerKind = "link"
	onTerminate  triggerKind = "terminate"
	onReport     triggerKind = "report" // the drawing only describes it, so someone must say that it happened
)

// trigger is an event definition.
type trigger struct {
	kind  triggerKind
	event *node
	// name is the name of a message, a signal or a link, the code of an error or an escalation (a
	// catching event with none catches all), or the id of the activity to compensate.
	name      string
	timer     *feel.Expression // evaluates to a date, a duration or a cycle
	condition *engine.Guard    // of a conditional event; of a message, its correlation key
	noWait    bool             // of a thrown compensation: the flow continues without waiting for it
}

// mapping sets a variable, or a path inside one, to the value of an expression.
type mapping struct {
	target []string
	source *feel.Expression
}

// behaviour is what one type of element does with a token.
type behaviour interface {
	// enter runs when a token arrives. It ends by leaving the element, by waiting, or with an incident.
	enter(r *run, t *token)
}

// resumer is a behaviour whose tokens wait for external events.
type resumer interface {
	// resume applies an event that names one of the token's waits.
	resume(r *run, t *token, wait *engine.Wait) error
}

// container is a behaviour that does not simply complete when its last child has gone.
type container interface {
	// proceed runs each time that a child has completed.
	proceed(r *run, t *token)
}

// collector is a behaviour that takes a result from each child before the child is removed.
type collector interface {
	// collect runs when a child of t has completed. An incident stops the child.
	collect(r *run, t, child *token) *incident
}

// router is a behaviour with a special rule for selecting outgoing flows.
type router interface {
	route(r *run, t *token) ([]*flow, *incident)
}
