package session

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/workflows/engine"
)

const mostKeyBytes = 255

// request is what the record keeps of an idempotent start.
func (s StartRequest) request() string {
	if s.Key == "" {
		return ""
	}
	return keyOf(s.Key)[:32] + "." + digestOf(engine.Attrs{}.WithString("workflow", s.WorkflowID).WithAttrs("variables", s.Variables).
		WithString("goal", s.Goal).WithString("workspace", s.Workspace).WithString("parent", s.Parent))
}

// startOnce derives the session's index from the caller and the key. A host creates an index only once, so
// however many servers are asked, one starts the session, and nothing beside it has to be stored or to expire.
func (s *Service) startOnce(ctx context.Context, req Request, starting StartRequest) Reply {
	t := s.newTurn(ctx, req, startOperation)
	if err := req.Caller.may(t.op.access, t.op.tool); err != nil {
		return t.logged(nil, err)
	}
	if len(starting.Key) > mostKeyBytes {
		return t.logged(nil, enforcement.LimitExceeded.Refuse("An idempotency key has at most %d bytes. Use a UUID.", mostKeyBytes))
	}
	mutex := &s.starting[int(sha256.Sum256([]byte(starting.Key))[0])%len(s.starting)]
	mutex.Lock()
	defer mutex.Unlock()
	for attempt := 0; ; attempt++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", req.Caller.ID, attempt, starting.Key))
		index := strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:6])
		if !fitIndex(index) {
			continue
		}
		earlier, err := s.requestOf(t.ctx, req.Caller, index)
		if errors.Is(err, host.ErrNotFound) {
			reply, taken := s.newTurn(ctx, req, startOperation).start(index, starting)
			if !taken {
				return reply
			}
			earlier, err = s.requestOf(t.ctx, req.Caller, index)
		}
		key, _, _ := strings.Cut(earlier, ".")
		switch {
		case err != nil && !errors.Is(err, host.ErrNotFound):
			return t.logged(nil, err)
		case earlier == starting.request():
			req.Session = index
			return s.call(ctx, req, operation{tool: t.op.tool, access: t.op.access, gate: func(t *turn) error {
				t.view.first = true
				t.view.resend = true
				t.resendToken()
				t.warn(enforcement.RepeatedCall.Warn("This key had started the session already. Nothing changed."))
				return nil
			}})
		case strings.HasPrefix(starting.request(), key+"."):
			return t.logged(nil, enforcement.HandleUsed.Refuse("This idempotency key started session %s, with other arguments. Use a new key for a new session.", index))
		}
	}
}

// requestOf is "" for a session that is another caller's, or that was started with no key.
func (s *Service) requestOf(ctx context.Context, caller Caller, index string) (string, error) {
	locked, err := s.host.Lock(ctx, index)
	if err != nil {
		return "", err
	}
	defer locked.Release()
	if start := hoststate.Case(locked).Start; start.Owner == caller.ID {
		return start.Request, nil
	}
	return "", nil
}
