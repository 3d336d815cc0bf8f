package cmmn

import (
	"cmp"
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/subworkflow"
)

// rootKey is the key of the case plan model's instance.
const rootKey engine.Key = 1

// tick is a logical time. It orders the transitions of a case.
type tick int64

// state is a case. Its tables are persistent, so a copy of the struct is a copy of the case.
type state struct {
	model      *Case
	status     engine.Status
	lastKey    engine.Key
	clock      tick
	instances  table[intKey, *instance] // those that have not ended, and the root
	waits      engine.Waits
	variables  table[nameKey, feel.Value]
	builtins   table[nameKey, feel.Value] // the variables that the engine provides, such as [engine.NotesFolder]
	watches    table[watch, struct{}]
	unfinished []unfinishedItem // of a case that has ended and is not closed
}

// instance is one execution of a plan item. A run modifies only its private copy: see
// [run.instance].
type instance struct {
	instanceData
	node    *node
	callee  *subworkflow.Run       // the workflow that it has called
	watches table[watch, struct{}] // the entries of state.watches that belong to it
	marks   table[intKey, mark]    // by on-part

	// Of a stage:
	children table[child, struct{}]
	slots    table[intKey, itemSlot] // by node
	fired    table[intKey, tick]     // when each entry criterion last fired
	tally    tally
}

// instanceData is the part of an instance that a snapshot stores unchanged.
type instanceData struct {
	Key    engine.Key `json:"key"`
	Parent engine.Key `json:"parent,omitempty"`
	Phase  phase      `json:"state"`
	// PhaseBeforeSuspend is the state to return to when a suspended instance resumes.
	PhaseBeforeSuspend phase `json:"before,omitempty"`
	SuspendedByParent  bool  `json:"byParent,omitempty"` // it was suspended because its stage was
	Number             int64 `json:"number,omitempty"`   // among its item's instances in the stage, from 1
	EntrySince         tick  `json:"born,omitempty"`     // the entry criteria inside it count only later marks
	ExitSince          tick  `json:"created,omitempty"`  // its exit criteria count only later marks
	Required           bool  `json:"required,omitempty"`
	Undecided          bool  `json:"undecided,omitempty"` // its required rule was neither true nor false
	Excused            bool  `json:"excused,omitempty"`   // its required rule was met by an earlier instance
	Entered            bool  `json:"entered,omitempty"`   // its behaviour has started
	Planned            bool  `json:"wanted,omitempty"`    // it was planned by hand, so it needs no second call to start
	Faulted            bool  `json:"faulted,omitempty"`   // it has failed, and no sentry has handled that
	Detached           bool  `json:"detached,omitempty"`  // it only holds the workflow that a non-blocking task has called
	Reopened           bool  `json:"reopened,omitempty"`  // a reactivated case with no new work yet, which must not complete by itself
	// Work is the key of the wait for its activity, checkpoint, event, timer or incident, or 0.
	Work   engine.Key `json:"work,omitempty"`
	Offers offers     `json:"offers,omitempty"`
	Due    time.Time  `json:"due,omitzero"`
	Cycle  string     `json:"cycle,omitempty"` // what is left of a timer's cycle
}

// itemSlot is what a stage remembers about one of its items, across that item's instances.
type itemSlot struct {
	Count  int64      `json:"count,omitempty"` // the instances created so far
	Latest engine.Key `json:"latest,omitempty"`
	Ended  transition `json:"ended,omitempty"` // the transition that last ended an instance
	Offer  engine.Key `json:"offer,omitempty"` // the choice that offers a discretionary item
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
	plannable int // discretionary items that are on offer
}

// tallyShare returns what the instance adds to its stage's tally. Suspended work and unhandled
// failures count as busy, so that neither can be used to skip work.
func (in *instance) tallyShare() (t tally) {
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

// add adds other to t if sign is 1, and subtracts it if sign is -1. It leaves plannable alone.
func (t *tally) add(other tally, sign int) {
	t.busy += sign * other.busy
	t.required += sign * other.required
	t.open += sign * other.open
}

func (in *instance) autoCompletes() bool { return in.node.autoComplete && !in.Reopened }

// isCompletable reports whether the stage may complete: nothing in it is busy or required.
func (t tally) isCompletable() bool { return t.busy == 0 && t.required == 0 }

func (s *state) Status() engine.Status { return s.status }

func (s *state) Waits() engine.Waits { return s.waits }

func (s *state) Variables() feel.Value { return contextOf(s.variables) }

// contextOf returns a table of variables as a context, sorted by name.
func contextOf(variables table[nameKey, feel.Value]) feel.Value {
	var attrs engine.Attrs
	for key, value := range variables.all() {
		attrs = attrs.With(string(key), value)
	}
	return attrs.Value()
}

// The keys of tables.
type (
	intKey  int64
	nameKey string
	// child orders a stage's instances as the model does, and then by age.
	child struct {
		node int
		key  engine.Key
	}
)

// childKey returns an instance's key among its stage's children. A detached call does not count as
// an instance of its task, so it is filed under the root's index.
func childKey(in *instance) child {
	if in.Detached {
		return child{0, in.Key}
	}
	return child{in.node.index, in.Key}
}

func (a intKey) compare(b intKey) int { return cmp.Compare(a, b) }

func (a nameKey) compare(b nameKey) int { return strings.Compare(string(a), string(b)) }

func (a child) compare(b child) int {
	return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.key, b.key))
}
