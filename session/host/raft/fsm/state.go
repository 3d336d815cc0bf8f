// Package fsm is a Raft node's state machine. The log holds only a session's input and audit rows. Each node runs
// the engine to derive the other rows, and stores the records, lists and items in one bolt file, under these keys:
//
//	applied                      the format, and the last entry of the log that the file holds
//	session/<index>              a session's head, and what it is listed by
//	rows/<index>/<last row>      a run of its rows
//	case/<index>                 a snapshot of its state, so that a load need not replay every row
//	model/<digest>               a pinned bundle
//	list/<name>/<start><index>   the lists of sessions, the latest started first
//	due/<time><index>            the sessions that have commands or timers
//	spoiled/<index>              the sessions that are damaged on this node
//	aside/<index>/…              what a repair replaced
//	item/<kind>/<key>            an item
//
// Durability comes from the log. The file lags behind it, with many entries in one transaction, and the log is
// compacted only up to what the file holds. Applying an entry must never read a clock or ask another node.
//
// Start with [Commit], which encodes an entry, and [State.ApplyBatch], which applies it.
//
// This package is not part of the promised API.
package fsm

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

const (
	fileFormat = 1
	appliedKey = "applied"
	// A transaction is committed when it exceeds either of these sizes. They limit the pause that a commit causes, and how
	// much a restart has to apply again.
	maxPendingBytes = 16 << 20
	maxPendingKeys  = 8192
	// MaxCachedStates limits the size of each cache of session states.
	MaxCachedStates = 4096
	// scanStep is how many keys a scan visits before it releases the mutex, so that entries can be applied.
	scanStep = 256
)

var bucketName = []byte("lockstep")

// State is the state machine. It is safe for concurrent use.
type State struct {
	path        string
	keys        *trace.Keys
	models      *Models
	log         *slog.Logger
	expected    sync.Map // the derivations that Expect has registered, by their entry's MAC
	halted      chan struct{}
	lateCommits atomic.Int64
	// file is held for reading while a dump reads the file, and for writing to close or replace it.
	file sync.RWMutex

	mu           sync.Mutex
	haltErr      error // why the state machine has stopped, if it has
	db           *bbolt.DB
	tx           *bbolt.Tx // always open, so that reads see what is not yet on disk
	bucket       *bbolt.Bucket
	applied      uint64
	flushed      uint64
	changed      map[string]*record
	pendingBytes int
	pendingKeys  int
	states       *lru.Cache[string, host.State] // the states that derive works on; callers never see them
	scratch      [4 * runSize]byte              // a buffer for a run of rows and its compressed form
}

// Open opens the state machine's file, and creates it if necessary.
func Open(path string, keys *trace.Keys, models *Models, log *slog.Logger) (*State, error) {
	s := &State{path: path, keys: keys, models: models, log: log, halted: make(chan struct{})}
	s.states, _ = lru.New[string, host.State](MaxCachedStates) // This fails only for a size below 1.
	if err := s.withLock(s.open); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func openFile(path string) (*bbolt.DB, error) {
	options := &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType, NoStatistics: true}
	if runtime.GOOS != "windows" { // On Windows, the file would grow to the size of its mapping.
		options.InitialMmapSize = math.MaxInt >> 29 // Start large, because growing the mapping waits for every dump.
	}
	db, err := bbolt.Open(path, 0o600, options)
	if err == nil {
		db.AllocSize = 1 << 20
	}
	return db, err
}

func (s *State) open() (err error) {
	s.changed = map[string]*record{}
	s.applied = 0
	s.flushed = 0
	s.pendingBytes = 0
	s.pendingKeys = 0
	s.states.Purge()
	s.db, err = openFile(s.path)
	if err != nil {
		return err
	}
	if err := s.begin(); err != nil {
		return err
	}
	value, err := s.get(appliedKey)
	switch {
	case err != nil || value == nil:
		return err
	case value[0] > fileFormat:
		return errNeedsUpgrade
	}
	s.applied = binary.BigEndian.Uint64(value[1:])
	s.flushed = s.applied
	return nil
}

func (s *State) begin() (err error) {
	s.tx, err = s.db.Begin(true)
	if err == nil {
		s.bucket, err = s.tx.CreateBucketIfNotExists(bucketName)
	}
	return err
}

// withLock calls do with the mutex held, unless the state machine has stopped. Bolt panics on a damaged file, and that
// halts the node.
func (s *State) withLock(do func() error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.haltErr != nil {
		return s.haltErr
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if panicked := recover(); panicked != nil {
			err = s.halt(fmt.Errorf("%s is damaged (%v)", s.path, panicked))
		}
	}()
	return do()
}

