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
	// snapshotFormat rises whenever a saved case changes shape. A snapshot in any other format is passed over.
	snapshotFormat = 1
	// snapshotEvery is how many rows a server that does not know a session may have to fold.
	snapshotEvery = 250
)

const errSnapshot = host.Damage("its snapshot in the database was changed")

// snapshot is a case as of the row Seq. The zero value is none.
type snapshot struct {
	Seq        int64
	state, mac []byte
}

func (h *held) snapshotMAC(incarnation string, s snapshot) []byte {
	return h.keys.MAC(trace.ForSeal, []byte("case"), []byte(h.index), []byte(incarnation), number(snapshotFormat), number(s.Seq), s.state)
}

// snapshotDue gives none if the last will do, or if the case cannot be saved: it is only a saving.
func (h *held) snapshotDue(incarnation string, c host.State) snapshot {
	if c.Head().Seq-h.snapshotSeq < snapshotEvery {
		return snapshot{}
	}
	state, err := c.Snapshot()
	if err != nil {
		return snapshot{}
	}
	s := snapshot{Seq: c.Head().Seq, state: state}
	s.mac = h.snapshotMAC(incarnation, s)
	return s
}

// readSnapshot passes over one that another server has written since the version was read.
func (h *held) readSnapshot(ctx context.Context, v version) (s snapshot, err error) {
	err = h.db.row(ctx, `SELECT seq, state, mac FROM lockstep.snapshots WHERE session = $1 AND format = $2 AND seq <= $3`,
		[]any{h.index, snapshotFormat, v.Seq}, &s.Seq, &s.state, &s.mac)
	if errors.Is(err, pgx.ErrNoRows) {
		return s, nil
	} else if err == nil && !hmac.Equal(s.mac, h.snapshotMAC(v.incarnation, s)) {
		err = errSnapshot
	}
	return s, err
}
