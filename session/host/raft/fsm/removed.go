package fsm

import (
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// removedNodes is a kind of item that only the cluster uses. Callers cannot name it, and backups do not include it.
const removedNodes = "removed-node"

// BanNode returns a proposal to never admit a node again. Applying it fails with [host.ErrConflict] if the node is
// already banned.
func BanNode(keys *trace.Keys, node string) Proposal {
	return Put(keys, removedNodes, host.Item{Key: node, Value: []byte{}})
}

// IsBanned reports whether [BanNode] has been applied for a node.
func (s *State) IsBanned(node string) (bool, error) {
	item, err := s.Get(removedNodes, node)
	return item.Version > 0, err
}
