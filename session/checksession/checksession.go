// Package checksession judges the edits that a workspace already has, as a recorded session of the bundled workflow "check".
//
// Start at [Run]. The package takes the agent's part in that session, through the same calls as an agent, so it must never
// judge anything itself, or accept a finding.
//
// This package is not part of the promised API.
package checksession

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// WorkflowID is the id of the bundled workflow.
const WorkflowID = "check"

// ErrOutOfTime means that the context ended before there was a verdict.
var ErrOutOfTime = errors.New("the checks did not finish in time")

// Change is what to judge: all that differs between a base and the workspace as it now is.
type Change struct {
	Workspace string
	Base      evidence.Origin
	// Kind is what the change claims. The default is [engine.ClaimChange], which claims nothing.
	Kind engine.Claim
	// Goal says on the record why the change is judged.
	Goal string
	// Started, if set, is told the session's index before any check runs. Progress, if set, is told what is being done.
	Started  func(index string)
	Progress func(message string)
}

// Result is a judged change.
type Result struct {
	// Session is the index of the session, which has ended. It is set along with an error too, if one was started.
	Session string
	verdict.Summary
}

// Run judges a change. The session is completed if the verdict is clean, and otherwise ends with an error, with its
// findings open for a person to waive. If there is no verdict, Run ends the session and returns why.
func Run(ctx context.Context, service *session.Service, change Change) (Result, error) {
	// The project may have a workflow of its own with the same id.
	bundled, _ := new(catalog.Catalog).List().Find(WorkflowID)
	kind := engine.Attrs{}.WithString("kind", string(cmp.Or(change.Kind, engine.ClaimChange)))
	starting := session.Starting{WorkflowID: WorkflowID, Model: &bundled, Variables: []feel.Entry(kind), Goal: change.Goal, Workspace: change.Workspace, Base: &change.Base}
	reply := service.StartSession(ctx, session.Request{}, starting)
	if reply.Err() != nil {
		return Result{}, reply.Err()
	}
	started := reply.Result.(*view.View)
	if change.Started != nil {
		change.Started(started.Session)
	}
	request := session.Request{Session: started.Session, Progress: change.Progress}
	summary, err := judge(ctx, service, request, started.Activities[0].Handle)
	if err != nil {
		_ = service.EndSession(context.WithoutCancel(ctx), request, "Not judged: "+err.Error()).Err() // The first error says more.
	}
	return Result{Session: started.Session, Summary: summary}, err
}

// judge ends the session's one activity, and returns the verdict.
func judge(ctx context.Context, service *session.Service, request session.Request, handle string) (verdict.Summary, error) {
	refused := complete(ctx, service, request, handle)
	ctx = context.WithoutCancel(ctx)
	status, err := service.AsOwner().Status(ctx, request.Session)
	if err != nil {
		return verdict.Summary{}, err
	}
	if status.Status == view.Completed {
		return status.Summary, nil
	}
	refusal, isRefusal := errors.AsType[*enforcement.Refusal](refused)
	if !isRefusal || len(refusal.Findings) == 0 {
		return verdict.Summary{}, refused
	}
	failure := &engine.Failure{Code: refusal.Code, Message: status.Sentence()}
	return status.Summary, service.NextActivity(ctx, request, session.Report{Handle: handle, Error: failure}).Err()
}

// complete reports the activity as done, and waits for its checks for as long as the context lasts.
func complete(ctx context.Context, service *session.Service, request session.Request, handle string) error {
	for {
		reply := service.NextActivity(ctx, request, session.Report{Handle: handle})
		if reply.Refusal != nil && reply.Refusal.Code == enforcement.CommitDiffers.Name {
			continue // It is given once, and does not bear on the verdict.
		}
		if current, _ := reply.Result.(*view.View); reply.Err() != nil || current.Status != view.Checking {
			return reply.Err()
		}
		if ctx.Err() != nil {
			return ErrOutOfTime
		}
	}
}

// Options returns the options of a service that waits for checks in one call, so that a record has no row for each wait.
func Options(options session.Options) session.Options {
	options.MaxWait = 24 * time.Hour
	return options
}
