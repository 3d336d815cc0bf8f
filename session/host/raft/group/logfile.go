package group

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// rewriteBatchBytes is how much is copied in one transaction when the log's file is rewritten.
const rewriteBatchBytes = 16 << 20

// errLogClosed means that the log's file could not be opened again after it was rewritten.
var errLogClosed = errors.New(logFile + " does not open again")

// logFileStore implements [raft.LogStore] and [raft.StableStore] on a bolt file that can be rewritten while it is in use.
type logFileStore struct {
	path string
	// mu is held for reading to use the store, and for writing to replace it.
	mu    sync.RWMutex
	store *raftboltdb.BoltStore
}

func openLogFile(path string) (*logFileStore, error) {
	store, err := openLog(path)
	if err != nil {
		return nil, err
	}
	return &logFileStore{path: path, store: store}, nil
}

// rewrite replaces the file with a copy that has no free pages, since bolt leaves deleted entries in those.
func (l *logFileStore) rewrite() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.store.Close(); err != nil {
		return fmt.Errorf("%w: %w", errLogClosed, err)
	}
	copyErr := replaceWithCompactCopy(l.path)
	store, err := openLog(l.path)
	if err != nil {
		return fmt.Errorf("%w: %w", errLogClosed, err)
	}
	l.store = store
	return copyErr
}

func replaceWithCompactCopy(path string) error {
	temp, err := atomicfile.CreateLocked(atomicfile.OS{}, path, 0o600)
	if err != nil {
		return err
	}
	defer temp.Discard()
	if err := temp.Close(); err != nil { // Bolt opens the empty file by its path, and syncs what it writes.
		return err
	}
	if err := copyBoltFile(temp.Path(), path); err != nil {
		return err
	}
	if err := temp.Commit(); err != nil {
		return err
	}
	// Entries that are appended from now on would be lost if a crash undid the rename.
	if err := atomicfile.SyncFolder(atomicfile.OS{}, filepath.Dir(path)); err != nil {
		return fmt.Errorf("%w: %w", errLogClosed, err)
	}
	return nil
}

func copyBoltFile(to, from string) error {
	source, err := bbolt.Open(from, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := bbolt.Open(to, 0o600, &bbolt.Options{Timeout: time.Second})
	if err != nil {
		return err
	}
	err = bbolt.Compact(target, source, rewriteBatchBytes)
	return errors.Join(err, target.Close())
}

func (l *logFileStore) FirstIndex() (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.FirstIndex()
}

func (l *logFileStore) LastIndex() (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.LastIndex()
}

func (l *logFileStore) GetLog(index uint64, entry *raft.Log) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.GetLog(index, entry)
}

func (l *logFileStore) StoreLog(entry *raft.Log) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.StoreLog(entry)
}

func (l *logFileStore) StoreLogs(entries []*raft.Log) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.StoreLogs(entries)
}

func (l *logFileStore) DeleteRange(first, last uint64) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.DeleteRange(first, last)
}

func (l *logFileStore) Set(key, value []byte) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.Set(key, value)
}

func (l *logFileStore) Get(key []byte) ([]byte, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.Get(key)
}

func (l *logFileStore) SetUint64(key []byte, value uint64) error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.SetUint64(key, value)
}

func (l *logFileStore) GetUint64(key []byte) (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.GetUint64(key)
}

func (l *logFileStore) Close() error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.store.Close()
}
