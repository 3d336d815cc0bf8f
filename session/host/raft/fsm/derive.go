package fsm

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// reduce hands an entry's inputs to the engine, and holds the rows that it derives to the entry's hash. The case is nil for a new session.
func (s *State) reduce(c host.State, e entry, bundles Bundles) (worked *outcome, err error) {
	defer survive(&err)
	lines := make([]byte, 0, 5*len(e.rows))
	for row, err := range Parse(e.rows) {
		if err == nil && c == nil {
			c, err = s.models.newCase(row, bundles)
		}
		var derivedRows []engine.Row
		if err == nil && row.Kind == engine.Input {
			derivedRows, err = c.Advance(row.Event())
		}
		if err != nil {
			return nil, err
		}
		lines = append(c.Append(row.Row, row.Time).AppendJSON(lines), '\n')
		for _, derived := range derivedRows {
			lines = append(c.Append(derived, row.Time).AppendJSON(lines), '\n')
		}
	}
	if c.Head() != e.after {
		return nil, errors.New("its engine derives other rows than the node that took the call")
	}
	worked, err = outcomeOf(e.before, c, lines)
	if err == nil {
		s.cases.Add(e.name, c)
	}
	return worked, err
}

// survive keeps a fault in the engine to the one session.
func survive(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("%v", fault)
	}
}

// caseOf takes a session's case out of the reducer's cache, and brings it up to date. It is nil for a new session.
func (s *State) caseOf(r *record) (c host.State, err error) {
	defer survive(&err)
	c, _ = s.cases.Peek(r.index)
	s.cases.Remove(r.index)
	if r.Head.Seq == 0 {
		return nil, nil
	}
	return s.models.Fold(c, func(have trace.Head, whole bool) (Loaded, error) { return s.load(r, have, whole) }, s.bundle)
}

// Rehearse takes another node's proposal, and runs the reducer on it before it enters the log. So the
// log holds nothing that the leader cannot derive, and many proposals are worked out at once.
func (s *State) Rehearse(data []byte) (p Proposal, err error) {
	p.Data = data
	if len(data) == 0 {
		return p, nil
	}
	e, err := decode(s.keys, data, false)
	if err != nil {
		return p, refused(err)
	} else if e.op >= opRemove {
		return p, nil
	}
	var c host.State
	err = s.use(func() error {
		r, err := s.target(e)
		if err == nil {
			c, err = s.caseOf(r)
		}
		return err
	})
	if err != nil {
		return p, err
	}
	bundles := s.Bundle
	if len(e.value) > 0 {
		bundles = func(string) ([]byte, error) { return e.value, nil }
	}
	p.worked, err = s.reduce(c, e, bundles)
	if err != nil {
		return p, refused(err)
	}
	return p, nil
}

func refused(cause error) error {
	return host.Unavailable(fmt.Sprintf("the leader has not taken the change, since %v; run one version of lockstepd on every node", cause))
}
