package cmmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// connectorTask is the behaviour of a task whose operation the host calls.
type connectorTask struct{ *engine.Connector }

// readConnector makes a task a connector, whose operation the host calls.
func (r *reader) readConnector(n *node) {
	if !isBlocking(n.definition) {
		r.Errorf(n.definition, n.id, extension.CodeExtension, "ls:connector has no effect on a non-blocking task, which completes as it starts. Make the task blocking.")
	}
	connector := r.Connector(n.definition, n.id)
	n.behaviour = connectorTask{connector}
	connector.Name = n.name
	r.model.Definition.Connectors = append(r.model.Definition.Connectors, connector)
}

// start opens the wait for the host's call. The call may end with an error if a sentry listens for
// the task's fault.
func (c connectorTask) start(r *run, in *instance) {
	wait, err := extension.NewConnectorWait(c.Connector, in.Key, r.env(in))
	if err != nil {
		r.failOnExpression(in, err)
		return
	}
	if len(in.node.listeners[fault]) > 0 {
		wait.Catches = []string{engine.AnyError}
	}
	r.dispatch(in, wait)
}

// resume completes the task with the call's result, or fails it.
func (c connectorTask) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.CommandResult {
		return r.rejectWrongType(wait)
	}
	r.removeWait(in, wait)
	cause, failed := r.event.Failure()
	switch {
	case r.event.IsStalled(): // the task stays active, so no sentry sees a fault
		r.updateTally(in, func() { in.Faulted = true })
		r.raise(in, &incident{cause.Code, extension.ConnectorIncidentReason(wait, cause)})
	case failed:
		r.fail(in, cause, &incident{cause.Code, extension.ConnectorIncidentReason(wait, cause)})
	default:
		if c.Result != "" {
			r.setVariable(c.Result, r.event.Result())
		}
		r.succeed(in)
	}
	return nil
}
