package dbos

import (
	"context"
	"crypto/hmac"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

const (
	// snapshotFormat must rise whenever the encoding of a state changes. A snapshot in another format is ignored.
	snapshotFormat = 1
	// snapshotEvery is the number of rows between snapshots, and so the most that a server has to replay for a session
	// that it has not cached.
	snapshotEvery = 250
)

const errSnapshot = host.Damage("its snapshot in the database was changed")

// snapshot is a state as of the row Seq. The zero value means that there is none.
type snapshot struct {
	Seq        int64
	state, mac []byte
}

func (h *cachedSession) snapshotMAC(incarnation string, s snapshot) []byte {
	return h.keys.MAC(trace.ForSeal, []byte("case"), []byte(h.index), []byte(incarnation), number(snapshotFormat), number(s.Seq), s.state)
}

// snapshotDue returns a new snapshot if one is due, and otherwise the zero value. It ignores errors, because a
// snapshot only saves time.
func (h *cachedSession) snapshotDue(incarnation string, state host.State) snapshot {
	if state.Head().Seq-h.snapshotSeq < snapshotEvery {
		return snapshot{}
	}
	encoded, err := state.Snapshot()
	if err != nil {
		return snapshot{}
	}
	s := snapshot{Seq: state.Head().Seq, state: encoded}
	s.mac = h.snapshotMAC(incarnation, s)
	return s
}

// readSnapshot reads and verifies the snapshot. It ignores one that another server has written since v was read.
func (h *cachedSession) readSnapshot(ctx context.Context, v version) (s snapshot, err error) {
	err = h.db.row(ctx, `SELECT seq, state, mac FROM lockstep.snapshots WHERE session = $1 AND format = $2 AND seq <= $3`,
		[]any{h.index, snapshotFormat, v.Seq}, &s.Seq, &s.state, &s.mac)
	if errors.Is(err, pgx.ErrNoRows) {
		return s, nil
	} else if err == nil && !hmac.Equal(s.mac, h.snapshotMAC(v.incarnation, s)) {
		err = errSnapshot
	}
	return s, err
}
