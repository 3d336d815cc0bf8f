package group

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/fsm"
)

// logStore wraps the Raft log, to handle write failures such as a full disk.
type logStore struct {
	*logFileStore
	state   *fsm.State
	running atomic.Bool
	// writeErr is why the last write to the log failed, or nil. The library retries by itself.
	writeErr atomic.Pointer[host.Unavailable]
}

func (d *logStore) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *logStore) StoreLogs(entries []*raft.Log) error {
	err := d.logFileStore.StoreLogs(entries)
	if err == nil {
		d.writeErr.Store(nil)
	} else {
		d.writeErr.Store(new(host.Unavailable(fmt.Sprintf("this node cannot write its log (%v)", err))))
	}
	return err
}

// SetUint64 saves a term. The library would panic on a failure, so this halts the node and ends the library's
// goroutine instead.
func (d *logStore) SetUint64(key []byte, value uint64) error {
	err := d.logFileStore.SetUint64(key, value)
	if err != nil && d.running.Load() {
		d.state.Halt(fmt.Errorf("cannot write %s (%w); nothing is lost, so fix that and start the node again", logFile, err))
		runtime.Goexit()
	}
	return err
}
