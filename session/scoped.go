package session

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

const mostTextBytes = 64 << 10

// Scoped is the service as far as one caller may use it. The gateway and the console see nothing else.
// What only reads leaves no row, so that watching a session does not lengthen it.
type Scoped struct {
	service *Service
	caller  Caller
	from    *Submission
}

// As returns the service for a caller.
func (s *Service) As(caller Caller) Scoped { return Scoped{service: s, caller: caller} }

// Caller is whom the service acts for.
func (s Scoped) Caller() Caller { return s.caller }

func checkLength(name, text string) error {
	if len(text) > mostTextBytes {
		return enforcement.LimitExceeded.Refuse("%s has %d bytes, and the limit is %d. Shorten it.", name, len(text), mostTextBytes)
	}
	return nil
}

// Start is [Service.StartSession].
func (s Scoped) Start(ctx context.Context, starting StartRequest) (*AgentView, error) {
	if err := checkLength("goal", starting.Goal); err != nil {
		return nil, err
	}
	reply := s.service.StartSession(ctx, Request{Caller: s.caller}, starting)
	view, _ := reply.Result.(*AgentView)
	return view, reply.Err()
}

// SendEvent delivers an event from outside. Unlike the agent's own, it does not wait for an active checkpoint.
func (s Scoped) SendEvent(ctx context.Context, index, name string, variables engine.Attrs) (*AgentView, error) {
	return s.operate(ctx, index, "event", drives, func(t *turn) error { return t.send(name, variables, s.caller.attrs()) })
}

// Standing is a session at one moment, for a person to look at.
type Standing struct {
	View        *AgentView
	Start       trace.Start
	Head        trace.Head
	Updated     time.Time
	Ended       bool
	Workflow    *workflows.Workflow
	State       engine.State
	Checkpoints []OpenCheckpoint
}

// Standing looks at a session.
func (s Scoped) Standing(ctx context.Context, index string) (standing Standing, err error) {
	err = s.inspect(ctx, index, func(t *turn) error {
		standing = Standing{View: t.buildView(), Start: t.c.Start, Head: t.c.Head, Updated: t.c.Updated, Ended: t.c.Ended(),
			Workflow: t.c.Workflow, State: t.c.State, Checkpoints: s.openCheckpoints(t.c)}
		return nil
	})
	return standing, err
}
