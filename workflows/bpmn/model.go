// Package bpmn reads BPMN 2.0 into an immutable graph, and runs it as a pure reducer.
//
// A case is a tree of tokens. The process, and each open subprocess, loop and
// called workflow, is a scope: a token that holds variables and other tokens.
// An event ends one wait, and the run then works off an agenda until every token
// waits again. What a token does at an element is that element type's behaviour.
// The life cycle around it is shared (lifecycle.go), and so are flows, variables,
// mappings, subscriptions, errors, compensation and incidents.
//
// Nothing here does I/O, reads a clock, or depends on map order.
//
// This package is not part of the promised API.
package bpmn

import (
	"cmp"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/guest"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Namespace is that of BPMN 2.0 models.
const Namespace = "http://www.omg.org/spec/BPMN/20100524/MODEL"

// Process is one compiled process. It is an [engine.Machine].
type Process struct {
	Definition *engine.Definition
	Problems   []engine.Problem
	file       string
	native     bool // its file uses Lockstep's extensions
	root       *node
	nodes      map[string]*node
	flows      map[string]*flow
	own        engine.Definition // the declarations, without those of the processes that it reaches
	usage      extension.Usage
	callees    []*Process
	cases      []*guest.Workflow // those that it calls
	partners   []*Process        // the pools that its messages start
	reach      []*Process        // itself, then all that it calls or starts, however indirectly
	pools      []*Process        // all in its file
	// messageSources holds the ids that message flows come from, by the id that they lead to.
	messageSources map[string][]string
}

// node is a flow node, or the process itself.
type node struct {
	id        string
	source    *xmldoc.Element
	process   *Process
	behaviour behaviour
	parent    *node
	lane      string
	incoming  []*flow
	outgoing  []*flow
	fallback  *flow // the default flow
	choice    *choice
	letters   []letter // the messages that it sends when it completes

	locals       []string // the variables that each visit has to itself
	inputs       []mapping
	outputs      []mapping
	keepsResults bool // what it yields stays local, for its output mappings to pick from

	activity   *engine.Activity // of a task
	boundaries []*node          // of an activity
	undoneBy   *node            // of an activity: its compensation handler
	each       *node            // of a loop: the activity that it repeats, under the same id

	children []*node // of a scope
	starts   []*node // of a scope: where its tokens begin
	handlers []*node // of a scope: the start events of its event subprocesses
	joins    []*node // of a scope: its inclusive joins

	triggers     []*trigger // of an event or a receive task
	interrupting bool
	needsAll     bool // each of the triggers must occur
}

func (n *node) is(name string) bool { return n.source.Name == name }

func (n *node) label() string { return cmp.Or(extension.Title(n.source.Attr("name")), n.id) }

// repeated tells whether the node is one turn of a loop.
func (n *node) repeated() bool { return n.parent != nil && n.parent.each == n }

// body is the node itself or, for a loop, the activity that it repeats.
func (n *node) body() *node { return cmp.Or(n.each, n) }

func (n *node) isEventSubprocess() bool { return isTrue(n.source.Attr("triggeredByEvent")) }

// descendants yields the node and all in it, in the model's order. A loop comes before the activity that it repeats.
func (n *node) descendants() iter.Seq[*node] {
	return func(yield func(*node) bool) { n.walk(yield) }
}

func (n *node) walk(yield func(*node) bool) bool {
	return yield(n) && (n.each == nil || n.each.walk(yield)) &&
		!slices.ContainsFunc(n.children, func(child *node) bool { return !child.walk(yield) })
}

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
	id     string
	source *node
	target *node
	guard  *engine.Guard
	label  string
	vague  bool // it has a condition that cannot be run
	open   bool // someone chooses whether it is taken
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
	// name is that of a message, a signal or a link, the code of an error or an
	// escalation (a catcher with none catches all), or the activity to compensate.
	name      string
	timer     *feel.Expression // gives a date, a duration or a cycle
	condition *engine.Guard    // of a conditional event; of a message, its correlation key
	aside     bool             // of a compensation that is thrown: the way goes on without waiting for it
}

// mapping gives a variable, or a path in one, an expression's value.
type mapping struct {
	target []string
	source *feel.Expression
}

// behaviour is what one type of element does with a token.
type behaviour interface {
	// enter runs when a token arrives. It ends by leaving the element, by waiting, or with an incident.
	enter(r *run, t *token)
}

// resumer is a behaviour whose tokens wait for the world.
type resumer interface {
	// resume applies an event that names one of the token's waits.
	resume(r *run, t *token, wait *engine.Wait) error
}

// container is a behaviour that does not simply complete when its last child has gone.
type container interface {
	// proceed runs each time that a child has completed.
	proceed(r *run, t *token)
}

// collector is a container that takes something from each child before it goes.
type collector interface {
	collect(r *run, t, child *token) *incident
}

// router is a behaviour that picks outgoing flows in its own way.
type router interface {
	route(r *run, t *token) ([]*flow, *incident)
}
