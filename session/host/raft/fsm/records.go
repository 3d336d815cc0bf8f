package fsm

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

const (
	// snapshotEvery is the number of rows between snapshots of a state, and so roughly the most that a load has to replay.
	snapshotEvery = 512
	// stateFormat must rise whenever the encoding of a state changes. A snapshot in another format is ignored.
	stateFormat = 1
	// A run is consecutive rows that are stored under one key. runSize is its approximate size in bytes, and pageSize is
	// how many bytes of rows are read at once.
	runSize  = 32 << 10
	pageSize = 64 << 10
	// maxRunSize is the size at which a run is split.
	maxRunSize = 2 * runSize
)

// hashTail has the length of the end of a line: the hash member, the closing brace and the line break.
var hashTail = `,"hash":"` + trace.Hash{}.String() + "\"}\n"

// record is a session as the state machine keeps it.
type record struct {
	Head    trace.Head  `json:"head"`
	Summary summary     `json:"summary"`
	Damage  host.Damage `json:"damage,omitempty"`

	index string
	// These hold the latest rows and the latest snapshot, until they are written to the file.
	tail     [][]byte // the lines of each commit
	tailRows int64
	tailSize int
	saved    []byte
}

func sessionKey(index string) string { return "session/" + index }
func stateKey(index string) string   { return "case/" + index }
func rowsPrefix(index string) string { return "rows/" + index + "/" }

// sortable encodes a number so that keys sort in numeric order.
func sortable(number uint64) string { return string(binary.BigEndian.AppendUint64(nil, number)) }

// newDerivation describes a state that has just advanced from before. It includes a snapshot if one is due.
func newDerivation(before trace.Head, state host.State, lines []byte) (*derivation, error) {
	result := &derivation{lines: lines, summary: summaryOf(state)}
	if before.Seq/snapshotEvery == state.Head().Seq/snapshotEvery {
		return result, nil
	}
	snapshot, err := state.Snapshot()
	result.saved = append(appendHead([]byte{stateFormat}, state.Head()), snapshot...)
	return result, err
}

// find returns a session's record, or nil if the session does not exist.
func (s *State) find(index string) *record {
	if r := s.changed[index]; r != nil {
		return r
	}
	text, err := s.get(sessionKey(index))
	if text == nil && err == nil {
		return nil
	}
	r := &record{index: index}
	if err == nil {
		err = json.Unmarshal(text, r)
	}
	if err != nil {
		r.Damage = host.Damage(err.Error())
	}
	return r
}

// appendRows adds derived rows to a record, and updates its lists.
func (s *State) appendRows(r *record, head trace.Head, result *derivation) {
	s.updateLists(r.Summary, result.summary)
	r.tail = append(r.tail, result.lines)
	r.tailRows += head.Seq - r.Head.Seq
	r.tailSize += len(result.lines)
	r.Head = head
	r.Summary = result.summary
	if result.saved != nil {
		r.saved = result.saved
	}
	s.changed[r.index] = r
	s.pendingBytes += len(result.lines) + len(result.saved)
	if r.tailSize >= runSize {
		s.writeRun(r)
	}
}

// writeRun stores the record's tail as one run or, if it is as long as a restored record can be, as several.
// A reader has to decompress a whole run.
func (s *State) writeRun(r *record) {
	if r.tailRows == 0 {
		return
	}
	first := r.Head.Seq - r.tailRows + 1
	next := first
	lines := s.scratch[:0]
	for _, commit := range r.tail {
		for line := range bytes.Lines(commit) {
			if len(lines) >= maxRunSize {
				s.putRun(r.index, first, next-1, lines)
				first = next
				lines = s.scratch[:0]
			}
			lines = append(lines, line...)
			next++
		}
	}
	s.putRun(r.index, first, r.Head.Seq, lines)
	s.pendingBytes -= r.tailSize // From now on, only the run is in memory.
	r.tail = nil
	r.tailRows = 0
	r.tailSize = 0
}

