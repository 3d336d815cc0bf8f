package group

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/hashicorp/raft"
)

// restoreLatestSnapshot makes sure that the state machine has reached the latest snapshot, and returns that snapshot's
// metadata, which is zero if there is none.
func (n *Node) restoreLatestSnapshot() (latest raft.SnapshotMeta, err error) {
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

// snapshotTransport sends the whole current state in place of a stored snapshot, which has only a header. The state
// may be ahead of the snapshot's index in the log. That is safe, because it holds only committed entries.
type snapshotTransport struct {
	orderedTransport
	node *Node
}

func (c snapshotTransport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, _ io.Reader) error {
	n := c.node
	// The library keeps trying a node that is down, and each try would copy the whole state.
	if remote := n.ask(n.ctx, addressOf(target)); remote.ID != string(id) || remote.Cluster != n.cluster() || remote.Problem != "" {
		return cmp.Or(remote.err, errors.New("the node cannot take it now"))
	}
	file, err := os.CreateTemp(n.dir.Dir, sendingPattern)
	if err != nil {
		return err
	}
	_ = os.Remove(file.Name()) // On systems that can remove an open file, a crash then leaves nothing behind.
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
