package group

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/hashicorp/raft"
)

// resume makes sure that the state has got as far as the latest snapshot, and returns that. It is zero if there is none.
func (n *Node) resume() (latest raft.SnapshotMeta, err error) {
	all, err := n.stores.snapshots.List()
	if err != nil || len(all) == 0 {
		return latest, err
	}
	_, stored, err := n.stores.snapshots.Open(all[0].ID)
	if err != nil {
		return latest, err
	}
	defer stored.Close()
	return *all[0], n.State.Restore(stored)
}

// copying is a transport that sends the state as it is now, in the place of a snapshot that only marks it.
// That may be ahead of the snapshot's place in the log, which is safe: it holds only committed entries.
type copying struct {
	inOrder
	node *Node
}

func (c copying) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, _ io.Reader) error {
	n := c.node
	// The library keeps trying a node that is down, and each try would copy the whole state.
	if there := n.ask(n.ctx, addressOf(target)); there.ID != string(id) || there.Cluster != n.cluster() || there.Problem != "" {
		return cmp.Or(there.err, errors.New("the node cannot take it now"))
	}
	file, err := os.CreateTemp(n.dir.Dir, "sending-*")
	if err != nil {
		return err
	}
	_ = os.Remove(file.Name()) // where an open file can be removed, a crash then leaves nothing
	defer os.Remove(file.Name())
	defer file.Close()
	err = n.State.Dump(file)
	if err == nil {
		request.Size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		return err
	}
	n.config.Log.Info("sending a node a copy of the state", "node", id, "bytes", request.Size)
	return c.NetworkTransport.InstallSnapshot(id, target, request, response, io.NewSectionReader(file, 0, request.Size))
}
