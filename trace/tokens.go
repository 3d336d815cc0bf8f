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

// ErrBadToken marks a token that this key did not make, or that was changed since.
var ErrBadToken = errors.New("not a trace token of this server")

// Issuer follows a session's calls, and knows what its tokens hold. Tokens are a
// function of the record alone, so they can be issued again at any time.
type Issuer struct {
	Issued  int64  `json:"issued,omitempty"`
	Closed  bool   `json:"closed,omitempty"`  // the token that ends the session is among them
	Last    []byte `json:"last,omitempty"`    // the body of the last token
	Pending []Call `json:"pending,omitempty"` // the calls since
}

// Cut returns the attributes with which a call's row says that a token ends with it.
func (i *Issuer) Cut(final bool) engine.Attrs {
	return engine.Attrs{}.WithInt("token", i.Issued+1).WithFlag("final", final)
}

// Follow takes a [ToolCall] row, and reports whether a token ends with it.
func (i *Issuer) Follow(session, workflowID string, row StoredRow) bool {
	i.Pending = append(i.Pending, CallOf(row, workflowID))
	if row.Attrs.Int("token") == 0 {
		return false
	}
	i.Issued, i.Closed = i.Issued+1, row.Attrs.Flag("final")
	i.Last = token{session: session, number: i.Issued, final: i.Closed, link: linkTo(i.Last), calls: i.Pending}.body()
	i.Pending = nil
	return true
}

// Token signs the last token.
func (i *Issuer) Token(keys *Keys) string {
	packed := pack(i.Last)
	return base64.RawURLEncoding.EncodeToString(append(packed, keys.MAC(ForToken, packed)[:tokenMACSize]...))
}

func linkTo(body []byte) [tokenLinkSize]byte {
	sum := sha256.Sum256(body)
	return [tokenLinkSize]byte(sum[:])
}

// Resolved is what some tokens of one session say.
type Resolved struct {
	Session string
	Calls   []Call
	// Complete means that the token which ended the session is among them.
	Complete bool
	// Gaps describes each place where a token is missing.
	Gaps []string
}

// Resolve verifies tokens, given in any order and any number of times, and joins them up.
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
	slices.SortStableFunc(tokens, func(a, b token) int { return cmp.Compare(a.number, b.number) })
	var resolved Resolved
	last := token{self: linkTo(nil)}
	for _, t := range tokens {
		switch {
		case t.self == last.self:
			continue
		case t.number == last.number+2:
			resolved.Gaps = append(resolved.Gaps, fmt.Sprintf("Token %d of the session is missing.", last.number+1))
		case t.number > last.number+2:
			resolved.Gaps = append(resolved.Gaps, fmt.Sprintf("Tokens %d to %d of the session are missing.", last.number+1, t.number-1))
		case t.link != last.self:
			resolved.Gaps = append(resolved.Gaps, fmt.Sprintf("Token %d does not follow from the one before: the session was repaired or restored in between.", t.number))
		}
		resolved.Session = t.session
		resolved.Complete = t.final
		resolved.Calls = append(resolved.Calls, t.calls...)
		last = t
	}
	return resolved, nil
}

// openToken checks the MAC before it reads anything else.
func openToken(keys *Keys, text string) (token, error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || len(raw) <= tokenMACSize {
		return token{}, ErrBadToken
	}
	packed := raw[:len(raw)-tokenMACSize]
	mac := raw[len(raw)-tokenMACSize:]
	if !hmac.Equal(mac, keys.MAC(ForToken, packed)[:tokenMACSize]) {
		return token{}, ErrBadToken
	}
	body, err := unpack(packed)
	if err != nil {
		return token{}, err
	}
	return parseToken(body)
}
