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

// stores are the Raft library's stores in a node's directory.
type stores struct {
	log       *logFileStore
	snapshots raft.SnapshotStore
	latest    raft.SnapshotMeta
}

func (n *Node) openStores() (err error) {
	n.dir, err = lockDirectory(n.config.Dir, n.config.LockTimeout)
	if err != nil {
		return err
	}
	n.cleanups = append(n.cleanups, n.dir.lock.Unlock)
	return n.openLockedStores()
}

// openLockedStores opens the stores in a directory whose lock this process holds.
func (n *Node) openLockedStores() error {
	id, err := n.dir.identity(n.config.Keys)
	if err != nil {
		return err
	}
	n.id.Store(&id)
	n.dir.removePartialCopies()
	n.stores.log, err = openLogFile(n.dir.Path(logFile))
	if err != nil {
		return damagedDirectoryError(fmt.Sprintf("%s does not open (%v)", logFile, err))
	}
	n.cleanups = append(n.cleanups, n.stores.log.Close)
	n.State, err = fsm.Open(n.dir.Path(stateFile), n.config.Keys, n.config.Models, n.config.Log)
	if err != nil {
		return damagedDirectoryError(fmt.Sprintf("%s does not open (%v)", stateFile, err))
	}
	n.cleanups = append(n.cleanups, n.State.Close)
	_ = os.Mkdir(n.dir.Path("snapshots"), 0o700) // The library would make it readable by everyone.
	n.stores.snapshots, err = raft.NewFileSnapshotStoreWithLogger(n.config.Dir, 1, libraryLog(n.config.Log))
	if err != nil {
		return err
	}
	n.stores.latest, err = n.restoreLatestSnapshot()
	if err != nil {
		return damagedDirectoryError(err.Error())
	}
	return n.dir.SyncFolder(n.config.Dir)
}

// openLog opens the Raft log. Commits do not write bolt's list of free pages, because it is long after the log is
// compacted.
func openLog(path string) (*raftboltdb.BoltStore, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := checkBoltFile(path, info.Size()); err != nil {
			return nil, err
		}
	}
	return raftboltdb.New(raftboltdb.Options{Path: path, MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, NoStatistics: true}})
}

// checkBoltFile reads every page of a bolt file, and returns an error if it is damaged. Bolt does the same to find the
// free pages, but then panics where the panic cannot be recovered.
func checkBoltFile(path string, size int64) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%v", panicked)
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
