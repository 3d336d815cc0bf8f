package local

import (
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// snapshotFormat rises whenever a saved case changes shape. A snapshot in any
// other format is passed over, and made again from the record.
const snapshotFormat = 1

type snapshot struct {
	Format int             `json:"format"`
	Head   trace.Head      `json:"head"`
	Told   int64           `json:"told"`
	Case   json.RawMessage `json:"case"`
}

// writeSnapshot is for a case whose rows are all on disk.
func (s *session) writeSnapshot() error {
	err := s.saveSnapshot(s.home.Replace)
	if err == nil {
		s.restamp(1)
		s.restamp(2)
	}
	return err
}

func (s *session) saveSnapshot(write func(path string, data []byte) error) error {
	saved, err := s.c.Snapshot()
	if err != nil {
		return err
	}
	text, err := json.Marshal(snapshot{snapshotFormat, s.c.Head(), s.told, saved})
	if err != nil {
		return err
	}
	admitted := [][]byte{text}
	if len(s.snapshot) > 0 {
		admitted = append(admitted, s.snapshot)
	}
	// After a failure the stamps are stale, so the next call reads what is really there.
	if err := write(s.paths.seal, sealSnapshots(s.host.keys, s.index, admitted...)); err != nil {
		return err
	}
	if err := write(s.paths.snapshot, text); err != nil {
		return err
	}
	s.snapshot = text
	s.snapshotSeq = s.c.Head().Seq
	return nil
}

// readSnapshot gives the zero snapshot where there is none to use.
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
