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
	maxDigests  = 512
	rowsPerRead = 1000
	// maxUnreadRows is how many unread rows a session's page waits for. With more, the page is sent first and its totals follow.
	maxUnreadRows = 500
	// maxListEntries limits each of the lists beside a session's timeline.
	maxListEntries = 8
)

// digest summarizes a record. It is cached between requests and reads only the new rows, so that a long session's page costs
// no more than a short one's.
type digest struct {
	head        trace.Head
	workflow    *workflows.Workflow
	describer   narrative.Describer
	replayer    trace.Replayer
	findings    findingsReplayer
	ledger      verdict.Ledger
	finalChecks []trace.Check // counted once the last activity's are
	reached     map[string]bool
	elements    map[string]*elementTotals
	drawn       drawing
	drawnAt     int64 // the last derived row when it was drawn
	derived     int64
	ended       time.Time     // when the session last ended
	latest      []renderedRow // of the timeline's first page, if it has been shown

	totals
}

// totals are the part of a digest that a page shows as it is.
type totals struct {
	Calls, Warnings, Refusals, ChecksRun, ChecksFailed int
	Usage                                              usage
	// Checks holds the last result of each check, and Problems the last of each code at each element, the latest first.
	Checks   []trace.Check
	Problems []problem
	// Closed is true for a case that nobody can reactivate any more.
	Closed bool
}

// elementTotals is what happened at one element in one session.
type elementTotals struct {
	visits, failedChecks int
	drift                map[string]int // warnings and other refusals, by code
	times                []time.Duration
}

// problem is a warning or a refusal, with how often it occurred at one element.
type problem struct {
	Code, Where, Message string
	Refused              bool
	Times                int
}

type usage struct {
	Turns, Input, Output int64
	Spend                float64
}

func (u *usage) add(more usage) {
	u.Turns += more.Turns
	u.Input += more.Input
	u.Output += more.Output
	u.Spend += more.Spend
}

func (u usage) Tokens() int64 { return u.Input + u.Output }

func newDigest(workflow *workflows.Workflow) *digest {
	return &digest{
		workflow:  workflow,
		describer: narrative.Describer{Names: namesIn(workflow), Waits: map[engine.Key]narrative.Wait{}, Agents: workflow.Agents},
		replayer:  trace.Replayer{Workflow: workflow},
		reached:   map[string]bool{},
		elements:  map[string]*elementTotals{},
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

func (d *digest) at(id string) *elementTotals {
	if d.elements[id] == nil {
		d.elements[id] = &elementTotals{drift: map[string]int{}}
	}
	return d.elements[id]
}

func (d *digest) follow(row trace.StoredRow) {
	d.head = row.Head()
	d.replayer.Follow(row)
	d.findings.follow(row)
	d.ledger.Follow(row)
	if row.Kind == engine.Derived {
		d.derived = row.Seq
	}
	for _, id := range row.ReachedIDs() {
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
		d.addProblem(row.ElementID, problem{Code: call.Error, Message: call.Message, Refused: true})
		return
	}
	for _, warning := range call.Warnings {
		d.Warnings++
		d.addProblem(row.ElementID, problem{Code: warning.Code, Message: warning.Message})
	}
}

func (d *digest) addProblem(elementID string, p problem) {
	drift := d.at(elementID).drift
	drift[p.Code]++
	p.Where = d.nameOf(elementID)
	p.Times = drift[p.Code]
	d.Problems = toFront(d.Problems, p, func(other problem) bool { return other.Code == p.Code && other.Where == p.Where })
}

// toFront returns a list that starts with the item and has no other that is the same. It copies the list, since a page that
// is being rendered may hold the old one.
func toFront[T any](list []T, item T, same func(T) bool) []T {
	list = append([]T{item}, slices.DeleteFunc(slices.Clone(list), same)...)
	return list[:min(len(list), maxListEntries)]
}

// digestCache holds the digests of the sessions that were viewed recently.
type digestCache struct {
	mu      sync.Mutex
	byIndex map[string]*cachedDigest
}

type cachedDigest struct {
	sync.Mutex
	*digest
	// rowsRead can be loaded without the lock, which a long read holds.
	rowsRead atomic.Int64
}

func (c *digestCache) of(index string) *cachedDigest {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byIndex[index] == nil {
		if c.byIndex == nil || len(c.byIndex) >= maxDigests {
			c.byIndex = map[string]*cachedDigest{}
		}
		c.byIndex[index] = new(cachedDigest)
	}
	return c.byIndex[index]
}

// read calls use with a session's snapshot, and its digest as of the same row. The service has verified the session,
// and that the caller may see it.
func (c *digestCache) read(ctx context.Context, scope session.Scoped, index string, use func(query.Snapshot, *digest) error) error {
	cached := c.of(index)
	cached.Lock()
	defer cached.Unlock()
	snapshot, err := scope.Snapshot(ctx, index)
	if err != nil {
		return err
	}
	for cached.digest == nil || cached.head != snapshot.Head {
		if cached.digest == nil || cached.head.Seq >= snapshot.Head.Seq {
			cached.digest = newDigest(snapshot.Workflow)
		}
		history, err := scope.History(ctx, index, cached.head.Seq, int(min(rowsPerRead, snapshot.Head.Seq-cached.head.Seq)))
		if err != nil {
			return err
		}
		extended := cached.extend(history.Rows, snapshot.Head)
		if !extended { // A repair has shortened the record, so start again.
			cached.digest = nil
			snapshot, err = scope.Snapshot(ctx, index)
			if err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	cached.rowsRead.Store(cached.head.Seq)
	return use(snapshot, cached.digest)
}

// isFarBehind reports whether a read up to this head would keep a page waiting.
func (c *digestCache) isFarBehind(index string, head trace.Head) bool {
	return head.Seq-c.of(index).rowsRead.Load() > maxUnreadRows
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
