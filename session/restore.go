package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/backup/archive"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Restore adds what a backup holds and the host lacks. It verifies the whole file first, and replaces
// nothing, so one that was interrupted can be run again.
func (s *Service) Restore(ctx context.Context, backup io.ReadSeeker) (Tally, error) {
	if err := archive.Read(backup, s.keys, nil); errors.Is(err, archive.ErrOtherKey) {
		return Tally{}, underOtherKey(err, s.options.Host != nil)
	} else if err != nil {
		return Tally{}, fmt.Errorf("the backup cannot be restored: %w. Nothing changed", err)
	}
	if _, err := backup.Seek(0, io.SeekStart); err != nil {
		return Tally{}, fmt.Errorf("a backup is read twice, so it must be a file and no pipe: %w", err)
	}
	if s.options.Host == nil {
		_ = s.home.FS.Chmod(s.home.Dir, 0o700) // its owner has made it by hand, to put the key in
	}
	r := &restoring{Service: s, bundles: map[string]workflows.Bundle{}, compiled: map[[2]string]*workflows.Workflow{}}
	if err := archive.Read(backup, s.keys, func(entry archive.Entry) error { return r.take(ctx, entry) }); err != nil {
		return r.tally, fmt.Errorf("the restore stopped after %d sessions: %w. Mend that, and run it again to go on", r.tally.Sessions, err)
	}
	return r.tally, nil
}

// CheckBackupKey refuses a backup that a team's key does not fit. It is for before a host is opened, since a new
// database keeps the first key that it meets. Any other fault is left to [Open] and [Service.Restore].
func CheckBackupKey(backup io.Reader, key []byte) error {
	if keys, err := home.ParseKey(key); err == nil {
		err = archive.Read(backup, keys, func(archive.Entry) error { return io.EOF }) // the header is enough
		if errors.Is(err, archive.ErrOtherKey) {
			return underOtherKey(err, true)
		}
	}
	return nil
}

func underOtherKey(cause error, team bool) error {
	wayOut := "Put that one in a new folder, as the file \"key\", and pass the folder with --home."
	if team {
		wayOut = "Pass that one with --key-file, for a new database or data directory."
	}
	return fmt.Errorf("the backup cannot be restored: %w. Nothing changed. %s", cause, wayOut)
}

type restoring struct {
	*Service
	tally    Tally
	bundles  map[string]workflows.Bundle
	compiled map[[2]string]*workflows.Workflow // by digest and id
}

func (r *restoring) take(ctx context.Context, entry archive.Entry) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case entry.Model != nil:
		r.bundles[entry.Model.Digest()] = *entry.Model
	case entry.Session != nil:
		return r.session(ctx, entry.Session)
	case entry.Item != nil:
		err := r.host.Put(ctx, entry.Item.Kind, host.Item{Key: entry.Item.Key, Value: entry.Item.Value})
		if err == nil {
			r.tally.Items++
		} else if !errors.Is(err, host.ErrConflict) {
			return err
		}
	}
	return nil
}

func (r *restoring) session(ctx context.Context, saved *archive.Session) error {
	rows := saved.Rows
	start := trace.StartOf(saved.Rows[0])
	c, err := r.fold(start, rows)
	if err != nil {
		r.tally.Skipped = append(r.tally.Skipped, start.Session+": "+err.Error())
		return nil //nolint:nilerr // the tally reports it, and the other sessions are still restored
	}
	// It may have gone further after the backup. The row says so to whoever audits it, and voids the handles of that other future.
	if !c.Ended() {
		detail := fmt.Sprintf("Restored from a backup, with %d rows.", len(rows))
		rows = append(rows, c.Append(actionRow("restore", detail, engine.Attrs{}.WithFlag("rows_lost", true)), r.now()))
	}
	if err := r.host.Create(ctx, hoststate.Wrap(c), rows); errors.Is(err, host.ErrExists) {
		r.noteTaken(ctx, start)
		return nil
	} else if err != nil {
		return err
	}
	r.tally.Sessions++
	for name, data := range saved.Trees {
		path := filepath.Join(r.machine.TreesFolder(start.Session), filepath.FromSlash(name))
		if strings.HasSuffix(name, "/") {
			err = errors.Join(err, r.home.FS.MkdirAll(path, 0o700))
		} else {
			err = errors.Join(err, r.home.Write(path, data))
		}
	}
	return err
}

func (r *restoring) fold(start trace.Start, rows []trace.StoredRow) (c *enforcement.Case, err error) {
	model := [2]string{start.Digest, start.WorkflowID}
	if r.compiled[model] == nil {
		r.compiled[model], err = workflows.Load(r.bundles[start.Digest], start.WorkflowID)
		if err != nil {
			return nil, err
		}
	}
	c = &enforcement.Case{Workflow: r.compiled[model]}
	for _, row := range rows {
		if err := c.Follow(row); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// noteTaken tells a session that is in place from an index that something else has.
func (r *restoring) noteTaken(ctx context.Context, start trace.Start) {
	if locked, err := r.host.Lock(ctx, start.Session); err == nil {
		defer locked.Release()
		if hoststate.Case(locked).Start.Time.Equal(start.Time) {
			r.tally.Present++
			return
		}
	}
	r.tally.Skipped = append(r.tally.Skipped, start.Session+": a damaged session or another one has its index; restore into empty storage to get it")
}
