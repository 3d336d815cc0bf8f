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
func (d *tokenCopies) find(key engine.Key) **token {
	if i := int(key - d.firstKey); i >= 0 && i < len(d.created) {
		return &d.created[i]
	}
	i, found := d.index[key]
	if d.index == nil {
		i = slices.IndexFunc(d.copied, func(c tokenCopy) bool { return c.key == key })
		found = i >= 0
	}
	if !found {
		return nil
	}
	return &d.copied[i].token
}

// addCopy adds the copy of an existing token.
func (d *tokenCopies) addCopy(t *token) {
	if d.copied == nil {
		d.copied = make([]tokenCopy, 0, 2) // most events touch one token and its scope
	}
	d.copied = append(d.copied, tokenCopy{t.key, t})
	if d.index == nil && len(d.copied) > maxUnindexedCopies {
		d.index = map[engine.Key]int{}
	}
	for i := len(d.index); d.index != nil && i < len(d.copied); i++ {
		d.index[d.copied[i].key] = i
	}
}

// addNew adds a token that the run has created.
func (d *tokenCopies) addNew(t *token) {
	if len(d.created) == 0 {
		d.firstKey = t.key
	}
	for len(d.created) < int(t.key-d.firstKey) {
		d.created = append(d.created, nil)
	}
	d.created = append(d.created, t)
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
