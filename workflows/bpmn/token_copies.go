package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// mutableToken returns the run's private copy of a token, or nil if the token has been removed. The
// copy is made on first use, so the state that was passed to Advance is never modified.
func (r *run) mutableToken(key engine.Key) *token {
	if copied := r.copies.find(key); copied != nil {
		return *copied
	}
	stored, ok := r.tokens.Get(key)
	if !ok {
		return nil
	}
	copied := *stored
	r.copies.addCopy(&copied)
	return &copied
}

// peekToken returns a token without copying it, or nil if it has been removed. The caller must not
// modify it.
func (r *run) peekToken(key engine.Key) *token {
	if copied := r.copies.find(key); copied != nil {
		return *copied
	}
	stored, _ := r.tokens.Get(key)
	return stored
}

// isRemoved reports whether the token has been removed, for example because a signal that it threw
// interrupted it.
func (r *run) isRemoved(t *token) bool { return r.peekToken(t.key) == nil }

// tokenCopy is the run's copy of a token that existed before the event. token is nil once it has
// been removed.
type tokenCopy struct {
	key   engine.Key
	token *token
}

// tokenCopies holds the tokens that a run has copied or created, in a deterministic order. It
// avoids a Go map in the usual case, in which an event touches only a few tokens.
type tokenCopies struct {
	// copied holds the copies of existing tokens.
	copied []tokenCopy
	// index maps a key to its position in copied. It is nil until there are more than
	// maxUnindexedCopies.
	index map[engine.Key]int
	// created holds the new tokens. Keys count up, so a token's position is its key minus firstKey.
	// An entry is nil if the key belongs to a wait, or if the token has been removed.
	created  []*token
	firstKey engine.Key
}

const maxUnindexedCopies = 16

// find returns the slot that holds a token's copy, or nil if the run has neither copied nor created
// the token.
func (tc *tokenCopies) find(key engine.Key) **token {
	if i := int(key - tc.firstKey); i >= 0 && i < len(tc.created) {
		return &tc.created[i]
	}
	i, found := tc.index[key]
	if tc.index == nil {
		i = slices.IndexFunc(tc.copied, func(c tokenCopy) bool { return c.key == key })
		found = i >= 0
	}
	if !found {
		return nil
	}
	return &tc.copied[i].token
}

// addCopy adds the copy of an existing token.
func (tc *tokenCopies) addCopy(t *token) {
	if tc.copied == nil {
		tc.copied = make([]tokenCopy, 0, 2) // most events touch one token and its scope
	}
	tc.copied = append(tc.copied, tokenCopy{t.key, t})
	if tc.index == nil && len(tc.copied) > maxUnindexedCopies {
		tc.index = map[engine.Key]int{}
	}
	for i := len(tc.index); tc.index != nil && i < len(tc.copied); i++ {
		tc.index[tc.copied[i].key] = i
	}
}

// addNew adds a token that the run has created.
func (tc *tokenCopies) addNew(t *token) {
	if len(tc.created) == 0 {
		tc.firstKey = t.key
	}
	for len(tc.created) < int(t.key-tc.firstKey) {
		tc.created = append(tc.created, nil)
	}
	tc.created = append(tc.created, t)
}

// commit returns the next state, with the run's copies written back. Tokens that were created and
// removed within the run never reach the persistent map.
func (r *run) commit() *state {
	after := r.state
	for _, copied := range r.copies.copied {
		if copied.token != nil {
			after.tokens = after.tokens.Set(copied.key, copied.token)
		} else {
			after.tokens = after.tokens.Delete(copied.key)
		}
	}
	for _, t := range r.copies.created {
		if t != nil {
			after.tokens = after.tokens.Set(t.key, t)
		}
	}
	return &after
}
