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

// These are the roles of a member.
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
	// Behind is how many log entries the node has yet to apply. Problem, if set, says why it applies none.
	Behind  uint64 `json:"behind"`
	Problem string `json:"problem,omitempty"`
	// Damaged is how many sessions are damaged on the node.
	Damaged int `json:"damaged,omitempty"`
	// Erasing means that the node's files may still hold a deleted session.
	Erasing bool `json:"erasing,omitempty"`
}

var (
	membersMethod      = Method[struct{}, []Member]{Name: "members"}
	removeMemberMethod = Method[string, Member]{Name: "expel", Writes: true}
)

func (n *Node) memberHandlers() []Handler {
	admit := func(request joinRequest) (struct{}, error) { return struct{}{}, n.admit(request) }
	return []Handler{joinMethod.Handle(admit), membersMethod.Handle(n.members), removeMemberMethod.Handle(n.removeMember)}
}

// Members lists the cluster's nodes by address. n is nil if this process is not a node.
func Members(ctx context.Context, c *Client, n *Node) ([]Member, error) {
	return membersMethod.Call(ctx, c, struct{}{}, n.members)
}

// RemoveMember removes the member with the given id or address.
func RemoveMember(ctx context.Context, c *Client, n *Node, name string) (Member, error) {
	return removeMemberMethod.Call(ctx, c, name, n.removeMember)
}

// PollMembers lists the members without a leader, as the node with the longest log knows them. Behind is then relative
// to that log.
func (c *Client) PollMembers(ctx context.Context) []Member {
	var longest answer
	for a := range c.queryStatuses(ctx, c.known()) {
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

// describe requests the status of each server except the leader, and returns them all as members.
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
	for a := range c.queryStatuses(ctx, others) {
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
		if a := answers[m.Address]; a.ID != m.ID || a.Erased < leader.ErasureRequests {
			m.Erasing = leader.ErasureRequests > 0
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

// removeMember removes a member on the leader, unless the working nodes would then not be a majority.
func (n *Node) removeMember(name string) (leaving Member, err error) {
	n.membershipMu.Lock()
	defer n.membershipMu.Unlock()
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
		return leaving, errors.New("the nodes that work would not be a majority without that one; first remove or fix those that are down")
	}
	// Ban the node first. If it has not yet saved that it had a vote, it would otherwise join again as a new node.
	if err := n.Apply(fsm.BanNode(n.config.Keys, leaving.ID)); err != nil && !errors.Is(err, host.ErrConflict) {
		return leaving, err
	}
	err = n.committed(n.raft.RemoveServer(raft.ServerID(leaving.ID), 0, leaderTimeout))
	if err == nil {
		n.config.Log.Info("a node was removed", "node", leaving.ID, "address", leaving.Address)
	}
	return leaving, err
}
