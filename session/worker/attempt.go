package worker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/model/modelcall"
	"github.com/lockstep/lockstep/session/secrets"
	"github.com/lockstep/lockstep/session/telemetry"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// prepare returns the operation for the next attempt, and what to call it with.
// It reads the config each time, since a person may have withdrawn their trust.
func (c *command) prepare() (*connector.Operation, connector.Call, error) {
	call := connector.Call{
		IdempotencyKey: idempotencyKey(c.start, c.wait),
		Session:        c.start.Session,
		ElementID:      c.wait.ElementID,
		Key:            int64(c.wait.Key),
		Attempt:        c.retry.Failed + 1,
		Timeout:        c.wait.Call.Timeout,
		Workspace:      c.start.Workspace,
	}
	if c.conversation != nil {
		return c.prepareModelCall(call)
	}
	operation, err := c.worker.Operations.Lookup(c.wait.Call.Operation)
	if err != nil {
		return nil, call, enforcement.NotAvailable.Refuse("%s", connector.ErrorOf(err).Message)
	}
	call.Config, err = c.worker.Machine.Config(call.Workspace)
	if err == nil && usesWorkspace(operation.Name) {
		err = c.worker.requireTrustedWorkspace(call.Workspace)
	}
	return operation, call, err
}

// prepareModelCall wraps a model call as an operation, so that it is retried, timed and aborted as any other is.
func (c *command) prepareModelCall(call connector.Call) (_ *connector.Operation, _ connector.Call, err error) {
	call.Config, err = c.worker.Machine.Config(call.Workspace)
	if err != nil {
		return nil, call, err
	}
	prepared, err := modelcall.Prepare(c.worker.Providers, c.conversationToSend(), cmp.Or(call.Config, &config.Config{}), c.worker.Operations.All())
	if cause, ok := errors.AsType[*connector.Error](err); ok {
		return nil, call, &enforcement.Refusal{Code: cause.Code, Message: cause.Message}
	}
	if err != nil {
		return nil, call, err
	}
	// Send enforces the timeout itself, so that a slow provider fails with the same code as any other.
	timeout := call.Timeout
	operation := connector.New(agent.Run, "", func(ctx context.Context, call connector.Call, _ map[string]any) (_ any, err error) {
		c.modelReply, err = prepared.Send(ctx, call, timeout)
		return nil, err
	})
	call.Timeout = 0
	operation.Timeout = -1
	operation.ReadOnly = true
	return operation, call, nil
}

// idempotencyKey is the same for each attempt of a command. It has the form of a UUID, which some services insist on.
func idempotencyKey(start trace.Start, wait *engine.Wait) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "lockstep-command/1 %q %d %q %q %q %s", start.Session, start.Time.UnixMilli(),
		wait.Call.Visit, wait.ElementID, wait.Call.Operation, wait.Call.Arguments.Value.AppendRecord(nil, true)))
	sum[6] = sum[6]&0x0f | 0x40 // version 4
	sum[8] = sum[8]&0x3f | 0x80 // the standard variant
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// attempt invokes the operation once, with a span and metrics.
func (c *command) attempt(ctx context.Context, operation *connector.Operation, call connector.Call) (feel.Value, error) {
	ctx, end := c.worker.Telemetry.StartAttempt(ctx, telemetry.Attempt{
		WorkflowID:   c.start.WorkflowID,
		Operation:    operation.Name,
		Call:         call,
		Conversation: c.conversation,
	})
	result, err := c.invoke(ctx, operation, call)
	code := ""
	switch {
	case err != nil && ctx.Err() != nil:
		code = "ABORTED"
	case err != nil:
		code = clip.Text(connector.ErrorOf(err).Code, maxCodeBytes)
	}
	end(code, c.modelReply)
	return result, err
}

func (c *command) invoke(ctx context.Context, operation *connector.Operation, call connector.Call) (feel.Value, error) {
	arguments, given, err := c.vault().Arguments(c.wait.Call.Arguments.Value)
	if err != nil {
		return feel.Value{}, connector.Errorf(connector.InvalidArgument, "An argument of %s cannot be used: %v. Get the value again.", operation.Name, err)
	}
	input, _ := arguments.MarshalJSON() // never fails
	output, err := operation.Invoke(ctx, call, input)
	redactor := c.worker.Machine.Redactor(call.Workspace)
	if cause, ok := errors.AsType[*connector.Error](err); ok {
		redacted := *cause
		redacted.Message = redactor.WithValues(given...).Text(cause.Message)
		return feel.Value{}, &redacted
	}
	if err != nil {
		return feel.Value{}, err
	}
	result, err := feel.FromJSON(output)
	if err != nil {
		return result, connector.Errorf(connector.Failed, "A workflow cannot hold the result of %s: %v.", operation.Name, err)
	}
	return c.vault().Result(result, redactor, given), nil
}

func (c *command) vault() secrets.Vault {
	return secrets.Vault{Keys: c.worker.Keys, Session: c.start.Session}
}

// conversationToSend returns the conversation with the model's earlier messages as it wrote them.
func (c *command) conversationToSend() *agent.Conversation {
	conversation := *c.conversation
	conversation.Turns = slices.Clone(conversation.Turns)
	for i, turn := range conversation.Turns {
		conversation.Turns[i].Message = c.vault().Message(turn.Message)
	}
	return &conversation
}
