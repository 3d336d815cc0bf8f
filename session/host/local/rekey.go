package local

import (
	"bufio"
	"bytes"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// Rekey carries out a [host.Rekey] in a home. Each file is replaced atomically, and no file changes its length, apart
// from seals and items.
func Rekey(ctx context.Context, h home.Home, rekey host.Rekey) error {
	before := New(h, host.Config{Keys: rekey.Old})
	after := New(h, host.Config{Keys: rekey.New})
	indexes, err := h.Names(h.Path("sessions"))
	if err != nil {
		return err
	}
	for _, index := range indexes {
		if !host.ValidIndex(index) {
			continue
		}
		if err := newSession(before, index).rekeyTo(newSession(after, index)); err != nil {
			return fmt.Errorf("session %s: %w", index, err)
		}
	}
	return before.rekeyItemsTo(ctx, after, rekey)
}

// rekeyTo rewrites the session's files for the same session under other keys.
func (s *session) rekeyTo(after *session) error {
	if err := s.rekeyHistoryTo(after); err != nil {
		return err
	}
	if err := s.rekeySealTo(after); err != nil {
		return err
	}
	stored, err := s.readAnchor()
	if host.IsDamage(err) {
		return nil
	}
	if err != nil {
		return err
	}
	text, err := s.home.Read(s.paths.anchor)
	if err != nil || !bytes.Equal(text, s.anchorText(stored)) { // The file is missing or blank.
		return err
	}
	return s.home.Replace(s.paths.anchor, after.anchorText(stored))
}

func (s *session) rekeySealTo(after *session) error {
	seal, err := s.home.Read(s.paths.seal)
	if err != nil {
		return err
	}
	text, err := s.home.Read(s.paths.snapshot)
	if err != nil || !sealAccepts(s.host.keys, s.index, seal, text) {
		return err
	}
	return s.home.Replace(s.paths.seal, sealSnapshots(after.host.keys, s.index, text))
}

func (s *session) rekeyHistoryTo(after *session) error {
	file, err := s.home.FS.Open(s.paths.history)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	temp, err := atomicfile.CreateLocked(s.home.FS, s.paths.history, 0o600)
	if err != nil {
		return err
	}
	defer temp.Discard()
	reader := bufio.NewReader(file)
	writer := bufio.NewWriter(temp.File) // It keeps the first error, which Flush returns.
	for seq := int64(1); err == nil; seq++ {
		var text []byte
		text, err = reader.ReadBytes('\n')
		s.rekeyLineTo(after, seq, text)
		_, _ = writer.Write(text)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	_ = file.Close() // Windows cannot replace an open file.
	if err := writer.Flush(); err != nil {
		return err
	}
	if err := temp.Commit(); err != nil {
		return err
	}
	return s.home.SyncFolder(s.paths.folder)
}

// rekeyLineTo overwrites the commit MAC in a line, if it has a valid one. The MAC covers only the hash that the line
// states, and every load still checks that hash against the rows.
func (s *session) rekeyLineTo(after *session, seq int64, text []byte) {
	body, commit := cutMember(bytes.TrimSuffix(text, []byte("}\n")), commitMember)
	_, hash := cutMember(body, hashMember)
	head := trace.Head{Seq: seq}
	if commit != nil && head.Hash.UnmarshalText(hash) == nil && hmac.Equal(commit, s.commitMAC(head)) {
		copy(commit, after.commitMAC(head))
	}
}

func (h *Host) rekeyItemsTo(ctx context.Context, after *Host, rekey host.Rekey) error {
	kinds, err := h.Kinds(ctx)
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		keys, err := h.home.Names(h.home.Path("items", kind))
		if err != nil {
			return err
		}
		for _, key := range keys {
			if !host.ValidItemName(key) { // It is a temporary file.
				continue
			}
			item, err := h.Get(ctx, kind, key)
			if _, isUnreadable := errors.AsType[*fs.PathError](err); isUnreadable {
				return err
			}
			if err != nil || item.Version == 0 { // It does not verify under the old keys.
				continue
			}
			item.Value = rekey.Item(kind, item.Value)
			err = h.home.Replace(h.home.Path("items", kind, key), slices.Concat(after.itemHeader(kind, item), []byte("\n"), item.Value))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
