package cmmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// connectorTask is a command for the host.
type connectorTask struct{ *engine.Connector }

func (r *reader) readConnector(n *node) {
	if !isBlocking(n.definition) {
		r.Errorf(n.definition, n.id, extension.CodeExtension, "ls:connector has no effect on a non-blocking task, which completes as it starts. Make the task blocking.")
	}
	connector := r.Connector(n.definition, n.id)
	n.behaviour = connectorTask{connector}
	connector.Name = n.name
	r.model.Definition.Connectors = append(r.model.Definition.Connectors, connector)
}

func (c connectorTask) start(r *run, in *instance) {
	wait, err := extension.Call(c.Connector, in.Key, r.env(in))
	if err != nil {
		r.stallOn(in, err)
		return
	}
	if len(in.node.listeners[fault]) > 0 {
		wait.Catches = []string{engine.AnyError}
	}
	r.dispatch(in, wait)
}

func (c connectorTask) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.CommandResult {
		return r.misfit(wait)
	}
	r.answered(in, wait)
	switch cause, failed := r.event.Failure(); {
	case r.event.Stalled(): // the task stays active, so no sentry hears of a fault
		r.reweigh(in, func() { in.Faulted = true })
		r.raise(in, &incident{cause.Code, extension.CallFailed(wait, cause)})
	case failed:
		r.fail(in, cause, &incident{cause.Code, extension.CallFailed(wait, cause)})
	default:
		if c.Result != "" {
			r.set(c.Result, r.event.Result())
		}
		r.succeed(in)
	}
	return nil
}
