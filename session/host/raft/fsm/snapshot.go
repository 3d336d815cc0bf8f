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

// A snapshot begins with this line. The file is the state, so one that a node takes for itself is only a mark: it says
// how far the file has got, and costs the same however large that is. One that goes to another node is whole: the line,
// and then each key and value after its length, compressed, up to an empty key.
const snapshotLine = "lockstep-raft-snapshot/%d applied %d whole %t\n"

const snapshotFormat = 1

// mark is a snapshot's first line.
type mark struct {
	applied uint64
	whole   bool
}

func readMark(from *bufio.Reader) (m mark, err error) {
	line, err := from.ReadString('\n')
	var format int
	if err == nil {
		_, err = fmt.Sscanf(line, snapshotLine, &format, &m.applied, &m.whole)
	}
	if format > snapshotFormat {
		return m, errLater
	}
	return m, err
}

func (m mark) write(to io.Writer) error {
	_, err := fmt.Fprintf(to, snapshotLine, snapshotFormat, m.applied, m.whole)
	return err
}

// marking is a [raft.FSMSnapshot].
type marking struct {
	mark
	state *State
}

// Persist first brings the file as far as the mark says, since the library then cuts the log back.
func (m marking) Persist(sink raft.SnapshotSink) error {
	err := m.state.Flush()
	if err == nil {
		err = m.write(sink)
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (marking) Release() {}

// Snapshot implements [raft.FSM].
func (s *State) Snapshot() (raft.FSMSnapshot, error) {
	return marking{mark{applied: s.Applied()}, s}, s.Err()
}

// Dump writes a whole snapshot of the file as it is now, while the log goes on.
func (s *State) Dump(to io.Writer) (err error) {
	s.file.RLock()
	defer s.file.RUnlock()
	var tx *bbolt.Tx
	m := mark{whole: true}
	err = s.use(func() error {
		err = s.flush()
		if err == nil {
			m.applied = s.applied
			tx, err = s.db.Begin(false)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%s is damaged (%v)", s.path, fault)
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
	return errors.Join(err, write(nil, nil), compressed.Close())
}

// Restore implements [raft.FSM]. It builds the new file beside the old, so that a crash leaves one or the other.
func (s *State) Restore(snapshot io.ReadCloser) error {
	from := bufio.NewReader(snapshot)
	m, err := readMark(from)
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
	if err := fill(temp.Path(), bufio.NewReader(s2.NewReader(from))); err != nil {
		return err
	}
	s.file.Lock()
	defer s.file.Unlock()
	return s.use(func() error {
		s.must(s.replaceFile(temp))
		return s.fault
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

func fill(path string, from *bufio.Reader) (err error) {
	db, err := openFile(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for more := true; more && err == nil; {
		err = db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(bucketName)
			for size := 0; err == nil && size < mostPendingBytes; {
				bucket.FillPercent = 0.9 // the keys come in order
				var key, value []byte
				key, err = readBytes(from)
				if err == nil {
					value, err = readBytes(from)
				}
				more = len(key) > 0
				if err != nil || !more {
					break
				}
				size = size + len(key) + len(value)
				err = bucket.Put(key, value)
			}
			return err
		})
	}
	return err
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
