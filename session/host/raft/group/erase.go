package group

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// eraseInterval is how often a node looks for a request to erase. It is also how long the node then waits, so that the
// other nodes have copied the entries that it drops, and need no copy of the whole state.
const eraseInterval = 250 * time.Millisecond

// erasedKey is the key, among the log's stable values, of the count of erasure requests that this node has carried out.
var erasedKey = []byte("LockstepErased")

// erased returns how many erasure requests this node has carried out.
func (n *Node) erased() int64 {
	count, _ := n.stores.log.GetUint64(erasedKey) // The key is missing before the first request.
	return int64(count)
}

// eraseOnRequest clears the node's files of removed sessions after each request, until the node is closed.
func (n *Node) eraseOnRequest() {
	warnings := &throttledLog{log: n.config.Log}
	var erasedCommits int64
	for n.pause(eraseInterval) {
		requests, err := n.State.ErasureRequests()
		lateCommits := n.State.LateCommits()
		if err != nil || requests == 0 || requests == n.erased() && lateCommits == erasedCommits {
			continue
		}
		upTo := n.State.Applied()
		if !n.pause(eraseInterval) {
			return
		}
		err = n.erase(upTo)
		if err == nil {
			err = n.stores.log.SetUint64(erasedKey, uint64(requests))
		}
		switch {
		case err == nil:
			erasedCommits = lateCommits
		case errors.Is(err, errLogClosed):
			n.State.Halt(fmt.Errorf("%w; nothing is lost, so fix that and start the node again", err))
		case n.ctx.Err() == nil:
			warnings.logThrottled(slog.LevelWarn, "deleted sessions cannot be erased from this node's files yet: "+err.Error())
		}
	}
}

// pause waits, and reports whether the node still runs.
func (n *Node) pause(length time.Duration) bool {
	select {
	case <-n.ctx.Done():
		return false
	case <-n.State.Halted():
		return false
	case <-time.After(length):
		return true
	}
}

// erase removes from the node's files all that the entries up to an index have deleted, and those entries themselves.
func (n *Node) erase(upTo uint64) error {
	if err := n.truncateLog(upTo); err != nil {
		return err
	}
	if err := n.stores.log.rewrite(); err != nil {
		return err
	}
	return n.State.ZeroFreePages()
}

// truncateLog takes a snapshot that drops the entries up to an index. That snapshot has only a header, and replaces any
// whole one that the node has received.
func (n *Node) truncateLog(upTo uint64) error {
	last, err := n.stores.log.LastIndex()
	if err != nil {
		return err
	}
	usual := n.raft.ReloadableConfig()
	shortened := usual
	shortened.TrailingLogs = last - min(last, upTo)
	if err := n.raft.ReloadConfig(shortened); err != nil {
		return err
	}
	err = n.await(n.raft.Snapshot())
	err = errors.Join(err, n.raft.ReloadConfig(usual))
	if err != nil {
		return err
	}
	// After a restart, or a whole snapshot, the state may be ahead of what the library has applied.
	snapshots, err := n.stores.snapshots.List()
	if err == nil && (len(snapshots) == 0 || snapshots[0].Index < upTo) {
		return errors.New("the node has not caught up with its log")
	}
	return err
}

// removePartialCopies removes the copies of the state that a crash left unfinished, which may hold deleted sessions.
func (d directory) removePartialCopies() {
	snapshots, _ := d.Names(d.Path("snapshots"))
	for _, name := range snapshots {
		if filepath.Ext(name) == ".tmp" {
			_ = atomicfile.RemoveAll(d.Path("snapshots", name))
		}
	}
	names, _ := d.Names(d.Dir)
	for _, name := range names {
		if isSending, _ := filepath.Match(sendingPattern, name); isSending || slices.Contains([]string{stateFile + ".new", logFile + ".new"}, name) {
			_ = atomicfile.Remove(d.Path(name))
		}
	}
}
