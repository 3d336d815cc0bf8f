package enforcement

import (
	"crypto/hmac"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

const handleMACSize = 16

// Visit identifies one visit to an activity or a checkpoint within a session. A positive
// value is the key of the engine's wait. A negative value stands for a [Question], and is
// the negated sequence number of the row that asked it.
type Visit int64

// isQuestion reports whether the visit belongs to a [Question].
func (v Visit) isQuestion() bool { return v < 0 }

// HandleKind says what a handle is for. A handle of one kind is not valid as another.
type HandleKind string

// The kinds of handle.
const (
	ActivityHandle   HandleKind = "activity_handle"
	CheckpointHandle HandleKind = "checkpoint_handle"
)

// Handle returns the signed string that the agent must send back to end a visit.
func (s *Session) Handle(keys *trace.Keys, kind HandleKind, visit Visit) string {
	return s.sign(keys, trace.ForHandle, string(kind), strconv.FormatInt(int64(visit), 10))
}

// VerifyHandle verifies a handle, and returns the visit that it was issued for.
func (s *Session) VerifyHandle(keys *trace.Keys, kind HandleKind, handle string) (Visit, error) {
	if text, ok := s.verify(keys, trace.ForHandle, string(kind), handle); ok {
		visit, err := strconv.ParseInt(text, 10, 64)
		return Visit(visit), err
	}
	return 0, BadHandle.Refuse("This is not a %s of session %s: it is mistyped, made up, or meant for something else. Call get_activity for the current one.",
		kind, s.Start.Session)
}

// sign returns text followed by a MAC that binds it to one use and to this session.
func (s *Session) sign(keys *trace.Keys, purpose trace.Purpose, use, text string) string {
	session := fmt.Appendf(nil, "%s %d %d", s.Start.Session, s.Start.Time.UnixMilli(), s.Epoch)
	mac := keys.MAC(purpose, []byte(use), session, []byte(text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac[:handleMACSize])
}

// verify checks a result of sign, and returns its text.
func (s *Session) verify(keys *trace.Keys, purpose trace.Purpose, use, signed string) (string, bool) {
	text, _, _ := strings.Cut(signed, ".")
	return text, hmac.Equal([]byte(signed), []byte(s.sign(keys, purpose, use, text)))
}

// EndedVisit is a visit that has ended, with a digest of the request that ended it.
type EndedVisit struct {
	Visit   Visit  `json:"visit"`
	Request string `json:"request,omitempty"`
	Token   int64  `json:"token,omitempty"` // the number of the trace token that the reply had
}

// VisitEndedBy returns the visit that a row ended, if it ended one.
func VisitEndedBy(row trace.StoredRow) (EndedVisit, bool) {
	switch row.Type {
	case engine.CommandResult:
		result := engine.ResultOf(row.Attrs)
		return EndedVisit{Visit: Visit(result.Key), Request: result.Request}, true
	case engine.HumanGate:
		answer := engine.AnswerOf(row.Attrs)
		return EndedVisit{Visit: AnsweredVisit(answer), Request: answer.Request}, true
	}
	return EndedVisit{}, false
}

// AnsweredVisit returns the visit that an answer ends.
func AnsweredVisit(answer engine.AnswerPayload) Visit {
	if answer.Question != 0 {
		return Visit(-answer.Question)
	}
	return Visit(answer.Key)
}

// FindEndedVisit looks for a visit among the most recent ones that have ended.
func (s *Session) FindEndedVisit(visit Visit) (EndedVisit, bool) {
	i := slices.IndexFunc(s.EndedVisits, func(spent EndedVisit) bool { return spent.Visit == visit })
	if i < 0 {
		return EndedVisit{}, false
	}
	return s.EndedVisits[i], true
}

// CheckRetry judges a second use of a handle. The same request is a retry and gets a warning; any other
// request is refused.
func (s EndedVisit) CheckRetry(request string) (trace.Warning, error) {
	if s.Request != request {
		return trace.Warning{}, HandleUsed.Refuse("A different call has already used this handle. Call get_activity to see where the session is now.")
	}
	return RepeatedCall.Warn("This call was already made, and changed nothing this time. This is where the session is now."), nil
}

// Choice is what the agent picked from the work on offer, and the element that offered it.
type Choice struct {
	Picked    string `json:"picked"`
	ElementID string `json:"element"`
}

func choiceOf(event engine.Event) Choice {
	return Choice{Picked: strings.Join(event.PickedOptions(), ","), ElementID: event.ElementID}
}

// RepeatedChoice reports whether a choice is a retry of the last one. A choice has no handle that
// would show this. The same id both starts and completes a stage or an ad-hoc subprocess, so a retry
// of the start must not count as the completion.
func (s *Session) RepeatedChoice(event engine.Event) (warning trace.Warning, repeated bool) {
	choice := choiceOf(event)
	wait := s.State.Waits().Get(event.Key())
	startsNothing := wait.Optional && !wait.Grant
	endsWhatItStarted := choice.ElementID == choice.Picked && choice.ElementID != s.LastChoice.ElementID
	if choice.Picked != s.LastChoice.Picked || !startsNothing && !endsWhatItStarted {
		return warning, false
	}
	return RepeatedCall.Warn("%s was just chosen, so this call changed nothing. If you mean to choose what is now offered under that id, "+
		"call get_activity first.", choice.Picked), true
}

// RefuseWithdrawn returns the refusal for a valid handle whose activity the workflow has interrupted.
func (s *Session) RefuseWithdrawn() error {
	if s.Ended() {
		return SessionEnded.Refuse("This activity was interrupted, and session %s is %s. Stop working on it, and call start_session for new work.",
			s.Start.Session, s.State.Status())
	}
	return ActivityInterrupted.Refuse("The workflow interrupted this activity and has moved on. Stop working on it, and call get_activity.")
}

// RequireOpen refuses to change a session that has ended.
func (s *Session) RequireOpen() error {
	if s.Ended() {
		return SessionEnded.Refuse("Session %s is %s. Call start_session for new work.", s.Start.Session, s.State.Status())
	}
	return nil
}
