package group

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
)

// Recover turns a stopped node into a new one-node cluster, with everything in its log. Use it when a majority is
// permanently lost.
func Recover(config Config) (err error) {
	if !IsNode(config.Dir) {
		return fmt.Errorf("%s is not a node's directory", config.Dir)
	}
	n := &Node{config: config, cancel: func() {}}
	defer func() { err = errors.Join(err, n.Close()) }()
	if err := n.openStores(); err != nil {
		return fmt.Errorf("cannot use %s: %w", config.Dir, err)
	}
	id := n.identity()
	log := n.stores.log
	first, _ := log.FirstIndex()
	last, err := log.LastIndex()
	if err != nil || max(last, n.stores.latest.Index) == 0 {
		return errors.Join(fmt.Errorf("the node in %s has never had a copy of the log; recover another", config.Dir), err)
	}
	term := n.stores.latest.Term
	for index := n.stores.latest.Index + 1; index <= last; index++ {
		var entry raft.Log
		if err := log.GetLog(index, &entry); err != nil {
			return fmt.Errorf("entry %d of the log: %w", index, err)
		}
		n.State.Apply(&entry)
		term = entry.Term
	}
	snapshot, err := n.State.Snapshot()
	if err != nil {
		return err
	}
	// A new cluster id makes the node ignore the old nodes if they come back.
	if err := n.updateIdentity(func(id *identity) {
		id.Cluster = newID()
		id.Joined = true
	}); err != nil {
		return err
	}
	index := max(last, n.stores.latest.Index, n.State.Applied()) + 1
	alone := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id.ID), Address: serverAddress(id.ID, id.Address)}}}
	_, encoder := raft.NewInmemTransport("")
	sink, err := n.stores.snapshots.Create(raft.SnapshotVersionMax, index, term, alone, index, encoder)
	if err != nil {
		return err
	}
	if err := snapshot.Persist(sink); err != nil {
		return err
	}
	return log.DeleteRange(first, last)
}
