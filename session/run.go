package session

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Following says how [Service.RunSession] and [Service.ResumeSession] stay with a session.
type Following struct {
	// Timers is how long, in all, to wait for timers while no connector runs.
	Timers time.Duration
	// Row, if set, is given each new row of the record, in order. No lock is held meanwhile.
	Row func(trace.StoredRow)
}

// RunSession starts a session and carries out its connectors, until it ends or needs a person, an agent or an event.
// It does no other session's work. If ctx ends first, it returns the view with that error: the session is kept,
// and a command in flight goes on until the service is closed.
func (s *Service) RunSession(ctx context.Context, starting StartRequest, how Following) (*AgentView, error) {
	ctx, span := s.startSpan(ctx, "run "+starting.WorkflowID)
	defer span.End()
	starting.run = true
	s.host.Work(worker{s})
	reply := s.StartSession(ctx, Request{}, starting)
	if reply.Refusal != nil {
		return nil, reply.Refusal
	}
	index := reply.Result.(*AgentView).Session
	if _, taken := s.runs.Load(index); !taken { // its key had started it before
		return s.ResumeSession(ctx, index, how)
	}
	return s.follow(ctx, index, 1, how)
}

// ResumeSession is [Service.RunSession] for a session that is under way.
func (s *Service) ResumeSession(ctx context.Context, index string, how Following) (*AgentView, error) {
	ctx, span := s.startSpan(ctx, "resume")
	defer span.End()
	var next int64
	err := s.inspect(ctx, index, func(t *turn) error {
		next = t.c.Head.Seq + 1
		if t.c.Ended() {
			return nil
		}
		return s.readyToCall(t.c.Workflow, t.c.Start.Workspace)
	})
	if err != nil {
		return nil, err
	}
	span.SetAttributes(sessionKey.String(index))
	if s.tracer != nil {
		s.causes.note(index, span.SpanContext())
	}
	s.runs.Store(index, true)
	s.host.Work(worker{s})
	return s.follow(ctx, index, next, how)
}

func (s *Service) follow(ctx context.Context, index string, next int64, how Following) (view *AgentView, err error) {
	var awaited time.Time // the due time that has been charged to how.Timers
	look := func() (settled bool) {
		var rows []trace.StoredRow
		err = s.inspect(ctx, index, func(t *turn) error {
			if how.Row != nil && next <= t.c.Head.Seq {
				for row, err := range t.locked.Rows(next) {
					if err != nil {
						return err
					}
					rows = append(rows, row)
					next = row.Seq + 1
				}
			}
			switch timer := t.state.Waits().NextTimer(); {
			case hasCommands(t):
			case timer == nil || statusOf(t.c) != Waiting:
				settled = true
			case !timer.Due.Equal(awaited):
				awaited = timer.Due
				how.Timers = how.Timers - timer.Due.Sub(t.at)
				settled = how.Timers < 0
			}
			if settled || ctx.Err() != nil {
				view = t.buildView()
			}
			return nil
		})
		for _, row := range rows {
			how.Row(row)
		}
		return settled || err != nil
	}
	if !s.moves.until(ctx, index, look) && !look() {
		return view, ctx.Err()
	}
	s.runs.Delete(index)
	return view, err
}

func hasCommands(t *turn) bool { return t.state.Waits().Count(engine.WaitConnector) > 0 }
