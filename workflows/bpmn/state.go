package bpmn

import (
	"cmp"
	"iter"
	"strings"

	"github.com/benbjohnson/immutable"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/guest"
	"github.com/lockstep/lockstep/workflows/keymap"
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
	given     *variables       // what the engine provides: see [engine.NotesFolder]
	listeners queues[struct{}] // the keys of waits, by topic
	mail      queues[envelope] // messages that came before their wait, by topic
}

// token is one visit of an element. A run changes only its own copy: see [run.token].
type token struct {
	key    engine.Key
	parent engine.Key
	node   *node
	via    *flow // the flow that it arrived on
	phase  phase
	queued bool // it is on the run's agenda
	waits  []held
	callee *guest.Run // the case that it has called

	// cause is the start event that a scope begins at, and payload the variables
	// that came with it. At a gateway, payload is the answer to the checkpoint before.
	cause   *node
	payload feel.Value

	variables *variables
	// view hides the variables of enclosing scopes from what runs in this one, while writes still reach them.
	view *variables

	children keymap.Map[engine.Key, struct{}] // of a scope
	parked   queues[struct{}]                 // of a scope: the children that wait at joins, by flow
	closed   bool                             // of a scope: nothing more may start in it
	undo     *undo                            // what can be compensated, or is yet to be
	loop     *progress
	turn     int // which instance of its loop it is, from 1
}

// held is a wait of a token. With a trigger, it is a subscription.
type held struct {
	key     engine.Key
	trigger *trigger
	repeat  string // what is left of a timer's cycle
	holding bool   // the condition was true when last evaluated
}

// phase says how far a token has got at its element, and so what a retry repeats.
type phase string

const (
	entering   phase = "entering" // input mappings and boundary events come next
	starting   phase = "starting" // the element's behaviour comes next
	inside     phase = "inside"
	continuing phase = "continuing" // a child has completed
	joining    phase = "joining"
	leaving    phase = "leaving" // output mappings come next
	routing    phase = "routing" // the outgoing flows come next
)

// queues is a persistent set of named queues, each oldest first. The zero value is empty.
type queues[V any] struct {
	places *immutable.SortedMap[place, V]
}

type place struct {
	queue string
	key   engine.Key
}

type placeOrder struct{}

func (placeOrder) Compare(a, b place) int {
	return cmp.Or(strings.Compare(a.queue, b.queue), cmp.Compare(a.key, b.key))
}

func (q *queues[V]) add(queue string, key engine.Key, value V) {
	if q.places == nil {
		q.places = immutable.NewSortedMap[place, V](placeOrder{})
	}
	q.places = q.places.Set(place{queue, key}, value)
}

func (q *queues[V]) remove(queue string, key engine.Key) {
	if q.places != nil {
		q.places = q.places.Delete(place{queue, key})
	}
}

func (q *queues[V]) size() int {
	if q.places == nil {
		return 0
	}
	return q.places.Len()
}

// in yields one queue as it is now, whatever is added or removed meanwhile.
func (q *queues[V]) in(queue string) iter.Seq2[engine.Key, V] {
	places := q.places
	return func(yield func(engine.Key, V) bool) {
		if places == nil {
			return
		}
		it := places.Iterator()
		for it.Seek(place{queue: queue}); !it.Done(); {
			if at, value, _ := it.Next(); at.queue != queue || !yield(at.key, value) {
				return
			}
		}
	}
}

// oldest is the first key in a queue, or 0.
func (q *queues[V]) oldest(queue string) engine.Key {
	for key := range q.in(queue) {
		return key
	}
	return 0
}

func newState(p *Process) state {
	return state{process: p, status: engine.Running, given: newVariables()}
}

// busy counts a scope's children that do not wait at a join.
func (t *token) busy() int { return t.children.Len() - t.parked.size() }

func (s *state) Status() engine.Status { return s.status }

func (s *state) Waits() engine.Waits { return s.waits }

func (s *state) Variables() feel.Value {
	root, _ := s.tokens.Get(rootKey)
	return attrsOf(root.variables).Value()
}

// entries yields a persistent map in order. A nil map is empty.
func entries[K, V any](m *immutable.SortedMap[K, V]) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m == nil {
			return
		}
		for it := m.Iterator(); !it.Done(); {
			if key, value, _ := it.Next(); !yield(key, value) {
				return
			}
		}
	}
}
