package trace

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	tokenMACSize  = 16
	tokenLinkSize = 8
)

// ErrBadToken is the error for a token that was not made with this key, or that was changed since.
var ErrBadToken = errors.New("not a trace token of this server")

// Issuer builds a session's trace tokens from the rows of its calls. The tokens
// depend on the record alone, so they can be issued again at any time.
type Issuer struct {
	Issued  int64  `json:"issued,omitempty"`  // how many tokens there are
	Closed  bool   `json:"closed,omitempty"`  // whether the last token ends the session
	Last    []byte `json:"last,omitempty"`    // the body of the last token
	Pending []Call `json:"pending,omitempty"` // the calls since the last token
}

// Cut returns the attributes with which a call's row says that a token ends with it.
func (i *Issuer) Cut(final bool) engine.Attrs {
	return engine.Attrs{}.WithInt("token", i.Issued+1).WithFlag("final", final)
}

// Follow reads a [ToolCall] row, and reports whether a token ends with it.
func (i *Issuer) Follow(session, workflowID string, row StoredRow) bool {
	call := CallPayloadOf(row)
	call.WorkflowID = workflowID
	i.Pending = append(i.Pending, call.Call)
	if call.Token == 0 {
		return false
	}
	i.Issued++
	i.Closed = call.Final
	i.Last = token{session: session, number: i.Issued, final: i.Closed, previous: linkTo(i.Last), calls: i.Pending}.body()
	i.Pending = nil
	return true
}

// Token returns the last token, signed and encoded as text.
func (i *Issuer) Token(keys *Keys) string {
	packed := pack(i.Last)
	return base64.RawURLEncoding.EncodeToString(append(packed, tokenMAC(keys, packed)...))
}

func tokenMAC(keys *Keys, packed []byte) []byte { return keys.MAC(ForToken, packed)[:tokenMACSize] }

// linkTo returns the short hash of a token's body, by which the next token refers to it.
func linkTo(body []byte) [tokenLinkSize]byte {
	sum := sha256.Sum256(body)
	return [tokenLinkSize]byte(sum[:])
}

// Resolved is the content of some tokens of one session.
type Resolved struct {
	Session string
	Calls   []Call
	// Complete reports that the token that ended the session is among them.
	Complete bool
	// Gaps describes each place where a token is missing.
	Gaps []string
}

// Resolve verifies tokens and joins their calls in order. The tokens can come in any order, and with repeats.
func Resolve(keys *Keys, texts []string) (Resolved, error) {
	tokens := make([]token, len(texts))
	for i, text := range texts {
		var err error
		tokens[i], err = openToken(keys, strings.TrimSpace(text))
		if err != nil {
			return Resolved{}, fmt.Errorf("token %d of %d is %w", i+1, len(texts), err)
		}
		if first := tokens[0].session; tokens[i].session != first {
			return Resolved{}, fmt.Errorf("token %d of %d is from session %s, and the first from %s", i+1, len(texts), tokens[i].session, first)
		}
	}
	return joinTokens(tokens), nil
}

// joinTokens sorts the tokens of one session, drops repeats, and notes where one does not follow from the one before.
func joinTokens(tokens []token) Resolved {
	slices.SortStableFunc(tokens, func(a, b token) int { return cmp.Compare(a.number, b.number) })
	var resolved Resolved
	last := token{link: linkTo(nil)}
	for _, t := range tokens {
		switch {
		case t.link == last.link:
			continue
		case t.number == last.number+2:
			resolved.Gaps = append(resolved.Gaps, fmt.Sprintf("Token %d of the session is missing.", last.number+1))
		case t.number > last.number+2:
			resolved.Gaps = append(resolved.Gaps, fmt.Sprintf("Tokens %d to %d of the session are missing.", last.number+1, t.number-1))
		case t.previous != last.link:
			resolved.Gaps = append(resolved.Gaps, fmt.Sprintf("Token %d does not follow from the one before: the session was repaired or restored in between.", t.number))
		}
		resolved.Session = t.session
		resolved.Complete = t.final
		resolved.Calls = append(resolved.Calls, t.calls...)
		last = t
	}
	return resolved
}

// openToken verifies and decodes a token. It checks the MAC before it reads anything else.
func openToken(keys *Keys, text string) (token, error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || len(raw) <= tokenMACSize {
		return token{}, ErrBadToken
	}
	packed := raw[:len(raw)-tokenMACSize]
	mac := raw[len(raw)-tokenMACSize:]
	if !hmac.Equal(mac, tokenMAC(keys, packed)) {
		return token{}, ErrBadToken
	}
	body, err := unpack(packed)
	if err != nil {
		return token{}, err
	}
	return parseToken(body)
}
