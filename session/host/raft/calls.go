package raft

import (
	"context"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/group"
	"github.com/lockstep/lockstep/trace"
)

type none struct{}

// read is a question that the leader answers from its state.
type read[In, Out any] struct {
	name   string
	answer func(*fsm.State, In) (Out, error)
}

func (r read[In, Out]) call(ctx context.Context, h *Store, in In) (Out, error) {
	return group.Method[In, Out]{Name: r.name}.Call(ctx, h.client, in, func(in In) (Out, error) { return r.answer(h.state, in) })
}

func (r read[In, Out]) handler(h *Store) group.Handler {
	return group.Method[In, Out]{Name: r.name}.Handle(func(in In) (Out, error) { return r.answer(h.state, in) })
}

// lacking asks for what a copy of a case lacks.
type lacking struct {
	Index string
	Have  trace.Head
	Whole bool
	// Reserve asks that the session be kept for the asker for a moment.
	Reserve bool
}

type rowsFrom struct {
	Index string
	From  int64
}

var (
	ping      = read[none, none]{"ping", func(s *fsm.State, _ none) (none, error) { return none{}, s.Err() }}
	load      = read[lacking, fsm.Loaded]{"load", func(s *fsm.State, l lacking) (fsm.Loaded, error) { return s.Load(l.Index, l.Have, l.Whole) }}
	rowsPage  = read[rowsFrom, []byte]{"rows", func(s *fsm.State, r rowsFrom) ([]byte, error) { return s.Rows(r.Index, r.From) }}
	bundle    = read[string, []byte]{"bundle", (*fsm.State).Bundle}
	isPinned  = read[string, bool]{"pinned", (*fsm.State).Pinned}
	list      = read[bool, []fsm.Listed]{"list", (*fsm.State).List}
	find      = read[host.Filter, []host.Entry]{"find", (*fsm.State).Find}
	getItem   = read[[2]string, host.Item]{"item", func(s *fsm.State, name [2]string) (host.Item, error) { return s.Get(name[0], name[1]) }}
	allItems  = read[string, []host.Item]{"items", (*fsm.State).All}
	itemKinds = read[none, []string]{"kinds", func(s *fsm.State, _ none) ([]string, error) { return s.Kinds() }}

	proposeMethod = group.Method[[]byte, none]{Name: "propose", Writes: true}
)

func (h *Store) handlers() []group.Handler {
	return []group.Handler{ping.handler(h), rowsPage.handler(h), bundle.handler(h), isPinned.handler(h), list.handler(h), find.handler(h),
		getItem.handler(h), allItems.handler(h), itemKinds.handler(h),
		group.Method[lacking, fsm.Loaded]{Name: load.name}.Handle(h.loadForOther), proposeMethod.Handle(h.applyForOther)}
}

func (h *Store) propose(ctx context.Context, p fsm.Proposal) error {
	_, err := proposeMethod.Call(ctx, h.client, p.Data, func([]byte) (none, error) { return none{}, h.node.Apply(p) })
	return err
}

func (h *Store) loadForOther(l lacking) (fsm.Loaded, error) {
	if l.Reserve {
		h.turns.reserve(l.Index)
	}
	return load.answer(h.state, l)
}

func (h *Store) applyForOther(data []byte) (none, error) {
	p, err := h.state.Rehearse(data)
	if err == nil {
		err = h.node.Apply(p)
	}
	if index := p.Session(); index != "" {
		h.turns.unreserve(index)
		h.notice(index)
	}
	return none{}, err
}
