package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
)

// The roles of a member.
const (
	Leader   = "leader"
	Follower = "follower"
	Joining  = "joining"
)

// Member is a node as the leader sees it.
type Member struct {
	ID      string `json:"node"`
	Address string `json:"address"`
	Role    string `json:"role"`
	// Behind is how many entries of the log it has yet to take up, unless Problem says why it takes up none.
	Behind  uint64 `json:"behind"`
	Problem string `json:"problem,omitempty"`
	// Damaged counts the sessions that it could not follow.
	Damaged int `json:"damaged,omitempty"`
}

var (
	membersMethod = Method[struct{}, []Member]{Name: "members"}
	expelMethod   = Method[string, Member]{Name: "expel", Writes: true}
)

func (n *Node) memberHandlers() []Handler {
	admit := func(asked application) (struct{}, error) { return struct{}{}, n.admit(asked) }
	return []Handler{joinMethod.Handle(admit), membersMethod.Handle(n.members), expelMethod.Handle(n.expel)}
}

// Members lists the cluster's nodes by address. The node is nil for a client that is none.
func Members(ctx context.Context, c *Client, n *Node) ([]Member, error) {
	return membersMethod.Call(ctx, c, struct{}{}, n.members)
}

// Expel removes the member that has an id or an address.
func Expel(ctx context.Context, c *Client, n *Node, name string) (Member, error) {
	return expelMethod.Call(ctx, c, name, n.expel)
}

// Roll lists the members with no leader's help, as the node with the longest log knows them. Behind then counts from that log.
func (c *Client) Roll(ctx context.Context) []Member {
	var longest answer
	for a := range c.survey(ctx, c.known()) {
		if a.Logged > longest.Logged {
			longest = a
		}
	}
	return c.describe(ctx, longest.Servers, status{}, func(s status) uint64 { return s.Logged })
}

func (n *Node) members(struct{}) ([]Member, error) {
	own := n.status()
	return n.describe(n.ctx, own.Servers, own, func(s status) uint64 { return s.Applied }), nil
}

// describe asks each member but the leader, if there is one, how it is.
func (c *Client) describe(ctx context.Context, servers []raft.Server, leader status, progress func(status) uint64) (members []Member) {
	var others []string
	answers := map[string]answer{}
	furthest := progress(leader)
	for _, server := range servers {
		if address := addressOf(server.Address); string(server.ID) == leader.ID {
			answers[address] = answer{status: leader}
		} else {
			others = append(others, address)
		}
	}
	for a := range c.survey(ctx, others) {
		answers[a.address] = a
		if leader.ID == "" {
			furthest = max(furthest, progress(a.status))
		}
	}
	for _, server := range servers {
		m := Member{ID: string(server.ID), Address: addressOf(server.Address), Role: Follower}
		switch a := answers[m.Address]; {
		case a.err != nil:
			m.Problem = a.err.Error()
		case a.ID != m.ID:
			m.Problem = "another node answers at its address"
		default:
			m.Behind = furthest - min(furthest, progress(a.status))
			m.Problem = a.Problem
			m.Damaged = a.Damaged
		}
		if m.ID == leader.ID {
			m.Role = Leader
		} else if server.Suffrage != raft.Voter {
			m.Role = Joining
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Address, b.Address) })
	return members
}

func (n *Node) expel(name string) (leaving Member, err error) {
	n.changing.Lock()
	defer n.changing.Unlock()
	members, _ := n.members(struct{}{})
	voters := 0
	working := 0
	for _, m := range members {
		if leaving.ID == "" && (m.ID == name || m.Address == name) {
			leaving = m
		} else if m.Role != Joining {
			voters++
			if m.Problem == "" {
				working++
			}
		}
	}
	switch {
	case leaving.ID == "":
		return leaving, fmt.Errorf("no node has the id or the address %q; `lockstepd cluster status` lists them", name)
	case voters == 0:
		return leaving, errors.New("that is the cluster's last node")
	case working <= voters/2:
		return leaving, errors.New("the nodes that work would be no majority without that one; first remove or mend those that are down")
	}
	// A node that is removed before it has noted its vote would apply again as a new one.
	if err := n.Apply(fsm.Bar(n.config.Keys, leaving.ID)); err != nil && !errors.Is(err, host.ErrConflict) {
		return leaving, err
	}
	err = n.committed(n.raft.RemoveServer(raft.ServerID(leaving.ID), 0, patience))
	if err == nil {
		n.config.Log.Info("a node was removed", "node", leaving.ID, "address", leaving.Address)
	}
	return leaving, err
}
