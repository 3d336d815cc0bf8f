package fsm

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/hashicorp/raft"
	"github.com/klauspost/compress/s2"
	"go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// A Raft snapshot begins with this line. The bolt file already holds the state, so a snapshot that a node takes for
// itself has only this line, which says how far the file has got. Its cost does not depend on the size of the state. A
// snapshot for another node is whole: the line is followed by a compressed stream of each key and value, each after
// its length, ending with an empty key.
const snapshotLine = "lockstep-raft-snapshot/%d applied %d whole %t\n"

const snapshotFormat = 1

// snapshotHeader is a snapshot's first line.
type snapshotHeader struct {
	applied uint64
	whole   bool
}

func readSnapshotHeader(from *bufio.Reader) (m snapshotHeader, err error) {
	line, err := from.ReadString('\n')
	var format int
	if err == nil {
		_, err = fmt.Sscanf(line, snapshotLine, &format, &m.applied, &m.whole)
	}
	if format > snapshotFormat {
		return m, errNeedsUpgrade
	}
	return m, err
}

func (m snapshotHeader) write(to io.Writer) error {
	_, err := fmt.Fprintf(to, snapshotLine, snapshotFormat, m.applied, m.whole)
	return err
}

// fsmSnapshot implements [raft.FSMSnapshot].
type fsmSnapshot struct {
	snapshotHeader
	state *State
}

// Persist first flushes the file up to the entry in the header, because the library then compacts the log.
func (m fsmSnapshot) Persist(sink raft.SnapshotSink) error {
	err := m.state.Flush()
	if err == nil {
		err = m.write(sink)
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (fsmSnapshot) Release() {}

// Snapshot implements [raft.FSM].
func (s *State) Snapshot() (raft.FSMSnapshot, error) {
	return fsmSnapshot{snapshotHeader: snapshotHeader{applied: s.Applied()}, state: s}, s.Err()
}

// Dump writes a whole snapshot of the current state. Entries can be applied meanwhile.
func (s *State) Dump(to io.Writer) (err error) {
	s.file.RLock()
	defer s.file.RUnlock()
	var tx *bbolt.Tx
	m := snapshotHeader{whole: true}
	err = s.withLock(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		m.applied = s.applied
		tx, err = s.db.Begin(false)
		return err
	})
	if err != nil {
		return err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%s is damaged (%v)", s.path, panicked)
		}
		_ = tx.Rollback()
	}()
	if err := m.write(to); err != nil {
		return err
	}
	compressed := s2.NewWriter(to, s2.WriterConcurrency(1))
	var pair []byte
	write := func(key, value []byte) error {
		pair = appendBytes(appendBytes(pair[:0], key), value)
		_, err := compressed.Write(pair)
		return err
	}
	if bucket := tx.Bucket(bucketName); bucket != nil {
		err = bucket.ForEach(write)
	}
	if err == nil {
		err = write(nil, nil)
	}
	return errors.Join(err, compressed.Close())
}

// Restore implements [raft.FSM]. It builds the new file beside the old, so that a crash leaves one or the other.
func (s *State) Restore(snapshot io.ReadCloser) error {
	from := bufio.NewReader(snapshot)
	m, err := readSnapshotHeader(from)
	switch {
	case err != nil:
		return err
	case s.Applied() >= m.applied:
		return nil
	case !m.whole:
		return fmt.Errorf("%s is gone or is an older copy: it ends at entry %d, and the log was cut back to %d", s.path, s.Applied(), m.applied)
	}
	temp, err := atomicfile.CreateLocked(atomicfile.OS{}, s.path, 0o600)
	if err != nil {
		return err
	}
	defer temp.Discard()
	if err := temp.Close(); err != nil { // Bolt opens the empty file by its path, and syncs what it writes.
		return err
	}
	if err := importSnapshot(temp.Path(), bufio.NewReader(s2.NewReader(from))); err != nil {
		return err
	}
	s.file.Lock()
	defer s.file.Unlock()
	return s.withLock(func() error {
		s.haltOnError(s.replaceFile(temp))
		return s.haltErr
	})
}

// replaceFile closes the bolt file, renames temp over it, and opens the result.
func (s *State) replaceFile(temp *atomicfile.Temp[*os.File]) error {
	if err := s.closeFile(); err != nil {
		return err
	}
	if err := temp.Commit(); err != nil {
		return err
	}
	_ = atomicfile.SyncFolder(atomicfile.OS{}, filepath.Dir(s.path)) // Not every system can, and the snapshot is kept.
	return s.open()
}

// importSnapshot writes the keys and values of a whole snapshot into the empty bolt file at path.
func importSnapshot(path string, from *bufio.Reader) (err error) {
	db, err := openFile(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for more := true; more && err == nil; {
		err = db.Update(func(tx *bbolt.Tx) (err error) {
			more, err = importBatch(tx, from)
			return err
		})
	}
	return err
}

// importBatch copies one transaction's worth of keys and values, and reports whether more follow.
func importBatch(tx *bbolt.Tx, from *bufio.Reader) (more bool, err error) {
	bucket, err := tx.CreateBucketIfNotExists(bucketName)
	if err != nil {
		return false, err
	}
	bucket.FillPercent = 0.9 // The keys arrive in order.
	for size := 0; size < maxPendingBytes; {
		key, err := readBytes(from)
		if err != nil {
			return false, err
		}
		value, err := readBytes(from)
		if err != nil || len(key) == 0 {
			return false, err
		}
		if err := bucket.Put(key, value); err != nil {
			return false, err
		}
		size += len(key) + len(value)
	}
	return true, nil
}

func readBytes(from *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadVarint(from)
	if err != nil || size < 0 || size > bbolt.MaxValueSize {
		return nil, errors.Join(errors.New("the snapshot is cut short or damaged"), err)
	}
	b := make([]byte, size)
	_, err = io.ReadFull(from, b)
	return b, err
}
