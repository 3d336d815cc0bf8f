package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// token returns the run's own copy of a token, or nil if it is gone. The copy
// is made on first use, so the caller's state is never changed.
func (r *run) token(key engine.Key) *token {
	if own := r.drafts.find(key); own != nil {
		return *own
	}
	stored, ok := r.tokens.Get(key)
	if !ok {
		return nil
	}
	own := *stored
	r.drafts.addCopy(&own)
	return &own
}

// peek is [run.token] for a token that will only be read.
func (r *run) peek(key engine.Key) *token {
	if own := r.drafts.find(key); own != nil {
		return *own
	}
	stored, _ := r.tokens.Get(key)
	return stored
}

// gone tells whether something that the token set off has interrupted the token itself.
func (r *run) gone(t *token) bool { return r.peek(t.key) == nil }

// draft is the run's own copy of a token that the case had before, which is nil once the token is gone.
type draft struct {
	key   engine.Key
	token *token
}

// drafts keeps its order. Tokens that the run has made are found by their key's distance from the
// first of them, since keys count up. The others get an index only when a run touches many.
type drafts struct {
	stored []draft
	index  map[engine.Key]int
	made   []*token // nil where the key is a wait's, or the token is gone
	first  engine.Key
}

const fewDrafts = 16

// find returns the place of a token's draft, or nil if it has none.
func (d *drafts) find(key engine.Key) **token {
	if i := int(key - d.first); i >= 0 && i < len(d.made) {
		return &d.made[i]
	}
	i, found := d.index[key]
	if d.index == nil {
		i = slices.IndexFunc(d.stored, func(own draft) bool { return own.key == key })
		found = i >= 0
	}
	if !found {
		return nil
	}
	return &d.stored[i].token
}

func (d *drafts) addCopy(t *token) {
	d.stored = append(slices.Grow(d.stored, max(0, 2-len(d.stored))), draft{t.key, t}) // a token and its scope
	if d.index == nil && len(d.stored) > fewDrafts {
		d.index = map[engine.Key]int{}
	}
	for i := len(d.index); d.index != nil && i < len(d.stored); i++ {
		d.index[d.stored[i].key] = i
	}
}

func (d *drafts) addNew(t *token) {
	if len(d.made) == 0 {
		d.first = t.key
	}
	for len(d.made) < int(t.key-d.first) {
		d.made = append(d.made, nil)
	}
	d.made = append(d.made, t)
}

// finish writes the drafts back. Tokens that came and went within the run never reach the map.
func (r *run) finish() *state {
	after := r.state
	for _, own := range r.drafts.stored {
		if own.token != nil {
			after.tokens = after.tokens.Set(own.key, own.token)
		} else {
			after.tokens = after.tokens.Delete(own.key)
		}
	}
	for _, t := range r.drafts.made {
		if t != nil {
			after.tokens = after.tokens.Set(t.key, t)
		}
	}
	return &after
}
