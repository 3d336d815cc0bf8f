package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/feel"
)

const logFormat = 1

// RefusalOf gives any error its code. One that has none came from the storage.
func RefusalOf(err error) *enforcement.Refusal {
	if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok {
		return refusal
	}
	if damage, ok := errors.AsType[host.Damage](err); ok {
		return enforcement.SealMismatch.Refuse("The session cannot be trusted: %v. Stop, and tell the person: `lockstep repair` rebuilds it from what still verifies.", damage)
	}
	if errors.Is(err, host.ErrMoved) {
		return errMoved
	}
	if cause, ok := errors.AsType[host.Unavailable](err); ok {
		return unavailable(cause)
	}
	if errors.Is(err, home.ErrBusy) {
		return enforcement.Unavailable.Refuse("The session is busy: %v. Nothing changed; call again in a moment.", err)
	}
	return enforcement.StorageFailed.Refuse("Lockstep could not use its storage: %v. Nothing changed. Free some space or mend the permissions, and call again.", err)
}

func (s *Service) hostRefusal(ctx context.Context, caller Caller, index string, err error) error {
	if damage, ok := errors.AsType[host.Damage](err); ok {
		return enforcement.SealMismatch.Refuse("Session %s cannot be trusted: %v. Stop, and tell the person: `lockstep repair %[1]s` rebuilds it from what still verifies.", index, damage)
	}
	if !errors.Is(err, host.ErrNotFound) {
		return RefusalOf(err)
	}
	var open []string
	if caller.Role != Agent { // who is not to learn of others' sessions
		open, _ = s.host.List(ctx, host.Query{Open: true})
	}
	return enforcement.Unknown("session", index, near.Names(index, open), "discover, or `lockstep sessions`, lists the open ones.")
}

func engineRefusal(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, feel.ErrLimit):
		return enforcement.LimitExceeded.Refuse("The workflow cannot go on with these values: %v. Nothing changed; call again with smaller ones.", err)
	}
	return enforcement.InvalidArgument.Refuse("The workflow does not take this: %v. Nothing changed; call get_activity to see what it waits for.", err)
}

// Refuse records and returns the refusal of a call whose arguments could not be read.
func (s *Service) Refuse(ctx context.Context, req Request, tool string, refusal error) Reply {
	op := operation{tool: tool, gate: func(*turn) error { return refusal }}
	if req.Session == "" {
		return s.newTurn(ctx, req, op).logged(nil, refusal)
	}
	return s.call(ctx, req, op)
}

// logged ends a call that no session's record can take, and notes it in the home's log.
func (t *turn) logged(result any, refused error) Reply {
	reply := Reply{Result: result, Warnings: t.entry.Warnings}
	call := t.entry.Call
	if refused != nil {
		reply = Reply{Refusal: RefusalOf(refused)}
		call.Error = reply.Refusal.Code
		call.Message = reply.Refusal.Message
	}
	call.Time, call.DurationMs, call.Status = t.at, t.now().Sub(t.began).Milliseconds(), trace.StatusOf(call.Error)
	t.log(call, "")
	t.meters.Load().call(t, reply)
	return reply
}

func (t *turn) log(call trace.Call, stack string) {
	line, _ := json.Marshal(struct {
		Format int `json:"format"`
		trace.Call
		Seq     int64  `json:"seq,omitempty"` // hides the call's, which counts only within a session
		Session string `json:"session,omitempty"`
		Caller  string `json:"caller,omitempty"`
		Stack   string `json:"stack,omitempty"`
	}{Format: logFormat, Call: call, Session: enforcement.Clip(t.req.Session, 64), Caller: t.req.Caller.ID, Stack: stack})
	_ = t.home.Log(line) // the reply does not depend on it
}

// survive turns a fault of Lockstep's own into a refusal. What the turn had not committed is dropped with its lock.
func (t *turn) survive(reply *Reply) {
	if fault := recover(); fault != nil {
		t.log(trace.Call{Tool: t.op.tool, Time: t.at, Status: "error", Message: fmt.Sprint(fault)}, string(debug.Stack()))
		*reply = Reply{Refusal: enforcement.Unavailable.Refuse(
			"Lockstep failed on this call (%v). Call get_activity to see where the session stands, and report the fault with the last line of %s.",
			fault, t.home.Path("calls.jsonl"))}
	}
}