// halt stops the state machine permanently, because a node that skipped an entry would differ from the others.
func (s *State) halt(cause error) error {
	if s.haltErr == nil {
		s.haltErr = host.Unavailable("this node has halted: " + cause.Error())
		close(s.halted)
	}
	return s.haltErr
}

// Halt stops the state machine after an unrecoverable error outside it.
func (s *State) Halt(cause error) { _ = s.withLock(func() error { return s.halt(cause) }) }

// Halted returns a channel that is closed when the state machine halts. [State.Err] then returns the reason.
func (s *State) Halted() <-chan struct{} { return s.halted }

// Err returns why the state machine has stopped, or nil if it is running.
func (s *State) Err() error { return s.withLock(func() error { return nil }) }

// Applied returns the index of the last log entry that was applied.
func (s *State) Applied() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.applied
}

func (s *State) mac(key string, value []byte) []byte {
	return s.keys.MAC(trace.ForSeal, []byte("raft state"), []byte(key), value)
}

// get returns a key's verified value, or nil if it has none. The bytes are valid only while the mutex is held.
func (s *State) get(key string) ([]byte, error) {
	sealed := s.bucket.Get([]byte(key))
	if sealed == nil {
		return nil, nil
	}
	return s.unseal(key, sealed)
}

// unseal verifies and removes the MAC at the end of a stored value.
func (s *State) unseal(key string, sealed []byte) ([]byte, error) {
	size := len(sealed) - sha256.Size
	if size < 0 || !hmac.Equal(sealed[size:], s.mac(key, sealed[:size])) {
		return nil, host.Damage(fmt.Sprintf("%q was changed in %s", key, s.path))
	}
	return sealed[:size:size], nil
}

// put stores a value with a MAC. It takes ownership of the slice.
func (s *State) put(key string, value []byte) {
	s.putUnsealed(key, append(value, s.mac(key, value)...))
}

// putUnsealed stores a value without a MAC. It is for keys such as the lists, which only point to sealed values.
func (s *State) putUnsealed(key string, value []byte) {
	s.pendingKeys++
	s.pendingBytes += len(value)
	s.haltOnError(s.bucket.Put([]byte(key), value))
}

func (s *State) remove(key string) {
	s.pendingKeys++
	s.haltOnError(s.bucket.Delete([]byte(key)))
}

func (s *State) haltOnError(err error) {
	if err != nil {
		_ = s.halt(fmt.Errorf("%s: %w", s.path, err))
	}
}

// scan visits the keys under a prefix, starting at from, until visit returns false. It passes each key without the
// prefix.
func (s *State) scan(prefix, from string, visit func(key string, value []byte) (more bool)) error {
	for next := []byte(prefix + from); next != nil; {
		err := s.withLock(func() error {
			cursor := s.bucket.Cursor()
			key, value := cursor.Seek(next)
			next = nil
			for visited := 0; bytes.HasPrefix(key, []byte(prefix)); key, value = cursor.Next() {
				visited++
				if visited > scanStep {
					next = bytes.Clone(key)
					break
				}
				if !visit(string(key[len(prefix):]), value) {
					break
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Flush writes every applied entry to disk.
func (s *State) Flush() error { return s.withLock(s.flush) }

func (s *State) flush() error {
	if s.applied == s.flushed {
		return nil
	}
	for _, r := range s.changed {
		s.write(r)
	}
	s.put(appliedKey, binary.BigEndian.AppendUint64([]byte{fileFormat}, s.applied))
	if s.haltErr != nil {
		return s.haltErr
	}
	err := s.tx.Commit()
	s.tx = nil
	if err == nil {
		err = s.begin()
	}
	if err != nil {
		return s.halt(fmt.Errorf("cannot write %s (%w); nothing is lost, so fix that and start the node again", s.path, err))
	}
	clear(s.changed)
	s.flushed = s.applied
	s.pendingBytes = 0
	s.pendingKeys = 0
	return nil
}

// Close flushes, unless the node has halted.
func (s *State) Close() (err error) {
	s.file.Lock()
	defer s.file.Unlock()
	if s.Err() == nil {
		err = s.Flush()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.haltErr == nil {
		s.haltErr = host.Unavailable("this node is shutting down")
	}
	return errors.Join(err, s.closeFile())
}

func (s *State) closeFile() (err error) {
	if s.tx != nil {
		_ = s.tx.Rollback()
	}
	if s.db != nil {
		err = s.db.Close()
	}
	s.db = nil
	s.tx = nil
	return err
}
