package enforcement

import (
	"iter"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// CheckpointToAnswer returns the open checkpoint with this id and visit. For visit 0, it returns the first with that id.
func (s *Session) CheckpointToAnswer(id string, visit Visit) (*Checkpoint, error) {
	for checkpoint := range s.Checkpoints() {
		if checkpoint.ElementID == id && (visit == 0 || visit == checkpoint.Visit) {
			return checkpoint, nil
		}
	}
	return nil, NoCheckpoint.Refuse("The checkpoint %.80q is not open, or has been asked again: it may have been answered meanwhile. Look at the session again.", id)
}

// CheckAskedOnce refuses an answer that names no visit, if the record has several visits to the checkpoint. The answer
// could be a late or repeated one to another question. It reads the record, because the state forgets withdrawn visits.
func (c *Checkpoint) CheckAskedOnce(record iter.Seq2[trace.StoredRow, error]) error {
	visits := 0
	for row, err := range record {
		if err != nil {
			return err
		}
		if row.ElementID == c.ElementID && opensCheckpoint(row) {
			visits++
		}
		if visits > 1 {
			return InvalidArgument.Refuse("The checkpoint %s has been asked more than once in this session, so the answer must say which question it is for. "+
				"Send the visit that GET /checkpoints lists with that question.", c.ElementID)
		}
	}
	return nil
}

func opensCheckpoint(row trace.StoredRow) bool {
	return row.Type == trace.CheckpointYielded || row.Type == engine.CommandDispatched && engine.DispatchOf(row.Attrs).Kind == engine.WaitCheckpoint
}
