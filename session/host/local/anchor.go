package local

import (
	"bytes"
	"crypto/hmac"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// anchor says, from outside a session's folder, how far its record has got. It
// may lag, since it is never synced, but it never runs ahead of the disk.
type anchor struct {
	synced trace.Head
	// written is the file's length with the rows that are not synced yet. A crash may lose those; it does not alter them.
	written int64
}

// An anchor has one length, within a sector, so that it can be overwritten in place.
const (
	anchorName   = "lockstep-anchor/1"
	anchorLayout = anchorName + " %19d %s %19d"
)

func (s *session) anchorText(a anchor) []byte {
	text := appendPadded(append(make([]byte, 0, 192), anchorName...), a.synced.Seq)
	text = appendPadded(hex.AppendEncode(append(text, ' '), a.synced.Hash[:]), a.written)
	mac := s.host.keys.MAC(trace.ForAnchor, []byte(s.index), text)
	return append(hex.AppendEncode(append(text, ' '), mac), '\n')
}

// appendPadded is " %19d", without the cost of fmt on every call.
func appendPadded(dst []byte, number int64) []byte {
	const blank = "                    "
	digits := strconv.AppendInt(make([]byte, 0, len(blank)), number, 10)
	return append(append(dst, blank[len(digits):]...), digits...)
}

// moveAnchor gives no error: an anchor that lags only proves less.
func (s *session) moveAnchor(synced bool) {
	s.anchor.written = s.stored.size
	if synced {
		s.anchor.synced = s.stored.head
	}
	if s.overwrite(&s.anchorWriter, s.paths.anchor, s.anchorText(s.anchor)) != nil {
		// One that is half written would look like tampering.
		if _, err := s.readAnchor(); host.IsDamage(err) {
			s.closeWriters()
			_ = s.home.FS.Remove(s.paths.anchor)
		}
	}
}

// readAnchor gives the zero anchor for one that a crash left missing or blank.
func (s *session) readAnchor() (a anchor, err error) {
	text, err := s.home.Read(s.paths.anchor)
	if err != nil || len(bytes.Trim(text, "\x00")) == 0 {
		return a, err
	}
	var hash []byte
	_, _ = fmt.Sscanf(string(text), anchorLayout, &a.synced.Seq, &hash, &a.written)
	if a.synced.Hash.UnmarshalText(hash) != nil || !hmac.Equal(text, s.anchorText(a)) {
		return anchor{}, host.Damage("its anchor was changed")
	}
	return a, nil
}
