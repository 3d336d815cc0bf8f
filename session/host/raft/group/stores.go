package group

import (
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/session/host/raft/fsm"
)

// stores are what a node keeps in its directory.
type stores struct {
	log       *raftboltdb.BoltStore
	snapshots raft.SnapshotStore
	latest    raft.SnapshotMeta
}

func (n *Node) openStores() (err error) {
	n.dir, err = lockDirectory(n.config.Dir, n.config.Patience)
	if err != nil {
		return err
	}
	n.undo = append(n.undo, n.dir.lock.Unlock)
	id, err := n.dir.identity(n.config.Keys)
	if err != nil {
		return err
	}
	n.id.Store(&id)
	n.stores.log, err = openLog(n.dir.Path(logFile))
	if err != nil {
		return lost(fmt.Sprintf("%s does not open (%v)", logFile, err))
	}
	n.undo = append(n.undo, n.stores.log.Close)
	n.State, err = fsm.Open(n.dir.Path(stateFile), n.config.Keys, n.config.Models, n.config.Log)
	if err != nil {
		return lost(fmt.Sprintf("%s does not open (%v)", stateFile, err))
	}
	n.undo = append(n.undo, n.State.Close)
	_ = os.Mkdir(n.dir.Path("snapshots"), 0o700) // the library would leave it open to all
	n.stores.snapshots, err = raft.NewFileSnapshotStoreWithLogger(n.config.Dir, 1, libraryLog(n.config.Log))
	if err != nil {
		return err
	}
	n.stores.latest, err = n.resume()
	if err != nil {
		return lost(err.Error())
	}
	return n.dir.SyncFolder(n.config.Dir)
}

// openLog keeps the list of free pages out of each commit: it is long after the log is cut back.
func openLog(path string) (*raftboltdb.BoltStore, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := walk(path, info.Size()); err != nil {
			return nil, err
		}
	}
	return raftboltdb.New(raftboltdb.Options{Path: path, MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, NoStatistics: true}})
}

// walk visits each page of a bolt file. Bolt does so itself to find the free ones, but panics at damage where nothing can recover.
func walk(path string, size int64) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > size {
			return fmt.Errorf("it has %d of its %d bytes", size, tx.Size())
		}
		return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			return bucket.ForEach(func(_, _ []byte) error { return nil })
		})
	})
}
