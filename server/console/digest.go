package console

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	mostDigests = 512
	rowsPerRead = 1000
	// mostAwaited is how many unread rows a session's page waits for. With more, what they add up to follows the page.
	mostAwaited = 500
	// mostFindings bounds each of the lists beside a session's timeline.
	mostFindings = 8
)

// digest is what a whole record adds up to. It is kept between requests and reads only
// the rows that are new, so that a long session's page costs what a short one's does.
type digest struct {
	head        trace.Head
	workflow    *workflows.Workflow
	describer   narrative.Describer
	replayer    trace.Replayer
	findings    findingsReplayer
	ledger      verdict.Ledger
	finalChecks []trace.Check // counted once the last activity's are
	reached     map[string]bool
	places      map[string]*place
	drawn       drawing
	drawnAt     int64 // the last derived row when it was drawn
	derived     int64
	ended       time.Time // when it last did
	latest      []toldRow // of the timeline's first page, if it has been shown

	totals
}

// totals are the part of a digest that a page shows as it is.
type totals struct {
	Calls, Warnings, Refusals, ChecksRun, ChecksFailed int
	Usage                                              usage
	// Checks holds the last result of each check, and Faults the last of each code at each place; the latest first.
	Checks []trace.Check
	Faults []fault
	// Closed says that it is a case that nobody can reactivate any more.
	Closed bool
}

// place is what happened at one element.
type place struct {
	visits, failedChecks int
	drift                map[string]int // warnings and other refusals, by code
	times                []time.Duration
}

type fault struct {
	Code, Where, Message string
	Refused              bool
	Times                int
}

type usage struct {
	Turns, Input, Output int64
	Spend                float64
}

func (u *usage) add(more usage) {
	*u = usage{u.Turns + more.Turns, u.Input + more.Input, u.Output + more.Output, u.Spend + more.Spend}
}

func (u usage) Tokens() int64 { return u.Input + u.Output }

func newDigest(workflow *workflows.Workflow) *digest {
	return &digest{
		workflow:  workflow,
		describer: narrative.Describer{Names: namesIn(workflow), Waits: map[engine.Key]narrative.Wait{}, Agents: workflow.Agents},
		replayer:  trace.Replayer{Workflow: workflow},
		reached:   map[string]bool{},
		places:    map[string]*place{},
	}
}

// namesIn maps the ids of a workflow's elements to their names.
func namesIn(workflow *workflows.Workflow) map[string]string {
	names := map[string]string{}
	for _, activity := range slices.Backward(workflow.Activities) {
		names[activity.ID] = activity.Name
	}
	for _, element := range workflow.Elements {
		names[element.ID] = cmp.Or(element.Name, names[element.ID])
	}
	return names
}

func (d *digest) nameOf(id string) string { return d.describer.Name(id) }

func (d *digest) at(id string) *place {
	if d.places[id] == nil {
		d.places[id] = &place{drift: map[string]int{}}
	}
	return d.places[id]
}

func (d *digest) follow(row trace.StoredRow) {
	d.head = row.Head()
	d.replayer.Follow(row)
	d.findings.follow(row)
	d.ledger.Follow(row)
	if row.Kind == engine.Derived {
		d.derived = row.Seq
	}
	for _, id := range row.Reached() {
		d.reached[id] = true
	}
	switch row.Type {
	case engine.CommandDispatched:
		key, wait := narrative.WaitOf(row)
		d.describer.Waits[key] = wait
		if wait.IsWork() {
			d.at(row.ElementID).visits++
		}
	case engine.CommandResult, engine.HumanGate:
		d.endVisit(row, row.Event().Key())
	case agent.Ended:
		d.endVisit(row, agent.EndOf(row.Attrs).AgentTask)
	case agent.TurnTaken:
		turn := agent.TurnOf(row.Attrs)
		d.Usage.add(usage{Turns: 1, Input: turn.Reply.InputTokens, Output: turn.Reply.OutputTokens, Spend: d.describer.Spend(turn)})
	case engine.CheckResult:
		d.addCheck(row.ElementID, trace.CheckOf(row.Attrs))
	case engine.ChangeObserved:
		d.finalChecks = append(d.finalChecks, trace.ObservationOf(row.Attrs).FinalChecks()...)
	case engine.CaseCompleted:
		d.ended = row.Time
		if engine.CompletionOf(row.Attrs).Workflow == "" {
			for _, check := range d.finalChecks {
				d.addCheck("", check)
			}
			d.finalChecks = nil
		}
	case engine.CaseClosed:
		d.Closed = true
	case trace.ToolCall:
		d.addCall(row)
	}
}

