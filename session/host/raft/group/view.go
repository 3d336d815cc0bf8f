package group

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
)

// pollInterval is how often a node checks who the leader is, in addition to the library's notifications.
const pollInterval = 100 * time.Millisecond

// view is what a process knows about who the leader is. Its context ends when that changes.
type view struct {
	ctx context.Context
	end context.CancelFunc
	// address is the leader's, if that is another node.
	address string
	// term is set if this node leads, and has applied all that earlier leaders committed.
	term *Term
	// since is when the last leader was lost, while there is none.
	since time.Time
	// notJoined means that the node has not joined a cluster yet.
	notJoined bool
}

func (v *view) leaderless() bool { return v.address == "" && v.term == nil }

// leadership is what the library reports about the leader.
type leadership struct {
	term    uint64
	leading bool
	leader  raft.ServerAddress
}

// leadership returns values that all belong to the same term.
func (n *Node) leadership() leadership {
	for {
		now := leadership{term: n.raft.CurrentTerm()}
		role := n.raft.State()
		now.leading = role == raft.Leader
		if role == raft.Follower {
			now.leader, _ = n.raft.LeaderWithID()
		}
		if n.raft.CurrentTerm() == now.term {
			return now
		}
	}
}

// watch keeps the node's view up to date.
func (n *Node) watch() {
	observations := make(chan raft.Observation, 1)
	n.raft.RegisterObserver(raft.NewObserver(observations, false, func(o *raft.Observation) bool {
		_, leader := o.Data.(raft.LeaderObservation)
		return leader
	}))
	n.publishView("", nil)
	n.loops.Go(func() {
		look := time.NewTicker(pollInterval)
		defer look.Stop()
		for last := (leadership{}); n.ctx.Err() == nil; {
			if now := n.leadership(); now != last {
				last = now
				if !n.updateView(now) {
					last = leadership{}
				}
			}
			select {
			case <-observations:
			case <-look.C:
			case <-n.ctx.Done():
			}
		}
	})
}

// updateView publishes a change of leader. It returns false if this node lost its leadership before it could use it.
func (n *Node) updateView(now leadership) bool {
	if address := addressOf(now.leader); address != "" && address != n.view.Load().address {
		n.config.Log.Info("following the leader", "leader", address, "term", now.term)
	}
	n.publishView(addressOf(now.leader), nil)
	if !now.leading {
		return true
	}
	if n.await(n.raft.Barrier(0)) != nil || n.leadership() != now {
		return false
	}
	if !n.Alone() {
		n.config.Log.Info("this node leads", "term", now.term)
	}
	n.publishView("", newTerm(n, now.term))
	return true
}

// publishView replaces the current view, and ends the context of the previous one.
func (n *Node) publishView(address string, term *Term) {
	next := &view{address: address, term: term, since: time.Now(), notJoined: address == "" && !n.identity().Joined && !n.IsVoter()}
	next.ctx, next.end = context.WithCancel(n.ctx)
	if term != nil {
		term.ctx = next.ctx
	}
	last := n.view.Load()
	if last != nil && last.leaderless() {
		next.since = last.since
	}
	n.view.Store(next)
	if last != nil {
		last.end()
	}
}

// leader returns the current view for the node's client, or the reason why the node cannot serve calls.
func (n *Node) leader(context.Context) (*view, error) {
	select {
	case <-n.State.Halted():
		return nil, n.State.Err()
	case <-n.ctx.Done():
		return nil, host.Unavailable("this node is shutting down")
	default:
	}
	if n.removed.Load() {
		return nil, errRemoved
	}
	v := n.view.Load()
	if writeErr := n.logStore.writeErr.Load(); writeErr != nil && v.leaderless() {
		return nil, *writeErr
	}
	return v, nil
}

// WhileLeading calls lead each time the node becomes the leader, with a context that ends when it stops being the
// leader. It returns once ctx has ended and lead has returned.
func (n *Node) WhileLeading(ctx context.Context, lead func(context.Context)) {
	for ctx.Err() == nil && n.ctx.Err() == nil {
		v := n.view.Load()
		during, end := context.WithCancel(v.ctx)
		forget := context.AfterFunc(ctx, end)
		if v.term != nil {
			lead(during)
		}
		<-during.Done()
		forget()
		end()
	}
}
