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

// Visit names one visit of an activity or a checkpoint within its session: the
// key of the engine's wait or, negated, the row that holds the agent's own question.
type Visit int64

// HandleKind binds a handle to its use.
type HandleKind string

// The kinds of handle.
const (
	ActivityHandle   HandleKind = "activity_handle"
	CheckpointHandle HandleKind = "checkpoint_handle"
)

// Handle is the one string that lets its holder end a visit.
func (c *Case) Handle(keys *trace.Keys, kind HandleKind, visit Visit) string {
	return c.sign(keys, trace.ForHandle, string(kind), strconv.FormatInt(int64(visit), 10))
}

// OpenHandle returns the visit that a handle was issued for.
func (c *Case) OpenHandle(keys *trace.Keys, kind HandleKind, handle string) (Visit, error) {
	if text, ok := c.open(keys, trace.ForHandle, string(kind), handle); ok {
		visit, err := strconv.ParseInt(text, 10, 64)
		return Visit(visit), err
	}
	return 0, BadHandle.Refuse("This is no %s of session %s: it is mistyped, made up, or meant for something else. Call get_activity for the current one.",
		kind, c.Start.Session)
}

// sign returns text with a MAC that binds it to a use, and to this session.
func (c *Case) sign(keys *trace.Keys, purpose trace.Purpose, use, text string) string {
	session := fmt.Appendf(nil, "%s %d %d", c.Start.Session, c.Start.Time.UnixMilli(), c.Epoch)
	mac := keys.MAC(purpose, []byte(use), session, []byte(text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac[:handleMACSize])
}

func (c *Case) open(keys *trace.Keys, purpose trace.Purpose, use, signed string) (string, bool) {
	text, _, _ := strings.Cut(signed, ".")
	return text, hmac.Equal([]byte(signed), []byte(c.sign(keys, purpose, use, text)))
}

// Spent is a visit that has ended, with a digest of the request that ended it.
type Spent struct {
	Visit   Visit  `json:"visit"`
	Request string `json:"request,omitempty"`
	Token   int64  `json:"token,omitempty"` // the number of the trace token that the reply had
}

// SpentBy returns the visit that a row ended, if it ended one.
func SpentBy(row trace.StoredRow) (Spent, bool) {
	if row.Type != engine.CommandResult && row.Type != engine.HumanGate {
		return Spent{}, false
	}
	visit := Visit(row.Attrs.Int("key") - row.Attrs.Int("question"))
	return Spent{Visit: visit, Request: row.Attrs.String("request")}, true
}

// RecentlySpent finds a visit among the last few that ended.
func (c *Case) RecentlySpent(visit Visit) (Spent, bool) {
	i := slices.IndexFunc(c.Spent, func(s Spent) bool { return s.Visit == visit })
	if i < 0 {
		return Spent{}, false
	}
	return c.Spent[i], true
}

// Repeat judges a second use of a handle: the same request is a retry, and any other is refused.
func (s Spent) Repeat(request string) (trace.Warning, error) {
	if s.Request != request {
		return trace.Warning{}, HandleUsed.Refuse("This handle is spent, and by a different call. Call get_activity to see where the session is now.")
	}
	return RepeatedCall.Warn("This call was already made, and changed nothing this time. This is where the session is now."), nil
}

// Choice is what was picked from available, and the element that offered it.
type Choice struct {
	Picked    string `json:"picked"`
	ElementID string `json:"element"`
}

func choiceOf(event engine.Event) Choice {
	return Choice{strings.Join(event.Picked(), ","), event.ElementID}
}

// RepeatedChoice tells a retry from a new choice, which has no handle to spend. One id both starts
// and completes a stage or an ad-hoc subprocess, so a retry of the start must not count as the end.
func (c *Case) RepeatedChoice(event engine.Event) (warning trace.Warning, repeated bool) {
	choice := choiceOf(event)
	wait := c.State.Waits().Get(event.Key())
	startsNothing := wait.Optional && !wait.Grant
	endsWhatItStarted := choice.ElementID == choice.Picked && choice.ElementID != c.Chosen.ElementID
	if choice.Picked != c.Chosen.Picked || !startsNothing && !endsWhatItStarted {
		return warning, false
	}
	return RepeatedCall.Warn("%s was just chosen, so this call changed nothing. If you mean to choose what is now offered under that id, "+
		"call get_activity first.", choice.Picked), true
}

// Withdrawn refuses a genuine handle whose visit ended without it.
func (c *Case) Withdrawn() error {
	if c.Ended() {
		return SessionEnded.Refuse("This activity was interrupted, and session %s is %s. Stop working on it, and call start_session for new work.",
			c.Start.Session, c.State.Status())
	}
	return ActivityInterrupted.Refuse("The workflow interrupted this activity and has moved on. Stop working on it, and call get_activity.")
}

// RequireOpen refuses to change a session that has ended.
func (c *Case) RequireOpen() error {
	if c.Ended() {
		return SessionEnded.Refuse("Session %s is %s. Call start_session for new work.", c.Start.Session, c.State.Status())
	}
	return nil
}
