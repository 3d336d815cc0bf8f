package values

import (
	"errors"
	"fmt"
	"time"
)

// The limits of one evaluation. They count work and never time, so that a replay agrees.
const (
	MaxSteps = 5_000_000
	MaxCalls = 1000      // function calls in progress at once
	MaxDepth = 100       // lists and contexts inside each other
	MaxSize  = 1_000_000 // as Size counts
	// MaxText is the length in bytes of the longest string that fits MaxSize.
	MaxText = MaxSize * bytesPerUnit
)

// ErrLimit is wrapped by every error that reports a limit.
var ErrLimit = errors.New("limit exceeded")

// Run is the state of one evaluation: its clock and the work it has done.
type Run struct {
	opaque
	Now time.Time
	// Host holds the state of the code that started the run, such as the DMN evaluator.
	Host any
	// Tally, if not nil, is increased by the steps of the run when the run ends.
	Tally *int
	steps int
	calls int
}

// abort is the panic value that carries a limit's error from Abort to Recover.
type abort struct{ err error }

// Abort ends the evaluation with an error that wraps ErrLimit.
func (r *Run) Abort(format string, args ...any) {
	r.End()
	panic(abort{fmt.Errorf("%w: %s", ErrLimit, fmt.Sprintf(format, args...))})
}

// End adds the run's steps to its tally.
func (r *Run) End() {
	if r.Tally != nil {
		*r.Tally += r.steps
	}
}

// Recover must be deferred around every evaluation. It recovers from an Abort and stores its error
// in *err.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case abort:
		*err = cause.err
	default:
		panic(cause)
	}
}

// Spend counts n steps, and aborts the run if that exceeds MaxSteps.
func (r *Run) Spend(n int) {
	if n > MaxSteps-r.steps {
		r.outOfSteps()
	}
	r.steps += n
}

func (r *Run) outOfSteps() {
	r.Abort("the evaluation takes more than %d steps; loop over fewer items or split the work", MaxSteps)
}

// EnterCall counts one more call in progress, and aborts the run if that exceeds MaxCalls.
func (r *Run) EnterCall() {
	r.calls++
	if r.calls > MaxCalls {
		r.Abort("calls nest more than %d deep; check that the recursion ends", MaxCalls)
	}
}

// LeaveCall ends the call that EnterCall began.
func (r *Run) LeaveCall() { r.calls-- }

// CheckLimits aborts the run if v is too large or nests too deeply, and otherwise returns v.
func (r *Run) CheckLimits(v Value) Value {
	s := metricsOf(v)
	if s.depth > MaxDepth {
		r.Abort("lists and contexts nest more than %d deep; flatten the value", MaxDepth)
	}
	r.CheckSize(s.size)
	return v
}

// IsWithinLimits reports whether CheckLimits would accept v.
func IsWithinLimits(v Value) bool {
	s := metricsOf(v)
	return s.depth <= MaxDepth && s.size <= MaxSize
}

// CheckSize aborts the run if the size of a value that is being built exceeds MaxSize.
func (r *Run) CheckSize(size int) {
	if size > MaxSize {
		r.tooLarge()
	}
}

// nullCost is the number of steps that formatting the reason of a null counts as.
const nullCost = 10

// SpendIfNull counts nullCost steps if the result of an operation is null. It returns the result.
func (r *Run) SpendIfNull(result Value) Value {
	if IsNull(result) {
		r.Spend(nullCost)
	}
	return result
}

// CheckTextLength aborts the run if a string that is about to be built would exceed MaxText.
func (r *Run) CheckTextLength(bytes int) {
	if bytes > MaxText {
		r.tooLarge()
	}
}

func (r *Run) tooLarge() {
	r.Abort("a value holds more than %d items or %d bytes of text; build a smaller one", MaxSize, MaxText)
}

// Detach returns v as it may be kept after its evaluation. Each function loses its body and each
// null its reason, as they would in the record, so that a session behaves the same before and after
// it is reloaded.
func Detach(v Value) Value {
	if !metricsOf(v).transient {
		return v
	}
	switch x := v.cel.(type) {
	case *nullWithReason:
		return Value{}
	case *Function:
		return functionWithoutBody(x.paramNames())
	case *Range:
		r := *x
		r.metrics = metrics{}
		r.Start = Detach(x.Start)
		r.End = Detach(x.End)
		return newRange(r)
	case *list:
		items := make([]Value, len(x.items))
		for i, item := range x.items {
			items[i] = Detach(item)
		}
		return List(items)
	}
	b := NewContextBuilder(len(v.Entries()))
	for _, e := range v.Entries() {
		b.Put(e.Name, Detach(e.Value))
	}
	return b.Context()
}