// putRun stores a run: the number of its first row, followed by its compressed lines.
func (s *State) putRun(index string, first, last int64, lines []byte) {
	packed := s2.Encode(s.scratch[min(len(lines), len(s.scratch)):], lines)
	run := make([]byte, 0, binary.MaxVarintLen64+len(packed)+sha256.Size)
	run = binary.AppendVarint(run, first)
	run = append(run, packed...)
	s.put(rowsPrefix(index)+sortable(uint64(last)), run)
}

func (s *State) write(r *record) {
	s.writeRun(r)
	if r.saved != nil {
		s.put(stateKey(r.index), bytes.Clone(r.saved))
	}
	text, _ := json.Marshal(r) // its fields always encode
	s.put(sessionKey(r.index), text)
}

// AsidePrefix returns the key prefix under which a repair keeps a session's damaged values, until the session is
// removed.
func AsidePrefix(index string) string { return "aside/" + index + "/" }

func (s *State) keysUnder(prefix string) (keys []string) {
	cursor := s.bucket.Cursor()
	for key, _ := cursor.Seek([]byte(prefix)); bytes.HasPrefix(key, []byte(prefix)); key, _ = cursor.Next() {
		keys = append(keys, string(key))
	}
	return keys
}

// deleteSession deletes a session. If repair is not empty, it names a repair, and the session's values are kept under
// that name.
func (s *State) deleteSession(index, repair string) error {
	r := s.find(index)
	if r == nil {
		return host.ErrNotFound
	}
	s.writeRun(r)
	s.updateLists(r.Summary, summary{})
	keys := append(s.keysUnder(rowsPrefix(index)), sessionKey(index), stateKey(index), damagedList+index)
	if repair == "" {
		keys = append(keys, s.keysUnder(AsidePrefix(index))...)
	}
	for _, key := range keys {
		if value := s.bucket.Get([]byte(key)); repair != "" && len(value) > 0 {
			s.putUnsealed(AsidePrefix(index)+repair+"/"+key, bytes.Clone(value))
		}
		s.remove(key)
	}
	delete(s.changed, index)
	s.states.Remove(index)
	return nil
}

// rows returns a record's lines, starting at the row numbered from. It stops once it has minBytes. With an error, it
// returns the lines that verified.
func (s *State) rows(r *record, from int64, minBytes int) (lines []byte, err error) {
	next := max(from, 1)
	add := func(first int64, runs ...[]byte) {
		for _, run := range runs {
			for line := range bytes.Lines(run) {
				first++
				if first > next {
					lines = append(lines, line...)
					next = first
				}
			}
		}
	}
	prefix := rowsPrefix(r.index)
	cursor := s.bucket.Cursor()
	for key, sealed := cursor.Seek([]byte(prefix + sortable(uint64(next)))); bytes.HasPrefix(key, []byte(prefix)); key, sealed = cursor.Next() {
		run, _ := s.unseal(string(key), sealed)
		first, size := binary.Varint(run)
		if size <= 0 || first > next {
			break
		}
		run, err = s2.Decode(nil, run[size:])
		if err != nil {
			break
		}
		add(first, run)
		if len(lines) >= minBytes {
			return lines, nil
		}
	}
	first := r.Head.Seq - r.tailRows + 1
	if next < first {
		return lines, host.Damage(fmt.Sprintf("row %d was changed or removed in %s", next, s.path))
	}
	add(first, r.tail...)
	return lines, nil
}

// Rows returns a page of a record's lines, starting at the row numbered from.
func (s *State) Rows(index string, from int64) (lines []byte, err error) {
	err = s.withLock(func() error {
		r := s.find(index)
		if r == nil {
			return host.ErrNotFound
		}
		lines, err = s.rows(r, from, pageSize)
		if len(lines) > 0 {
			return nil // The next page reports any damage.
		}
		return err
	})
	return lines, err
}
