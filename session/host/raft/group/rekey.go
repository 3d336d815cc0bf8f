package group

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
)

var errRekeyInterrupted = errors.New("replacing its secret was interrupted; nothing is lost, so run `lockstepd key replace-secret` on it again")

// Rekey carries out a [host.Rekey] in the directory of a stopped node. Each node of a cluster needs it. Every entry keeps
// its place in the log, so the nodes need not be equally up to date. newKey is the text of the new key's file.
func Rekey(config Config, rekey host.Rekey, newKey []byte) (err error) {
	if !IsNode(config.Dir) {
		return fmt.Errorf("%s is not a node's directory; run this for each node, with its --data-dir", config.Dir)
	}
	config.Keys = rekey.Old
	n := &Node{config: config, cancel: func() {}}
	n.dir, err = lockDirectory(config.Dir, config.LockTimeout)
	if errors.Is(err, ErrInUse) {
		return fmt.Errorf("a node is running in %s, so nothing was changed; stop every node first", config.Dir)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.dir.lock.Unlock()) }()
	if err := n.rekey(rekey); err != nil {
		return fmt.Errorf("cannot replace the secret in %s: %w", config.Dir, err)
	}
	return n.dir.replaceOwnKey(rekey, newKey)
}

func (n *Node) rekey(rekey host.Rekey) error {
	var id identity
	text, err := n.dir.Read(n.dir.Path(identityFile))
	if err != nil {
		return err
	}
	_ = json.Unmarshal(text, &id) // Opening the stores reports a damaged file.
	switch {
	case id.NextKey == "" && id.Key == rekey.New.ID():
		return nil
	case id.NextKey == "":
		id, err = n.beginRekey(rekey)
		if err != nil {
			return err
		}
	case id.Key != rekey.Old.ID() || id.NextKey != rekey.New.ID():
		return fmt.Errorf("an interrupted run began to replace the key %s with %s; pass the same two key files to finish it", id.Key, id.NextKey)
	}
	if err := fsm.RekeyFile(n.dir.Path(stateFile), rekey); err != nil {
		return err
	}
	if err := rekeyLog(n.dir.Path(logFile), rekey); err != nil {
		return err
	}
	id.Key = id.NextKey
	id.NextKey = ""
	return n.dir.save(id)
}

// beginRekey checks that the directory opens under the old key, and then marks it, so that no node starts in it.
func (n *Node) beginRekey(rekey host.Rekey) (identity, error) {
	err := n.openLockedStores()
	if err == nil {
		err = n.dropWholeSnapshot()
	}
	err = errors.Join(err, n.Close())
	if err != nil {
		return identity{}, err
	}
	id := n.identity()
	id.NextKey = rekey.New.ID()
	return id, n.dir.save(id)
}

// dropWholeSnapshot replaces the latest snapshot, which may hold values under the old key, with one that has only a
// header. Opening the stores has brought the state machine up to it.
func (n *Node) dropWholeSnapshot() error {
	latest := n.stores.latest
	if latest.Index == 0 {
		return nil
	}
	snapshot, err := n.State.Snapshot()
	if err != nil {
		return err
	}
	_, encoder := raft.NewInmemTransport("")
	sink, err := n.stores.snapshots.Create(raft.SnapshotVersionMax, latest.Index, latest.Term, latest.Configuration, latest.ConfigurationIndex, encoder)
	if err != nil {
		return err
	}
	return snapshot.Persist(sink)
}

func rekeyLog(path string, rekey host.Rekey) (err error) {
	log, err := openLog(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	first, err := log.FirstIndex()
	if err != nil {
		return err
	}
	last, err := log.LastIndex()
	if err != nil {
		return err
	}
	var batch []*raft.Log
	for index := first; index <= last; index++ {
		entry := &raft.Log{}
		err := log.GetLog(index, entry)
		if errors.Is(err, raft.ErrLogNotFound) || err == nil && entry.Type != raft.LogCommand { // A snapshot may leave a gap.
			continue
		}
		if err == nil {
			entry.Data, err = fsm.RekeyEntry(entry.Data, rekey)
		}
		if err != nil {
			return fmt.Errorf("entry %d of the log: %w", index, err)
		}
		if entry.Data != nil {
			batch = append(batch, entry)
		}
		if len(batch) == maxBatch {
			if err := log.StoreLogs(batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	return log.StoreLogs(batch)
}

// replaceOwnKey overwrites the key that a node made for itself, if that is the old one.
func (d directory) replaceOwnKey(rekey host.Rekey, newKey []byte) error {
	text, err := d.Read(d.Path(keyFile))
	if err != nil {
		return err
	}
	if own, _ := home.ParseKey(text); own == nil || own.ID() != rekey.Old.ID() {
		return nil
	}
	if err := d.KeepReplacedKey(rekey.Old); err != nil {
		return err
	}
	return d.Replace(d.Path(keyFile), newKey)
}
