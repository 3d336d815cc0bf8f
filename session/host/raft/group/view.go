package group

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
)

// lookEvery is how often a node looks at who leads, beside being told.
const lookEvery = 100 * time.Millisecond

// view is who leads, as far as a process knows. Its context ends when that changes.
type view struct {
	ctx context.Context
	end context.CancelFunc
	// address is the leader's, if that is another node.
	address string
	// term is set if this node leads, and has applied all that earlier leaders committed.
	term *Term
	// since is when the last leader was lost, while there is none.
	since time.Time
	// outside means that the node has yet to join a cluster.
	outside bool
}

func (v *view) leaderless() bool { return v.address == "" && v.term == nil }

// standing is what the library says of the lead.
type standing struct {
	term    uint64
	leading bool
	leader  raft.ServerAddress
}

func (n *Node) standing() standing {
	for {
		now := standing{term: n.raft.CurrentTerm()}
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
	told := make(chan raft.Observation, 1)
	n.raft.RegisterObserver(raft.NewObserver(told, false, func(o *raft.Observation) bool {
		_, leader := o.Data.(raft.LeaderObservation)
		return leader
	}))
	n.show("", nil)
	n.loops.Go(func() {
		look := time.NewTicker(lookEvery)
		defer look.Stop()
		for last := (standing{}); n.ctx.Err() == nil; {
			if now := n.standing(); now != last {
				last = now
				if !n.follow(now) {
					last = standing{}
				}
			}
			select {
			case <-told:
			case <-look.C:
			case <-n.ctx.Done():
			}
		}
	})
}

// follow reports false if the node lost the lead before it could use it.
func (n *Node) follow(now standing) bool {
	if address := addressOf(now.leader); address != "" && address != n.view.Load().address {
		n.config.Log.Info("following the leader", "leader", address, "term", now.term)
	}
	n.show(addressOf(now.leader), nil)
	if !now.leading {
		return true
	}
	if n.await(n.raft.Barrier(0)) != nil || n.standing() != now {
		return false
	}
	if !n.Alone() {
		n.config.Log.Info("this node leads", "term", now.term)
	}
	n.show("", newTerm(n, now.term))
	return true
}

func (n *Node) show(address string, term *Term) {
	next := &view{address: address, term: term, since: time.Now(), outside: address == "" && !n.identity().Joined && !n.Votes()}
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

// leader is the node's way to the leader, for its client.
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
	if trouble := n.disk.trouble.Load(); trouble != nil && v.leaderless() {
		return nil, *trouble
	}
	return v, nil
}

// WhileLeading calls lead each time that the node takes the lead, with a context that ends when it loses it.
// It returns once ctx has ended, and lead has returned.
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
