package local

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"sort"
	"strconv"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// A line of the record is a row's canonical bytes with its hash as one more
// member. The last line of a batch also has a MAC over the chain head.
const (
	hashMember   = `,"hash":"`
	commitMember = `,"commit":"`
	hexSize      = 64
)

// position is a place in the record's file, at the end of a batch.
type position struct {
	head trace.Head
	size int64
}

func (s *session) commitMAC(head trace.Head) []byte {
	mac := s.host.keys.MAC(trace.ForCommit, []byte(s.index), strconv.AppendInt(nil, head.Seq, 10), head.Hash[:])
	return hex.AppendEncode(nil, mac)
}

func (s *session) batch(rows []trace.StoredRow) []byte {
	b := make([]byte, 0, 400*len(rows))
	for _, row := range rows {
		b = append(row.AppendJSON(b), '\n')
	}
	b = append(b[:len(b)-len("}\n")], commitMember...)
	return append(append(b, s.commitMAC(rows[len(rows)-1].Head())...), "\"}\n"...)
}

// cutMember takes a last member with a value in hex off the body of a line.
func cutMember(body []byte, member string) (rest, value []byte) {
	start := len(body) - len(member) - hexSize - len(`"`)
	if start < 0 || string(body[start:start+len(member)]) != member || body[len(body)-1] != '"' {
		return body, nil
	}
	return body[:start], body[start+len(member) : len(body)-1]
}

// line is a row that has been verified and not parsed.
type line struct {
	head trace.Head
	text []byte
}

func (l line) row() (row trace.StoredRow, err error) { return row, row.UnmarshalJSON(l.text) }

// scanned is how far the record holds.
type scanned struct {
	position
	// brokenAt is the first row that does not verify, or that no commit follows; 0 if the file ends cleanly.
	brokenAt int64
	// blank means that the broken row holds a run of zeros, as a block does that never reached the disk.
	blank bool
	marks []position
}

// markEvery is about how many rows a reader has to pass over to reach the one that it wants.
const markEvery = 32

func marked(marks []position, at position) []position {
	if len(marks) > 0 && at.head.Seq < marks[len(marks)-1].head.Seq+markEvery {
		return marks
	}
	return append(marks, at)
}

var errEnough = errors.New("no more rows are wanted")

// scan verifies the record from a place that is known to be good, and visits each row once its batch has proved whole.
func (s *session) scan(from position, visit func(line) error) (good scanned, err error) {
	file, err := s.home.FS.Open(s.paths.history)
	if errors.Is(err, fs.ErrNotExist) {
		return good, nil
	} else if err != nil {
		return good, err
	}
	defer file.Close()
	if _, err := file.Seek(from.size, io.SeekStart); err != nil {
		return good, err
	}
	good.position = from
	reader := bufio.NewReaderSize(file, 64<<10)
	var batch []line
	for at := good.position; ; {
		text, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return good, err
		}
		if len(text) == 0 && len(batch) == 0 {
			return good, nil
		}
		head, committed, ok := s.verifyLine(at.head, text)
		if !ok {
			good.brokenAt = at.head.Seq + 1
			good.blank = bytes.Contains(text, []byte{0, 0})
			return good, nil
		}
		at = position{head, at.size + int64(len(text))}
		batch = append(batch, line{head, text})
		if !committed {
			continue
		}
		for _, l := range batch {
			if err := visit(l); err != nil {
				return good, err
			}
		}
		good.position, good.marks, batch = at, marked(good.marks, at), batch[:0]
	}
}

func (s *session) verifyLine(before trace.Head, text []byte) (head trace.Head, committed, ok bool) {
	body, closed := bytes.CutSuffix(text, []byte("}\n"))
	body, commit := cutMember(body, commitMember)
	body, hash := cutMember(body, hashMember)
	head = trace.Head{Seq: before.Seq + 1, Hash: before.Hash.Next(body, []byte("}"))}
	ok = closed && string(hash) == head.Hash.String() && (commit == nil || hmac.Equal(commit, s.commitMAC(head)))
	return head, commit != nil, ok
}

func (s *session) Rows(from int64) iter.Seq2[trace.StoredRow, error] {
	return func(yield func(trace.StoredRow, error) bool) {
		var start position
		if before := sort.Search(len(s.marks), func(i int) bool { return s.marks[i].head.Seq >= from }); before > 0 {
			start = s.marks[before-1]
		}
		good, err := s.scan(start, func(l line) error {
			if l.head.Seq < from {
				return nil
			}
			row, err := l.row()
			if err == nil && !yield(row, nil) {
				return errEnough
			}
			return err
		})
		if err == nil && good.head != s.stored.head {
			err = damagedRow(good.head.Seq + 1)
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(trace.StoredRow{}, err)
		}
	}
}

func damagedRow(seq int64) host.Damage {
	return host.Damage(fmt.Sprintf("row %d of history.jsonl was changed", seq))
}
