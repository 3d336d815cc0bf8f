package local

import (
	"bytes"
	"context"
	"crypto/hmac"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// anchor records, outside a session's folder, how long its record is known to be, so that a truncated record is
// detected. Its file is on disk before the session's folder is, so no crash can lose it. After that it is overwritten
// and not synced, so it may lag behind the record, but it is never ahead of what is on disk.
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
	previous := s.anchor
	s.anchor.written = s.stored.size
	if synced {
		s.anchor.synced = s.stored.head
	}
	if s.overwrite(&s.anchorWriter, s.paths.anchor, s.anchorText(s.anchor)) != nil {
		// A half-written anchor would look like tampering. The part that could be written can be written back.
		s.anchor = previous
		_ = s.overwrite(&s.anchorWriter, s.paths.anchor, s.anchorText(previous))
	}
}

// errNoAnchor is the damage of a session whose anchor is missing or blank.
const errNoAnchor = host.Damage("its anchor is gone, so its folder may be an older copy that was put back")

// readAnchor reads and verifies the anchor.
func (s *session) readAnchor() (a anchor, err error) {
	isUpgraded := s.host.upgradeAnchors() == nil
	text, err := s.home.Read(s.paths.anchor)
	switch {
	case err != nil:
		return a, err
	case isBlank(text) && isUpgraded:
		return a, errNoAnchor
	case isBlank(text): // The home cannot be written to, and so is still as an earlier release left it.
		return a, nil
	}
	var hash []byte
	_, _ = fmt.Sscanf(string(text), anchorLayout, &a.synced.Seq, &hash, &a.written)
	if a.synced.Hash.UnmarshalText(hash) != nil || !hmac.Equal(text, s.anchorText(a)) {
		return anchor{}, host.Damage("its anchor was changed")
	}
	return a, nil
}

func isBlank(text []byte) bool { return len(bytes.Trim(text, "\x00")) == 0 }

// writeEmptyAnchor durably writes an anchor that vouches for no row.
func (s *session) writeEmptyAnchor() error {
	s.anchor = anchor{}
	return s.home.Replace(s.paths.anchor, s.anchorText(s.anchor))
}

// The file "anchored" says that every session in the home has been given an anchor.
const (
	anchoredName = "anchored"
	anchoredText = "lockstep-anchored/1\n"
)

// upgradeAnchors gives an anchor to each session that lacks one, once in the life of a home. Earlier releases did not
// sync a new anchor, so a crash under one of them may have lost it.
func (h *Host) upgradeAnchors() error {
	if h.isAnchored() {
		return nil
	}
	unlock, err := h.home.Lock(context.Background(), ".anchors")
	if err != nil {
		return err
	}
	defer unlock()
	if h.isAnchored() {
		return nil
	}
	if err := h.home.FS.MkdirAll(h.home.Path("anchors"), 0o700); err != nil {
		return err
	}
	indexes, err := h.home.Names(h.home.Path("sessions"))
	if err != nil {
		return err
	}
	for _, index := range indexes {
		if !host.ValidIndex(index) {
			continue
		}
		s := newSession(h, index)
		text, err := h.home.Read(s.paths.anchor)
		if err == nil && isBlank(text) {
			err = s.writeEmptyAnchor()
		}
		if err != nil {
			return err
		}
	}
	return h.home.Replace(h.home.Path(anchoredName), []byte(anchoredText))
}

func (h *Host) isAnchored() bool {
	_, err := h.home.FS.Stat(h.home.Path(anchoredName))
	return err == nil
}
