package bpmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// connectorTask is a command for the host.
type connectorTask struct{ *engine.Connector }

func (r *reader) readConnector(n *node) {
	if !n.is("serviceTask") && !n.is("sendTask") && !n.is("task") {
		r.Errorf(n.source, n.id, extension.CodeExtension, "ls:connector has no meaning on %s. Make it a service task.", n.source.Name)
	}
	connector := r.Connector(n.source, n.id)
	n.behaviour = connectorTask{connector}
	r.process.own.Connectors = append(r.process.own.Connectors, connector)
}

// enter leaves the token in its starting phase, so that resolving an incident makes the call again.
func (c connectorTask) enter(r *run, t *token) {
	wait, err := extension.Call(c.Connector, t.key, r.env(t))
	if err != nil {
		r.raise(t, unevaluable(t.node, err))
		return
	}
	wait.Catches = r.catches(t)
	r.await(t, wait, held{})
}

func (c connectorTask) resume(r *run, t *token, wait *engine.Wait) error {
	if r.event.Type != engine.CommandResult {
		return r.misfit(wait)
	}
	r.answered(t, wait)
	switch failure, failed := r.event.Failure(); {
	case failed:
		if r.event.Stalled() || !r.throw(t, failure) {
			r.raise(t, &incident{failure.Code, extension.CallFailed(wait, failure)})
		}
	case c.Result == "" && !t.node.keepsResults: // what comes from outside sets no variable that the model did not name
		r.leave(t)
	default:
		r.yield(t, c.Result, r.event.Result())
	}
	return nil
}
