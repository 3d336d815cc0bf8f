package bpmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/keymap"
	"github.com/lockstep/lockstep/workflows/subworkflow"
)

// rootKey is the key of the process's own token.
const rootKey engine.Key = 1

// state is a case. Its maps are persistent, so a copy of the struct is a copy of the case.
type state struct {
	process   *Process
	status    engine.Status
	lastKey   engine.Key
	tokens    keymap.Map[engine.Key, *token]
	waits     engine.Waits
	builtins  *variables       // the variables that the engine provides, such as [engine.NotesFolder]
	listeners queues[struct{}] // the keys of waits, by topic
	buffered  queues[envelope] // messages that came before their wait, by topic
}

// token marks one execution of an element. A run modifies only its private copy: see [run.mutableToken].
type token struct {
	key    engine.Key
	parent engine.Key
	node   *node
	via    *flow // the flow that it arrived on
	phase  phase
	queued bool // it is on the run's agenda
	waits  []tokenWait
	callee *subworkflow.Run // the case that it has called

	// startEvent is the event that triggered a scope, and payload holds the variables that came with
	// it. At a gateway, payload is the answer to the preceding checkpoint.
	startEvent *node
	payload    feel.Value

	variables *variables
	// overlay shadows the variables of enclosing scopes for reads inside this token. Writes still
	// reach those scopes. A compensation handler reads the old values through it, and a parallel
	// instance its own outputs.
	overlay *variables

	children      keymap.Map[engine.Key, struct{}] // of a scope
	parked        queues[struct{}]                 // of a scope: the children that wait at joins, by flow
	closed        bool                             // of a scope: nothing more may start in it
	compensations *compensation                    // what can be compensated or, at a throw event, what is still to be
	loop          *loopProgress
	iteration     int // which instance of its loop it is, from 1
}

// tokenWait is a wait that a token holds. If it has a trigger, it is a subscription to an event.
type tokenWait struct {
	key     engine.Key
	trigger *trigger
	repeat  string // what is left of a timer's cycle
	wasTrue bool   // the condition was true when last evaluated
}

// phase says how far a token has got at its element, and so what a retry repeats.
type phase string

const (
	entering   phase = "entering"   // input mappings and boundary events come next
	starting   phase = "starting"   // the element's behaviour comes next
	inside     phase = "inside"     // the behaviour waits, or its children run
	continuing phase = "continuing" // a child has completed
	joining    phase = "joining"    // it is parked at a join
	leaving    phase = "leaving"    // output mappings come next
	routing    phase = "routing"    // the outgoing flows come next
)

func newState(p *Process) state {
	return state{process: p, status: engine.Running, builtins: newVariables()}
}

// activeChildren returns the number of a scope's children that are not parked at a join.
func (t *token) activeChildren() int { return t.children.Len() - t.parked.size() }

func (s *state) Status() engine.Status { return s.status }

func (s *state) Waits() engine.Waits { return s.waits }

func (s *state) Variables() feel.Value {
	root, _ := s.tokens.Get(rootKey)
	return attrsOf(root.variables).Value()
}
