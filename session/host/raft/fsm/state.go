// Package state is a Raft node's state machine. The log holds a session's input and audit rows; here
// the engine derives the others, and the records, lists and items are kept in one bolt file.
//
//	applied                      the format, and the last entry of the log that the file holds
//	session/<index>              a session's head, and what it is listed by
//	rows/<index>/<last row>      a run of its rows
//	case/<index>                 its case as of some row, which saves folding them all
//	model/<digest>               a pinned bundle
//	list/<name>/<start><index>   the lists of sessions, the latest started first
//	due/<time><index>            the sessions that have commands or timers
//	spoiled/<index>              those that this node could not follow
//	aside/<index>/…              what a repair replaced
//	item/<kind>/<key>            an item
//
// The log is what is durable. The file is written behind it, many entries to a transaction, and the log
// is cut back only as far as the file has got. Applying an entry reads no clock and asks no other node.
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
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

const (
	fileFormat = 1
	appliedKey = "applied"
	// A transaction ends at either of these sizes. They bound the pause that it makes, and what a restart applies again.
	mostPendingBytes = 16 << 20
	mostPendingKeys  = 8192
	// MostCases bounds each cache of cases.
	MostCases = 4096
	// scanStep is how many keys a scan visits before it lets the log go on.
	scanStep = 256
)

var bucketName = []byte("lockstep")

// State is the state machine. It is safe for concurrent use.
type State struct {
	path   string
	keys   *trace.Keys
	models *Models
	log    *slog.Logger
	worked sync.Map // outcomes, by their entry's MAC
	halted chan struct{}
	// file is held for reading while a dump reads the file, and for writing to close or replace it.
	file sync.RWMutex

	mu           sync.Mutex
	fault        error
	db           *bbolt.DB
	tx           *bbolt.Tx // always open, so that reads see what is not yet on disk
	bucket       *bbolt.Bucket
	applied      uint64
	flushed      uint64
	changed      map[string]*record
	pendingBytes int
	pendingKeys  int
	cases        *lru.Cache[string, host.State] // the reducer's own
	scratch      [4 * runSize]byte              // for a run, and the same compressed
}

// Open makes the file if there is none.
func Open(path string, keys *trace.Keys, models *Models, log *slog.Logger) (*State, error) {
	s := &State{path: path, keys: keys, models: models, log: log, halted: make(chan struct{})}
	s.cases, _ = lru.New[string, host.State](MostCases) // fails only for a size below 1
	if err := s.use(s.open); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func openFile(path string) (*bbolt.DB, error) {
	options := &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType, NoStatistics: true}
	if runtime.GOOS != "windows" { // where the file would grow to the size of its mapping
		options.InitialMmapSize = math.MaxInt >> 29 // growing the mapping waits for every dump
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
	s.cases.Purge()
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
		return errLater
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

// use runs a function with the mutex held. Bolt panics on a damaged file, which halts the node.
func (s *State) use(do func() error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault != nil {
		return s.fault
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = s.halt(fmt.Errorf("%s is damaged (%v)", s.path, fault))
		}
	}()
	return do()
}

// halt ends the state machine for good: one that skipped an entry would differ from the others.
func (s *State) halt(cause error) error {
	if s.fault == nil {
		s.fault = host.Unavailable("this node has halted: " + cause.Error())
		close(s.halted)
	}
	return s.fault
}

// Halt is for a fault outside the state machine that the node cannot go on from.
func (s *State) Halt(cause error) { _ = s.use(func() error { return s.halt(cause) }) }

// Halted is closed once the state machine can go no further, and [State.Err] says why.
func (s *State) Halted() <-chan struct{} { return s.halted }

// Err is nil while the state machine works.
func (s *State) Err() error { return s.use(func() error { return nil }) }

// Applied is the index of the last entry that the state holds.
func (s *State) Applied() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.applied
}

func (s *State) mac(key string, value []byte) []byte {
	return s.keys.MAC(trace.ForSeal, []byte("raft state"), []byte(key), value)
}

// get returns nil where there is no value. What it returns is good only while the mutex is held.
func (s *State) get(key string) ([]byte, error) {
	sealed := s.bucket.Get([]byte(key))
	if sealed == nil {
		return nil, nil
	}
	return s.unseal(key, sealed)
}

func (s *State) unseal(key string, sealed []byte) ([]byte, error) {
	size := len(sealed) - sha256.Size
	if size < 0 || !hmac.Equal(sealed[size:], s.mac(key, sealed[:size])) {
		return nil, host.Damage(fmt.Sprintf("%q was changed in %s", key, s.path))
	}
	return sealed[:size:size], nil
}

// put takes the value for its own.
func (s *State) put(key string, value []byte) { s.putBare(key, append(value, s.mac(key, value)...)) }

// putBare is for what needs no seal, such as the lists, which only point at what has one.
func (s *State) putBare(key string, value []byte) {
	s.pendingKeys++
	s.pendingBytes += len(value)
	s.must(s.bucket.Put([]byte(key), value))
}

func (s *State) remove(key string) {
	s.pendingKeys++
	s.must(s.bucket.Delete([]byte(key)))
}

func (s *State) must(err error) {
	if err != nil {
		_ = s.halt(fmt.Errorf("%s: %w", s.path, err))
	}
}

// scan visits the keys under a prefix, less the prefix, from a key on and for as long as visit asks for more.
func (s *State) scan(prefix, from string, visit func(key string, value []byte) (more bool)) error {
	for next := []byte(prefix + from); next != nil; {
		err := s.use(func() error {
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

// Flush puts all that has been applied on disk.
func (s *State) Flush() error { return s.use(s.flush) }

func (s *State) flush() error {
	if s.applied == s.flushed {
		return nil
	}
	for _, r := range s.changed {
		s.write(r)
	}
	s.put(appliedKey, binary.BigEndian.AppendUint64([]byte{fileFormat}, s.applied))
	if s.fault != nil {
		return s.fault
	}
	err := s.tx.Commit()
	s.tx = nil
	if err == nil {
		err = s.begin()
	}
	if err != nil {
		return s.halt(fmt.Errorf("cannot write %s (%w); nothing is lost, so mend that and start the node again", s.path, err))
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
	if s.fault == nil {
		s.fault = host.Unavailable("this node is shutting down")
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
