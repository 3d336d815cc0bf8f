package local

import (
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// snapshotFormat must rise whenever the encoding of a state changes. A snapshot in another format is ignored, and
// rebuilt from the record.
const snapshotFormat = 1

// snapshot is the content of session.json.
type snapshot struct {
	Format        int             `json:"format"`
	Head          trace.Head      `json:"head"`
	NarrativeSize int64           `json:"told"`
	Case          json.RawMessage `json:"case"`
}

// writeSnapshot replaces the snapshot and its seal. All of the state's rows must be on disk.
func (s *session) writeSnapshot() error {
	if err := s.saveSnapshot(s.home.Replace); err != nil {
		return err
	}
	s.updateStamp(snapshotStamp)
	s.updateStamp(sealStamp)
	return nil
}

func (s *session) saveSnapshot(write func(path string, data []byte) error) error {
	saved, err := s.state.Snapshot()
	if err != nil {
		return err
	}
	text, err := json.Marshal(snapshot{Format: snapshotFormat, Head: s.state.Head(), NarrativeSize: s.narrativeSize, Case: saved})
	if err != nil {
		return err
	}
	accepted := [][]byte{text}
	if len(s.snapshot) > 0 {
		accepted = append(accepted, s.snapshot)
	}
	// After a failure the stamps are stale, so the next call reads what is really there.
	if err := write(s.paths.seal, sealSnapshots(s.host.keys, s.index, accepted...)); err != nil {
		return err
	}
	if err := write(s.paths.snapshot, text); err != nil {
		return err
	}
	s.snapshot = text
	s.snapshotSeq = s.state.Head().Seq
	return nil
}

// readSnapshot reads and verifies the snapshot. It returns the zero snapshot if there is none in the current format.
func (s *session) readSnapshot() (saved snapshot, err error) {
	seal, err := s.home.Read(s.paths.seal)
	if err != nil {
		return saved, err
	}
	text, err := s.home.Read(s.paths.snapshot)
	if err != nil {
		return saved, err
	}
	if len(seal)+len(text) > 0 && !sealAccepts(s.host.keys, s.index, seal, text) {
		return saved, host.Damage("session.json does not match its seal")
	}
	s.snapshot = text
	if len(text) == 0 {
		return saved, nil
	}
	if err := json.Unmarshal(text, &saved); saved.Format != snapshotFormat {
		return snapshot{}, nil
	} else if err != nil {
		return saved, fmt.Errorf("session.json: %w", err)
	}
	return saved, nil
}
