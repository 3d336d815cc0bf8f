package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/diagram"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxStatsSessions is how many of a workflow's latest sessions its page summarizes.
const maxStatsSessions = 100

// workflowStats shows where the sessions of one workflow drift, fail checks and spend their time.
type workflowStats struct {
	Sessions, Completed, Open, WarnedOrRefused int
	Median                                     time.Duration // of the completed ones
	Usage                                      usage
	Elements                                   []*elementStats

	latest *workflows.Workflow
	marks  diagram.Marks
}

// elementStats sums up what happened at one element in all those sessions.
type elementStats struct {
	Name                        string
	Visits, Drift, FailedChecks int
	Codes                       []string // of the drift, the most frequent first
	Finished                    bool
	Median                      time.Duration
	// Share is its part of the time at all elements, in percent.
	Share int

	order int
	total time.Duration
	times []time.Duration
	codes map[string]int
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

func (c *console) statsOf(ctx context.Context, scope session.Scoped, id string) (stats workflowStats, err error) {
	summaries, _, err := scope.Sessions(ctx, query.Filter{WorkflowID: id, Limit: maxStatsSessions})
	if err != nil {
		return stats, err
	}
	elements := map[string]*elementStats{}
	reached := map[string]bool{}
	var durations []time.Duration
	for _, summary := range summaries {
		// A damaged session is skipped here. The list of sessions shows it as damaged.
		_ = c.digests.read(ctx, scope, summary.Session, func(snapshot query.Snapshot, d *digest) error {
			stats.Sessions++
			stats.latest = cmp.Or(stats.latest, snapshot.Workflow)
			if snapshot.State.Status() == engine.Completed {
				stats.Completed++
				durations = append(durations, d.ended.Sub(snapshot.Start.Time))
			} else if !snapshot.Ended {
				stats.Open++
			}
			if d.Warnings+d.Refusals > 0 {
				stats.WarnedOrRefused++
			}
			stats.Usage.add(d.Usage)
			maps.Copy(reached, d.reached)
			for elementID, at := range d.elements {
				if elements[elementID] == nil {
					elements[elementID] = newElementStats(d, elementID)
				}
				elements[elementID].add(at)
			}
			return nil
		})
	}
	stats.Median = median(durations)
	stats.Elements = summarize(elements)
	stats.marks.Visited = slices.Collect(maps.Keys(reached))
	for id, p := range elements {
		if id != "" && p.Drift+p.FailedChecks > 0 {
			stats.marks.Current = append(stats.marks.Current, id)
		}
	}
	return stats, ctx.Err()
}

func newElementStats(d *digest, id string) *elementStats {
	order := slices.IndexFunc(d.workflow.Elements, func(e engine.Element) bool { return e.ID == id })
	if order < 0 {
		order = len(d.workflow.Elements)
	}
	return &elementStats{Name: cmp.Or(d.nameOf(id), "Outside any activity"), order: order, codes: map[string]int{}}
}

func (p *elementStats) add(at *elementTotals) {
	p.Visits += at.visits
	p.FailedChecks += at.failedChecks
	p.times = append(p.times, at.times...)
	for _, spent := range at.times {
		p.total += spent
	}
	for code, times := range at.drift {
		if code != enforcement.CheckFailed.Name { // Failed checks have their own column.
			p.Drift += times
			p.codes[code] += times
		}
	}
}

// summarize computes each element's derived figures, and returns the elements in the model's order.
func summarize(elements map[string]*elementStats) []*elementStats {
	var total time.Duration
	for _, p := range elements {
		total += p.total
	}
	for _, p := range elements {
		p.Finished = len(p.times) > 0
		p.Median = median(p.times)
		p.Share = int(100*float64(p.total)/float64(max(total, 1)) + 0.5)
		p.Codes = slices.SortedFunc(maps.Keys(p.codes), func(a, b string) int { return cmp.Or(p.codes[b]-p.codes[a], cmp.Compare(a, b)) })
		p.Codes = p.Codes[:min(len(p.Codes), 3)]
	}
	return slices.SortedFunc(maps.Values(elements), func(a, b *elementStats) int { return cmp.Or(a.order-b.order, cmp.Compare(a.Name, b.Name)) })
}
