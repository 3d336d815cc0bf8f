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

// sessionsPerInsight is how many of a workflow's sessions, the latest, its page adds up.
const sessionsPerInsight = 100

// insight is where the sessions of one workflow drift, fail checks and spend their time.
type insight struct {
	Sessions, Completed, Open, Troubled int
	Median                              time.Duration // of the completed ones
	Usage                               usage
	Places                              []*placeInsight

	latest *workflows.Workflow
	marks  diagram.Marks
}

type placeInsight struct {
	Name                        string
	Visits, Drift, FailedChecks int
	Codes                       []string // of the drift, the most frequent first
	Finished                    bool
	Median                      time.Duration
	// Share is its part of the time at all places, in percent.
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

func (c *console) insightInto(ctx context.Context, scope session.Scoped, id string) (in insight, err error) {
	summaries, _, err := scope.Sessions(ctx, query.Filter{WorkflowID: id, Limit: sessionsPerInsight})
	places := map[string]*placeInsight{}
	reached := map[string]bool{}
	var lengths []time.Duration
	for _, summary := range summaries {
		// A damaged session counts for nothing here, and shows as such in the list of sessions.
		_ = c.digests.read(ctx, scope, summary.Session, func(standing query.Snapshot, d *digest) error {
			in.Sessions = in.Sessions + 1
			in.latest = cmp.Or(in.latest, standing.Workflow)
			if standing.State.Status() == engine.Completed {
				in.Completed, lengths = in.Completed+1, append(lengths, d.ended.Sub(standing.Start.Time))
			} else if !standing.Ended {
				in.Open++
			}
			if d.Warnings+d.Refusals > 0 {
				in.Troubled++
			}
			in.Usage.add(d.Usage)
			maps.Copy(reached, d.reached)
			for elementID, at := range d.places {
				if places[elementID] == nil {
					places[elementID] = newPlaceInsight(d, elementID)
				}
				places[elementID].add(at)
			}
			return nil
		})
	}
	in.Median, in.Places, in.marks.Visited = median(lengths), ranked(places), slices.Collect(maps.Keys(reached))
	for id, p := range places {
		if id != "" && p.Drift+p.FailedChecks > 0 {
			in.marks.Current = append(in.marks.Current, id)
		}
	}
	return in, cmp.Or(err, ctx.Err())
}

func newPlaceInsight(d *digest, id string) *placeInsight {
	order := slices.IndexFunc(d.workflow.Elements, func(e engine.Element) bool { return e.ID == id })
	if order < 0 {
		order = len(d.workflow.Elements)
	}
	return &placeInsight{Name: cmp.Or(d.nameOf(id), "Outside any activity"), order: order, codes: map[string]int{}}
}

func (p *placeInsight) add(at *place) {
	p.Visits = p.Visits + at.visits
	p.FailedChecks = p.FailedChecks + at.failedChecks
	p.times = append(p.times, at.times...)
	for _, spent := range at.times {
		p.total += spent
	}
	for code, times := range at.drift {
		if code != enforcement.CheckFailed.Name { // which has its own column
			p.Drift = p.Drift + times
			p.codes[code] = p.codes[code] + times
		}
	}
}

// ranked finishes the places, and puts them in the model's order.
func ranked(places map[string]*placeInsight) []*placeInsight {
	var total time.Duration
	for _, p := range places {
		total += p.total
	}
	for _, p := range places {
		p.Finished, p.Median, p.Share = len(p.times) > 0, median(p.times), int(100*float64(p.total)/float64(max(total, 1))+0.5)
		p.Codes = slices.SortedFunc(maps.Keys(p.codes), func(a, b string) int { return cmp.Or(p.codes[b]-p.codes[a], cmp.Compare(a, b)) })
		p.Codes = p.Codes[:min(len(p.Codes), 3)]
	}
	return slices.SortedFunc(maps.Values(places), func(a, b *placeInsight) int { return cmp.Or(a.order-b.order, cmp.Compare(a.Name, b.Name)) })
}
