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

// A line of the record is a row's canonical JSON, with its hash as an extra member. The rows of one commit are a
// batch, and the last line of a batch also has a MAC over the head of the chain.
const (
	hashMember   = `,"hash":"`
	commitMember = `,"commit":"`
	hexSize      = 64
)

// position is the end of a batch in the record's file.
type position struct {
	head trace.Head
	size int64
}

func (s *session) commitMAC(head trace.Head) []byte {
	mac := s.host.keys.MAC(trace.ForCommit, []byte(s.index), strconv.AppendInt(nil, head.Seq, 10), head.Hash[:])
	return hex.AppendEncode(nil, mac)
}

// batch encodes the rows of one commit as lines of the record.
func (s *session) batch(rows []trace.StoredRow) []byte {
	b := make([]byte, 0, 400*len(rows))
	for _, row := range rows {
		b = append(row.AppendJSON(b), '\n')
	}
	b = append(b[:len(b)-len("}\n")], commitMember...)
	b = append(b, s.commitMAC(rows[len(rows)-1].Head())...)
	return append(b, "\"}\n"...)
}

// cutMember removes the last JSON member from a line's body, if it is the given member with a hex value. Otherwise
// value is nil.
func cutMember(body []byte, member string) (rest, value []byte) {
	start := len(body) - len(member) - hexSize - len(`"`)
	if start < 0 || string(body[start:start+len(member)]) != member || body[len(body)-1] != '"' {
		return body, nil
	}
	return body[:start], body[start+len(member) : len(body)-1]
}

// line is a row that has been verified, but not parsed.
type line struct {
	head trace.Head
	text []byte
}

func (l line) row() (trace.StoredRow, error) {
	var row trace.StoredRow
	err := row.UnmarshalJSON(l.text)
	return row, err
}

// scanResult says how much of the record verifies.
type scanResult struct {
	position
	// brokenAt is the first row that does not verify, or that no commit follows. It is 0 if the file ends cleanly.
	brokenAt int64
	// zeroFilled means that the broken row contains a run of zeros, as a block does that never reached the disk.
	zeroFilled bool
	seekPoints []position
}

// seekPointInterval is roughly how many rows a reader must skip to reach the one that it wants.
const seekPointInterval = 32

// addSeekPoint appends a position, unless it is too close to the previous one.
func addSeekPoint(seekPoints []position, at position) []position {
	if len(seekPoints) > 0 && at.head.Seq < seekPoints[len(seekPoints)-1].head.Seq+seekPointInterval {
		return seekPoints
	}
	return append(seekPoints, at)
}

var errStopScan = errors.New("no more rows are wanted")

// scan verifies the record from a position that is known to be good. It visits each row once the row's whole batch has
// been verified.
func (s *session) scan(from position, visit func(line) error) (verified scanResult, err error) {
	file, err := s.home.FS.Open(s.paths.history)
	if errors.Is(err, fs.ErrNotExist) {
		return verified, nil
	} else if err != nil {
		return verified, err
	}
	defer file.Close()
	if _, err := file.Seek(from.size, io.SeekStart); err != nil {
		return verified, err
	}
	verified.position = from
	reader := bufio.NewReaderSize(file, 64<<10)
	var batch []line
	for at := verified.position; ; {
		text, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return verified, err
		}
		if len(text) == 0 && len(batch) == 0 {
			return verified, nil
		}
		head, committed, ok := s.verifyLine(at.head, text)
		if !ok {
			verified.brokenAt = at.head.Seq + 1
			verified.zeroFilled = bytes.Contains(text, []byte{0, 0})
			return verified, nil
		}
		at = position{head, at.size + int64(len(text))}
		batch = append(batch, line{head, text})
		if !committed {
			continue
		}
		for _, l := range batch {
			if err := visit(l); err != nil {
				return verified, err
			}
		}
		verified.position = at
		verified.seekPoints = addSeekPoint(verified.seekPoints, at)
		batch = batch[:0]
	}
}

// verifyLine checks that a line continues the chain from before. The result committed reports whether the line ends a
// batch.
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
		if before := sort.Search(len(s.seekPoints), func(i int) bool { return s.seekPoints[i].head.Seq >= from }); before > 0 {
			start = s.seekPoints[before-1]
		}
		verified, err := s.scan(start, func(l line) error {
			if l.head.Seq < from {
				return nil
			}
			row, err := l.row()
			if err == nil && !yield(row, nil) {
				return errStopScan
			}
			return err
		})
		if err == nil && verified.head != s.stored.head {
			err = damagedRow(verified.head.Seq + 1)
		}
		if err != nil && !errors.Is(err, errStopScan) {
			yield(trace.StoredRow{}, err)
		}
	}
}

func damagedRow(seq int64) host.Damage {
	return host.Damage(fmt.Sprintf("row %d of history.jsonl was changed", seq))
}
