package group

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
)

// disk is the log as the library writes to it, on a disk that may be full.
type disk struct {
	*raftboltdb.BoltStore
	state   *fsm.State
	running atomic.Bool
	// trouble is why the last write to the log failed. The library tries again by itself.
	trouble atomic.Pointer[host.Unavailable]
}

func (d *disk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *disk) StoreLogs(entries []*raft.Log) error {
	err := d.BoltStore.StoreLogs(entries)
	if err == nil {
		d.trouble.Store(nil)
	} else {
		d.trouble.Store(new(host.Unavailable(fmt.Sprintf("this node cannot write its log (%v)", err))))
	}
	return err
}

// SetUint64 saves a term. The library panics if it cannot, so its goroutine ends here instead, and the node halts.
func (d *disk) SetUint64(key []byte, value uint64) error {
	err := d.BoltStore.SetUint64(key, value)
	if err != nil && d.running.Load() {
		d.state.Halt(fmt.Errorf("cannot write %s (%w); nothing is lost, so mend that and start the node again", logFile, err))
		runtime.Goexit()
	}
	return err
}
