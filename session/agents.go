package session

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/model/modelcall"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// modelTurn is a command that calls a model. The loop around it is the engine's: see package agent.
type modelTurn struct {
	asked *agent.Conversation
	reply agent.Reply
}

// modelTurnOf returns nil for a wait that is no model call.
func modelTurnOf(state engine.State, key engine.Key) *modelTurn {
	if asker, ok := state.(agent.Asker); ok {
		if asked := asker.Conversation(key); asked != nil {
			return &modelTurn{asked: asked}
		}
	}
	return nil
}

// modelOperation makes a turn an operation, so that it is retried, timed and aborted as any other is.
func (s *Service) modelOperation(turn *modelTurn, call *connector.Call) (_ *connector.Operation, err error) {
	call.Config, err = s.config(call.Workspace)
	if err != nil {
		return nil, err
	}
	prepared, err := modelcall.Prepare(s.options.Providers, turn.asked, call.Config, s.operations.All())
	if unready, ok := errors.AsType[*connector.Error](err); ok {
		return nil, &enforcement.Refusal{Code: unready.Code, Message: unready.Message}
	} else if err != nil {
		return nil, err
	}
	// Send keeps the time itself, so that a slow provider fails under the same code as any other.
	timeout := call.Timeout
	operation := connector.New(agent.Run, "", func(ctx context.Context, call connector.Call, _ map[string]any) (_ any, err error) {
		turn.reply, err = prepared.Send(ctx, call, timeout)
		return nil, err
	})
	call.Timeout, operation.Timeout, operation.ReadOnly = 0, -1, true
	return operation, nil
}

// canRunAgents refuses a workflow whose specs name a provider or a tool that this program lacks.
func (s *Service) canRunAgents(workflow *workflows.Workflow) error {
	for _, id := range slices.Sorted(maps.Keys(workflow.Agents)) {
		if err := modelcall.Check(s.options.Providers, workflow.Agents[id], s.operations.All()); err != nil {
			return enforcement.NotAvailable.Refuse("%s cannot run. %s", workflow.ID(), connector.ErrorOf(err).Message)
		}
	}
	return nil
}

// secrets are kept out of what a connector or a check returns, since either may read the environment or a file of it.
func (s *Service) secrets(cfg *config.Config) modelcall.Keys {
	return secretsOf(s.options.Providers, cfg)
}

func secretsOf(providers []model.Provider, cfg *config.Config) modelcall.Keys {
	if cfg == nil {
		return modelcall.Secrets(providers)
	}
	return modelcall.Secrets(providers, cfg.Secrets...)
}
