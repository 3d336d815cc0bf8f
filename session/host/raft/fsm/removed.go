package fsm

import (
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// removedNodes is a kind of item that is the cluster's own. No caller can name it, and no backup holds it.
const removedNodes = "removed-node"

// Bar proposes that a node never be admitted again. It gives [host.ErrConflict] if that holds already.
func Bar(keys *trace.Keys, node string) Proposal {
	return Put(keys, removedNodes, host.Item{Key: node, Value: []byte{}})
}

// Barred tells whether [Bar] has been applied for a node.
func (s *State) Barred(node string) (bool, error) {
	item, err := s.Get(removedNodes, node)
	return item.Version > 0, err
}
