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
	// Host is for whoever started the run, such as the DMN evaluator.
	Host any
	// Tally, if not nil, gains the steps of the run when that ends.
	Tally *int
	steps int
	calls int
}

// abort unwinds an evaluation from the point where it hit a limit to Recover.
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

// Recover must be deferred around every evaluation. It stores the error of an Abort.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case abort:
		*err = cause.err
	default:
		panic(cause)
	}
}

// Spend counts n steps.
func (r *Run) Spend(n int) {
	if n > MaxSteps-r.steps {
		r.outOfSteps()
	}
	r.steps += n
}

func (r *Run) outOfSteps() {
	r.Abort("the evaluation takes more than %d steps; loop over fewer items or split the work", MaxSteps)
}

// Enter counts a call in progress, until Leave.
func (r *Run) Enter() {
	r.calls++
	if r.calls > MaxCalls {
		r.Abort("calls nest more than %d deep; check that the recursion ends", MaxCalls)
	}
}

// Leave ends the call that Enter began.
func (r *Run) Leave() { r.calls-- }

// Admit returns a value that the evaluation has built, if it is within the limits.
func (r *Run) Admit(v Value) Value {
	s := shapeOf(v)
	if s.depth > MaxDepth {
		r.Abort("lists and contexts nest more than %d deep; flatten the value", MaxDepth)
	}
	r.AdmitSize(s.size)
	return v
}

// Fits reports whether Admit would accept v.
func Fits(v Value) bool {
	s := shapeOf(v)
	return s.depth <= MaxDepth && s.size <= MaxSize
}

// AdmitSize checks the size of a value while it is being built.
func (r *Run) AdmitSize(size int) {
	if size > MaxSize {
		r.tooLarge()
	}
}

// nullCost pays for writing the reason of a null.
const nullCost = 10

// Charge returns the result of an operation, and counts more steps if it is null.
func (r *Run) Charge(result Value) Value {
	if IsNull(result) {
		r.Spend(nullCost)
	}
	return result
}

// AdmitText checks the length of a string before it is built.
func (r *Run) AdmitText(bytes int) {
	if bytes > MaxText {
		r.tooLarge()
	}
}

func (r *Run) tooLarge() {
	r.Abort("a value holds more than %d items or %d bytes of text; build a smaller one", MaxSize, MaxText)
}

// Release makes v fit to leave the evaluation. A function loses its body and a
// null its reason, as they would in the record, so that a session behaves the
// same before and after it is reloaded.
func Release(v Value) Value {
	if !shapeOf(v).transient {
		return v
	}
	switch x := v.cel.(type) {
	case *explained:
		return Value{}
	case *Function:
		return inertFunction(x.paramNames())
	case *Range:
		r := *x
		r.shape, r.Start, r.End = shape{}, Release(x.Start), Release(x.End)
		return newRange(r)
	case *list:
		items := make([]Value, len(x.items))
		for i, item := range x.items {
			items[i] = Release(item)
		}
		return List(items)
	}
	b := NewContextBuilder(len(v.Entries()))
	for _, e := range v.Entries() {
		b.Put(e.Name, Release(e.Value))
	}
	return b.Context()
}
