package cmmn

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"github.com/benbjohnson/immutable"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/guest"
)

// rootKey is the key of the case plan model's instance.
const rootKey engine.Key = 1

// tick orders the transitions of a case.
type tick int64

// state is a case. Its tables are persistent, so a copy of the struct is a copy of the case.
type state struct {
	model     *Case
	status    engine.Status
	lastKey   engine.Key
	clock     tick
	instances table[number, *instance] // those that have not ended, and the root
	waits     engine.Waits
	variables table[name, feel.Value]
	given     table[name, feel.Value] // what the engine provides: see [engine.NotesFolder]
	watches   table[watch, struct{}]
	leftovers []leftover // of a case that has ended, and is not closed
}

// instance is one life of a plan item. A run changes only its own copy: see [run.instance].
type instance struct {
	life
	node    *node
	callee  *guest.Run
	watches table[watch, struct{}] // its own part of the state's
	marks   table[number, mark]    // by on-part

	// Of a stage:
	children table[child, struct{}]
	slots    table[number, slot] // by node
	fired    table[number, tick] // by entry criterion
	tally    tally
}

// life is the part of an instance that a snapshot holds as it is.
type life struct {
	Key    engine.Key `json:"key"`
	Parent engine.Key `json:"parent,omitempty"`
	Phase  phase      `json:"state"`
	// Before is the state that it was suspended in, and ByParent says that its stage did that.
	Before   phase `json:"before,omitempty"`
	ByParent bool  `json:"byParent,omitempty"`
	Number   int64 `json:"number,omitempty"` // among its item's instances in the stage, from 1
	// Entry criteria inside it count the marks after Born, and its exit criteria those after Created.
	Born      tick `json:"born,omitempty"`
	Created   tick `json:"created,omitempty"`
	Required  bool `json:"required,omitempty"`
	Undecided bool `json:"undecided,omitempty"` // its required rule was neither true nor false
	Excused   bool `json:"excused,omitempty"`   // its required rule was met by an earlier instance
	Entered   bool `json:"entered,omitempty"`   // its behaviour has started
	Wanted    bool `json:"wanted,omitempty"`    // it was planned by hand, so it needs no second call to start
	Faulted   bool `json:"faulted,omitempty"`   // it has failed, and no sentry has taken that up
	Detached  bool `json:"detached,omitempty"`  // it only carries what a non-blocking task has called
	Reopened  bool `json:"reopened,omitempty"`  // a case that had ended, and has had no work since: it does not complete by itself
	// Work is the wait for its activity, checkpoint, event, timer or incident.
	Work   engine.Key `json:"work,omitempty"`
	Offers offers     `json:"offers,omitempty"`
	Due    time.Time  `json:"due,omitzero"`
	Cycle  string     `json:"cycle,omitempty"` // what is left of a timer's
}

// slot is what a stage remembers of one of its items.
type slot struct {
	Count  int64      `json:"count,omitempty"`
	Latest engine.Key `json:"latest,omitempty"`
	Ended  transition `json:"ended,omitempty"` // how the last instance to end did
	Offer  engine.Key `json:"offer,omitempty"` // of a discretionary item
	Unmet  int        `json:"unmet,omitempty"` // the applicability rule that does not hold, from 1
}

// mark says when an on-part last occurred, and at which instance.
type mark struct {
	At     tick       `json:"at"`
	Source engine.Key `json:"source,omitempty"`
}

// tally counts the children that keep a stage from completing.
type tally struct {
	busy      int // work that has begun and is not over
	required  int
	open      int // all that are not disabled, failed or ended
	plannable int
}

// weight is what the instance adds to its stage's tally. Suspended work counts
// as busy, and so does a failure that nothing has taken up: neither is a way round it.
func (in *instance) weight() (t tally) {
	if in.Phase == active || in.Phase == suspended || in.Faulted {
		t.busy = 1
	}
	if t.busy > 0 || in.Phase == available || in.Phase == enabled {
		t.open = 1
		if in.Required {
			t.required = 1
		}
	}
	return t
}

func (t *tally) add(other tally, sign int) {
	t.busy += sign * other.busy
	t.required += sign * other.required
	t.open += sign * other.open
}

func (in *instance) autoCompletes() bool { return in.node.autoComplete && !in.Reopened }

func (t tally) completable() bool { return t.busy == 0 && t.required == 0 }

func (s *state) Status() engine.Status { return s.status }

func (s *state) Waits() engine.Waits { return s.waits }

func (s *state) Variables() feel.Value { return contextOf(s.variables) }

func contextOf(variables table[name, feel.Value]) feel.Value {
	var attrs engine.Attrs
	for key, value := range variables.all() {
		attrs = attrs.With(string(key), value)
	}
	return attrs.Value()
}

// The keys of tables.
type (
	number int64
	name   string
	// child orders a stage's instances as the model does, and then by age.
	child struct {
		node int
		key  engine.Key
	}
)

// childKey files an instance in its stage. A detached call is no instance of its task.
func childKey(in *instance) child {
	if in.Detached {
		return child{0, in.Key}
	}
	return child{in.node.index, in.Key}
}

func (a number) compare(b number) int { return cmp.Compare(a, b) }

func (a name) compare(b name) int { return strings.Compare(string(a), string(b)) }

func (a child) compare(b child) int {
	return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.key, b.key))
}

// ordered is a key. The persistent map needs exactly -1, 0 or 1 from it.
type ordered[K any] interface{ compare(K) int }

type order[K ordered[K]] struct{}

func (order[K]) Compare(a, b K) int { return a.compare(b) }

// table is a persistent sorted map whose zero value is empty. Changing one leaves its copies as they were.
type table[K ordered[K], V any] struct{ m *immutable.SortedMap[K, V] }

func (t table[K, V]) lookup(key K) (value V, ok bool) {
	if t.m == nil {
		return value, false
	}
	return t.m.Get(key)
}

func (t table[K, V]) get(key K) V {
	value, _ := t.lookup(key)
	return value
}

func (t *table[K, V]) set(key K, value V) {
	if t.m == nil {
		t.m = immutable.NewSortedMap[K, V](order[K]{})
	}
	t.m = t.m.Set(key, value)
}

func (t *table[K, V]) remove(key K) {
	if t.m != nil {
		t.m = t.m.Delete(key)
	}
}

func (t table[K, V]) all() iter.Seq2[K, V] { return t.from(nil) }

// from yields the entries in order, from a key on.
func (t table[K, V]) from(first *K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if t.m == nil {
			return
		}
		it := t.m.Iterator()
		if first != nil {
			it.Seek(*first)
		}
		for !it.Done() {
			if key, value, _ := it.Next(); !yield(key, value) {
				return
			}
		}
	}
}
