package bpmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// connectorTask is the behaviour of a task whose operation the host calls.
type connectorTask struct{ *engine.Connector }

func (r *reader) readConnector(n *node) {
	if !n.is("serviceTask") && !n.is("sendTask") && !n.is("task") {
		r.Errorf(n.source, n.id, extension.CodeExtension, "ls:connector has no meaning on %s. Make it a service task.", n.source.Name)
	}
	connector := r.Connector(n.source, n.id)
	n.behaviour = connectorTask{connector}
	r.process.declared.Connectors = append(r.process.declared.Connectors, connector)
}

// enter waits for the host's call. It leaves the token in the starting phase, so that resolving an
// incident repeats the call.
func (c connectorTask) enter(r *run, t *token) {
	wait, err := extension.NewConnectorWait(c.Connector, t.key, r.env(t))
	if err != nil {
		r.raise(t, expressionIncident(t.node, err))
		return
	}
	wait.Catches = r.catchableCodes(t)
	r.await(t, wait, tokenWait{})
}

// resume stores the call's result or throws its error. An error that nothing catches raises an
// incident.
func (c connectorTask) resume(r *run, t *token, wait *engine.Wait) error {
	if r.event.Type != engine.CommandResult {
		return r.rejectWrongType(wait)
	}
	r.removeWait(t, wait)
	failure, failed := r.event.Failure()
	switch {
	case failed:
		if r.event.IsStalled() || !r.throwError(t, failure) {
			r.raise(t, &incident{failure.Code, extension.ConnectorIncidentReason(wait, failure)})
		}
	case c.Result == "" && !t.node.keepsResultsLocal: // an external result may set only variables that the model names
		r.leave(t)
	default:
		r.leaveWithResult(t, c.Result, r.event.Result())
	}
	return nil
}