// endVisit notes how long the wait with that key took, if it was work.
func (d *digest) endVisit(row trace.StoredRow, key engine.Key) {
	if wait := d.describer.Waits[key]; wait.IsWork() {
		at := d.at(row.ElementID)
		at.times = append(at.times, row.Time.Sub(wait.Began))
	}
}

func (d *digest) addCheck(elementID string, check trace.Check) {
	if check.Ended != trace.Unconfigured {
		d.ChecksRun++
		if !check.Holds() {
			d.ChecksFailed++
			d.at(elementID).failedChecks++
		}
	}
	d.Checks = toFront(d.Checks, check, func(other trace.Check) bool { return other.Name == check.Name })
}

func (d *digest) addCall(row trace.StoredRow) {
	call := trace.CallPayloadOf(row)
	d.Calls++
	for _, check := range call.Checks {
		d.addCheck(row.ElementID, check)
	}
	if call.Error != "" {
		d.Refusals++
		d.fault(row.ElementID, fault{Code: call.Error, Message: call.Message, Refused: true})
		return
	}
	for _, warning := range call.Warnings {
		d.Warnings++
		d.fault(row.ElementID, fault{Code: warning.Code, Message: warning.Message})
	}
}

func (d *digest) fault(elementID string, f fault) {
	drift := d.at(elementID).drift
	drift[f.Code]++
	f.Where = d.nameOf(elementID)
	f.Times = drift[f.Code]
	d.Faults = toFront(d.Faults, f, func(other fault) bool { return other.Code == f.Code && other.Where == f.Where })
}

// toFront makes a new list, since a page that is being drawn may hold the old one.
func toFront[T any](list []T, item T, same func(T) bool) []T {
	list = append([]T{item}, slices.DeleteFunc(slices.Clone(list), same)...)
	return list[:min(len(list), mostFindings)]
}

// digests keeps those of the sessions that were looked at lately.
type digests struct {
	mu      sync.Mutex
	byIndex map[string]*keptDigest
}

type keptDigest struct {
	sync.Mutex
	*digest
	// rowsRead can be asked without the lock, which a long read holds.
	rowsRead atomic.Int64
}

func (ds *digests) of(index string) *keptDigest {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if ds.byIndex[index] == nil {
		if ds.byIndex == nil || len(ds.byIndex) >= mostDigests {
			ds.byIndex = map[string]*keptDigest{}
		}
		ds.byIndex[index] = new(keptDigest)
	}
	return ds.byIndex[index]
}

// read shows a session, with its digest as of the same row. The service has verified the session, and that the caller may see it.
func (ds *digests) read(ctx context.Context, scope session.Scoped, index string, look func(query.Snapshot, *digest) error) error {
	kept := ds.of(index)
	kept.Lock()
	defer kept.Unlock()
	standing, err := scope.Snapshot(ctx, index)
	for err == nil && (kept.digest == nil || kept.head != standing.Head) {
		if kept.digest == nil || kept.head.Seq >= standing.Head.Seq {
			kept.digest = newDigest(standing.Workflow)
		}
		var history query.History
		history, err = scope.History(ctx, index, kept.head.Seq, int(min(rowsPerRead, standing.Head.Seq-kept.head.Seq)))
		if err == nil && !kept.extend(history.Rows, standing.Head) { // a repair has cut the record
			kept.digest = nil
			standing, err = scope.Snapshot(ctx, index)
		}
		err = cmp.Or(err, ctx.Err())
	}
	if err != nil {
		return err
	}
	kept.rowsRead.Store(kept.head.Seq)
	return look(standing, kept.digest)
}

// farBehind tells whether a read up to this head would keep a page waiting.
func (ds *digests) farBehind(index string, head trace.Head) bool {
	return head.Seq-ds.of(index).rowsRead.Load() > mostAwaited
}

// extend follows rows, and reports whether they go on from the digest's head and lead toward the given one.
func (d *digest) extend(rows []trace.StoredRow, toward trace.Head) bool {
	if len(rows) == 0 || d.head.Hash.Next(rows[0].Canonical()) != rows[0].Hash {
		return false
	}
	for _, row := range rows {
		d.follow(row)
	}
	return d.head.Seq < toward.Seq || d.head == toward
}
