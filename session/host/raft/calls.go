package raft

import (
	"context"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
	"github.com/lockstep/lockstep/session/host/raft/group"
	"github.com/lockstep/lockstep/trace"
)

type empty struct{}

// query is a read that the leader answers from its state machine. Its name identifies it between nodes, and must not
// change.
type query[In, Out any] struct {
	name   string
	answer func(*fsm.State, In) (Out, error)
}

func (r query[In, Out]) call(ctx context.Context, h *Store, in In) (Out, error) {
	return group.Method[In, Out]{Name: r.name}.Call(ctx, h.client, in, func(in In) (Out, error) { return r.answer(h.machine, in) })
}

func (r query[In, Out]) handler(h *Store) group.Handler {
	return group.Method[In, Out]{Name: r.name}.Handle(func(in In) (Out, error) { return r.answer(h.machine, in) })
}

// loadRequest asks for what a copy of a session's state, which ends at Have, needs to be up to date.
type loadRequest struct {
	Index string
	Have  trace.Head
	// Whole asks for the record from its first row, without a snapshot.
	Whole bool
	// Reserve asks the leader to hold the session's lock for the requesting node for a moment.
	Reserve bool
}

type rowsRequest struct {
	Index string
	From  int64
}

var (
	pingQuery      = query[empty, empty]{"ping", func(s *fsm.State, _ empty) (empty, error) { return empty{}, s.Err() }}
	loadQuery      = query[loadRequest, fsm.Loaded]{"load", func(s *fsm.State, l loadRequest) (fsm.Loaded, error) { return s.Load(l.Index, l.Have, l.Whole) }}
	rowsQuery      = query[rowsRequest, []byte]{"rows", func(s *fsm.State, r rowsRequest) ([]byte, error) { return s.Rows(r.Index, r.From) }}
	bundleQuery    = query[string, []byte]{"bundle", (*fsm.State).Bundle}
	isPinnedQuery  = query[string, bool]{"pinned", (*fsm.State).IsPinned}
	listQuery      = query[bool, []fsm.Listed]{"list", (*fsm.State).List}
	findQuery      = query[host.Filter, []host.Entry]{"find", (*fsm.State).Find}
	getItemQuery   = query[[2]string, host.Item]{"item", func(s *fsm.State, name [2]string) (host.Item, error) { return s.Get(name[0], name[1]) }}
	allItemsQuery  = query[string, []host.Item]{"items", (*fsm.State).All}
	erasuresQuery  = query[empty, int64]{"erasures", func(s *fsm.State, _ empty) (int64, error) { return s.ErasureRequests() }}
	itemKindsQuery = query[empty, []string]{"kinds", func(s *fsm.State, _ empty) ([]string, error) { return s.Kinds() }}

	proposeMethod = group.Method[[]byte, empty]{Name: "propose", Writes: true}
)

// handlers returns the calls that other nodes may forward to this one.
func (h *Store) handlers() []group.Handler {
	return []group.Handler{
		pingQuery.handler(h),
		rowsQuery.handler(h),
		bundleQuery.handler(h),
		isPinnedQuery.handler(h),
		listQuery.handler(h),
		findQuery.handler(h),
		getItemQuery.handler(h),
		allItemsQuery.handler(h),
		itemKindsQuery.handler(h),
		erasuresQuery.handler(h),
		group.Method[loadRequest, fsm.Loaded]{Name: loadQuery.name}.Handle(h.loadForRemote),
		proposeMethod.Handle(h.applyForRemote),
	}
}

// propose has the leader append a proposal, and returns once it is committed and applied there.
func (h *Store) propose(ctx context.Context, p fsm.Proposal) error {
	_, err := proposeMethod.Call(ctx, h.client, p.Data, func([]byte) (empty, error) { return empty{}, h.node.Apply(p) })
	return err
}

// loadForRemote answers another process's load on the leader.
func (h *Store) loadForRemote(l loadRequest) (fsm.Loaded, error) {
	if l.Reserve {
		h.sessionLocks.reserve(l.Index)
	}
	return loadQuery.answer(h.machine, l)
}

// applyForRemote checks and appends another process's proposal on the leader.
func (h *Store) applyForRemote(data []byte) (empty, error) {
	p, err := h.machine.Prepare(data)
	if err == nil {
		err = h.node.Apply(p)
	}
	if index := p.Session(); index != "" {
		h.sessionLocks.unreserve(index)
		h.noticeRemoteCommit(index)
	}
	return empty{}, err
}
