package fsm

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// derive runs the engine on an entry's inputs, and checks that the resulting rows lead to the head that the entry states.
// The state is nil for a new session.
func (s *State) derive(state host.State, e entry, bundles BundleSource) (result *derivation, err error) {
	defer recoverPanic(&err)
	lines := make([]byte, 0, 5*len(e.rows))
	for row, err := range Parse(e.rows) {
		if err != nil {
			return nil, err
		}
		if state == nil {
			state, err = s.models.newState(row, bundles)
			if err != nil {
				return nil, err
			}
		}
		lines, err = appendWithDerived(lines, state, row)
		if err != nil {
			return nil, err
		}
	}
	if state.Head() != e.after {
		return nil, errors.New("its engine derives other rows than the node that took the call")
	}
	result, err = newDerivation(e.before, state, lines)
	if err != nil {
		return nil, err
	}
	s.states.Add(e.name, state)
	return result, nil
}

// appendWithDerived applies a row to the state, and appends it to lines, followed by the rows that the engine derives from it.
func appendWithDerived(lines []byte, state host.State, row trace.StoredRow) ([]byte, error) {
	rows := []engine.Row{row.Row}
	if row.Kind == engine.Input {
		derived, err := state.Advance(row.Event())
		if err != nil {
			return nil, err
		}
		rows = append(rows, derived...)
	}
	for _, next := range rows {
		stored := state.Append(next, row.Time)
		lines = append(stored.AppendJSON(lines), '\n')
	}
	return lines, nil
}

// recoverPanic turns a panic in the engine into an error, so that it affects only one session. It must be deferred.
func recoverPanic(err *error) {
	if panicked := recover(); panicked != nil {
		*err = fmt.Errorf("%v", panicked)
	}
}

// takeState removes a session's state from the cache and brings it up to date. It returns nil for a new session.
func (s *State) takeState(r *record) (state host.State, err error) {
	defer recoverPanic(&err)
	state, _ = s.states.Peek(r.index)
	s.states.Remove(r.index)
	if r.Head.Seq == 0 {
		return nil, nil
	}
	return s.models.CatchUp(state, func(have trace.Head, whole bool) (Loaded, error) { return s.load(r, have, whole) }, s.bundle)
}

// Prepare decodes another node's proposal and derives its rows before it enters the log. That way the log holds
// nothing that the leader cannot derive, and many proposals can be derived in parallel.
func (s *State) Prepare(data []byte) (p Proposal, err error) {
	p.Data = data
	if len(data) == 0 {
		return p, nil
	}
	e, err := decode(s.keys, data, false)
	if err != nil {
		return p, proposalRefused(err)
	} else if e.op >= opRemove {
		return p, nil
	}
	var state host.State
	err = s.withLock(func() error {
		r, err := s.target(e)
		if err != nil {
			return err
		}
		state, err = s.takeState(r)
		return err
	})
	if err != nil {
		return p, err
	}
	bundles := s.Bundle
	if len(e.value) > 0 {
		bundles = func(string) ([]byte, error) { return e.value, nil }
	}
	p.result, err = s.derive(state, e, bundles)
	if err != nil {
		return p, proposalRefused(err)
	}
	return p, nil
}

func proposalRefused(cause error) error {
	return host.Unavailable(fmt.Sprintf("the leader has not taken the change, since %v; run one version of lockstepd on every node", cause))
}
