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
	"math"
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
	verified.position = from
	lines := s.linesOf(file, from)
	var batch []line
	for {
		l, committed, err := lines.next()
		switch {
		case errors.Is(err, errBrokenLine) && len(l.text) == 0 && lines.at == verified.position:
			return verified, nil
		case errors.Is(err, errBrokenLine):
			verified.brokenAt = lines.at.head.Seq + 1
			verified.zeroFilled = bytes.Contains(l.text, []byte{0, 0})
			return verified, nil
		case err != nil:
			return verified, err
		}
		fitsInMemory := lines.at.size-verified.size <= maxHeldBytes
		if fitsInMemory {
			batch = append(batch, l)
		}
		if !committed {
			continue
		}
		if fitsInMemory {
			err = visitAll(batch, visit)
		} else {
			err = s.linesOf(file, verified.position).visitUntil(lines.at, visit)
		}
		if err != nil {
			return verified, err
		}
		verified.position = lines.at
		verified.seekPoints = addSeekPoint(verified.seekPoints, lines.at)
		batch = batch[:0]
	}
}

// maxHeldBytes limits the batch that a scan holds in memory until it is verified. A larger one is read a second time.
const maxHeldBytes = 1 << 20

func visitAll(batch []line, visit func(line) error) error {
	for _, l := range batch {
		if err := visit(l); err != nil {
			return err
		}
	}
	return nil
}

var errBrokenLine = errors.New("the line is missing, or does not continue the chain")

// lineReader reads and verifies the lines of a record.
type lineReader struct {
	session *session
	reader  *bufio.Reader
	at      position // after the last line that verified
}

func (s *session) linesOf(file io.ReaderAt, from position) *lineReader {
	rest := io.NewSectionReader(file, from.size, math.MaxInt64-from.size)
	return &lineReader{session: s, reader: bufio.NewReaderSize(rest, 64<<10), at: from}
}

// next returns the next line, and whether it ends a batch. With errBrokenLine, the line has only its text.
func (r *lineReader) next() (l line, committed bool, err error) {
	text, err := r.reader.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return line{}, false, err
	}
	head, committed, ok := r.session.verifyLine(r.at.head, text)
	if !ok {
		return line{text: text}, false, errBrokenLine
	}
	r.at = position{head, r.at.size + int64(len(text))}
	return line{head, text}, committed, nil
}

// visitUntil visits lines that have been verified once already, and fails if they have changed since.
func (r *lineReader) visitUntil(end position, visit func(line) error) error {
	for r.at != end {
		l, _, err := r.next()
		if errors.Is(err, errBrokenLine) || r.at.size > end.size {
			return damagedRow(r.at.head.Seq + 1)
		}
		if err != nil {
			return err
		}
		if err := visit(l); err != nil {
			return err
		}
	}
	return nil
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
