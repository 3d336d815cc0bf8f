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
	// saveEvery is about how many rows a cold load may have to fold.
	saveEvery = 512
	// caseFormat rises whenever a saved case changes shape. One in any other format is passed over.
	caseFormat = 1
	// runSize is about how many bytes of rows are stored together, and pageSize how many are read at once.
	runSize  = 32 << 10
	pageSize = 64 << 10
)

// hashTail is as long as what follows a row's canonical bytes, less their last, on a line.
var hashTail = `,"hash":"` + trace.Hash{}.String() + "\"}\n"

// record is a session as the state machine keeps it.
type record struct {
	Head    trace.Head  `json:"head"`
	Summary summary     `json:"summary"`
	Damage  host.Damage `json:"damage,omitempty"`

	index string
	// The last rows and the last saved case, until they are written.
	tail     [][]byte // a commit's lines each
	tailRows int64
	tailSize int
	saved    []byte
}

func sessionKey(index string) string { return "session/" + index }
func caseKey(index string) string    { return "case/" + index }
func rowsPrefix(index string) string { return "rows/" + index + "/" }

func sortable(number uint64) string { return string(binary.BigEndian.AppendUint64(nil, number)) }

func outcomeOf(before trace.Head, c host.State, lines []byte) (*outcome, error) {
	worked := &outcome{lines: lines, summary: summaryOf(c)}
	if before.Seq/saveEvery == c.Head().Seq/saveEvery {
		return worked, nil
	}
	snapshot, err := c.Snapshot()
	worked.saved = append(appendHead([]byte{caseFormat}, c.Head()), snapshot...)
	return worked, err
}

// find returns nil for a session that is not there.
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

func (s *State) extend(r *record, head trace.Head, worked *outcome) {
	s.relist(r.Summary, worked.summary)
	r.tail = append(r.tail, worked.lines)
	r.tailRows = r.tailRows + head.Seq - r.Head.Seq
	r.tailSize = r.tailSize + len(worked.lines)
	r.Head = head
	r.Summary = worked.summary
	if worked.saved != nil {
		r.saved = worked.saved
	}
	s.changed[r.index] = r
	s.pendingBytes += len(worked.lines) + len(worked.saved)
	if r.tailSize >= runSize {
		s.writeRun(r)
	}
}

// writeRun stores the tail as the number of its first row, and its lines compressed.
func (s *State) writeRun(r *record) {
	if r.tailRows == 0 {
		return
	}
	lines := s.scratch[:0]
	for _, commit := range r.tail {
		lines = append(lines, commit...)
	}
	packed := s2.Encode(s.scratch[min(len(lines), len(s.scratch)):], lines)
	run := make([]byte, 0, binary.MaxVarintLen64+len(packed)+sha256.Size)
	s.put(rowsPrefix(r.index)+sortable(uint64(r.Head.Seq)), append(binary.AppendVarint(run, r.Head.Seq-r.tailRows+1), packed...))
	s.pendingBytes -= r.tailSize // only the run is held from here on
	r.tail = nil
	r.tailRows = 0
	r.tailSize = 0
}

func (s *State) write(r *record) {
	s.writeRun(r)
	if r.saved != nil {
		s.put(caseKey(r.index), bytes.Clone(r.saved))
	}
	text, _ := json.Marshal(r) // its fields always encode
	s.put(sessionKey(r.index), text)
}

// Aside is where a session's damaged values are kept after a repair, until it is removed.
func Aside(index string) string { return "aside/" + index + "/" }

func (s *State) keysUnder(prefix string) (keys []string) {
	cursor := s.bucket.Cursor()
	for key, _ := cursor.Seek([]byte(prefix)); bytes.HasPrefix(key, []byte(prefix)); key, _ = cursor.Next() {
		keys = append(keys, string(key))
	}
	return keys
}

// drop deletes a session or, for a repair, moves its values aside under the repair's name.
func (s *State) drop(index, repair string) error {
	r := s.find(index)
	if r == nil {
		return host.ErrNotFound
	}
	s.writeRun(r)
	s.relist(r.Summary, summary{})
	keys := append(s.keysUnder(rowsPrefix(index)), sessionKey(index), caseKey(index), spoiledList+index)
	if repair == "" {
		keys = append(keys, s.keysUnder(Aside(index))...)
	}
	for _, key := range keys {
		if value := s.bucket.Get([]byte(key)); repair != "" && len(value) > 0 {
			s.putBare(Aside(index)+repair+"/"+key, bytes.Clone(value))
		}
		s.remove(key)
	}
	delete(s.changed, index)
	s.cases.Remove(index)
	return nil
}

// rows returns a record's lines from a row on: all of them, or at least most bytes. With an error, it returns those that are sound.
func (s *State) rows(r *record, from int64, most int) (lines []byte, err error) {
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
		if len(lines) >= most {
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

// Rows returns a page of a record's lines, from a row on.
func (s *State) Rows(index string, from int64) (lines []byte, err error) {
	err = s.use(func() error {
		r := s.find(index)
		if r == nil {
			return host.ErrNotFound
		}
		lines, err = s.rows(r, from, pageSize)
		if len(lines) > 0 {
			return nil // the next page tells of the damage
		}
		return err
	})
	return lines, err
}
