package local

import (
	"bytes"
	"crypto/hmac"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// anchor records, outside a session's folder, how long its record is known to be, so that a truncated record is
// detected. It is never synced, so it may lag behind the record, but it is never ahead of what is on disk.
type anchor struct {
	synced trace.Head
	// written is the file's length including the rows that are not synced yet. A crash may lose those rows, but cannot
	// alter them.
	written int64
}

// An anchor has a fixed length that fits in one sector, so that it can be overwritten in place.
const (
	anchorName   = "lockstep-anchor/1"
	anchorLayout = anchorName + " %19d %s %19d"
)

// anchorText returns the content of the anchor's file, which ends in a MAC.
func (s *session) anchorText(a anchor) []byte {
	text := fmt.Appendf(nil, anchorLayout, a.synced.Seq, a.synced.Hash.String(), a.written)
	mac := s.host.keys.MAC(trace.ForAnchor, []byte(s.index), text)
	return fmt.Appendf(text, " %x\n", mac)
}

// moveAnchor advances the anchor to the end of the record. It returns no error, because an anchor that lags only
// proves less.
func (s *session) moveAnchor(synced bool) {
	s.anchor.written = s.stored.size
	if synced {
		s.anchor.synced = s.stored.head
	}
	if s.overwrite(&s.anchorWriter, s.paths.anchor, s.anchorText(s.anchor)) != nil {
		// A half-written anchor would look like tampering.
		if _, err := s.readAnchor(); host.IsDamage(err) {
			s.closeWriters()
			_ = s.home.FS.Remove(s.paths.anchor)
		}
	}
}

// readAnchor reads and verifies the anchor. It returns the zero anchor if a crash left the file missing or filled with
// zeros.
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
