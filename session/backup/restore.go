package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/backup/archive"
	"github.com/lockstep/lockstep/session/deletion"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Restore adds what a backup holds and the host lacks. It verifies the whole file first, and replaces
// nothing, so a restore that was interrupted can be run again.
func (s Storage) Restore(ctx context.Context, file io.ReadSeeker) (Tally, error) {
	var survey survey
	err := archive.Read(file, s.Keys, survey.add)
	if errors.Is(err, archive.ErrOtherKey) {
		return Tally{}, wrongKeyError(err, s.IsShared)
	}
	if err != nil {
		return Tally{}, fmt.Errorf("the backup cannot be restored: %w. Nothing changed", err)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Tally{}, fmt.Errorf("a backup is read twice, so it must be a file, not a pipe: %w", err)
	}
	if !s.IsShared {
		_ = s.Home.FS.Chmod(s.Home.Dir, 0o700) // its owner has made it by hand, to put the key in
	}
	r := &restorer{Storage: s, bundles: map[string]workflows.Bundle{}, compiled: map[workflowKey]*workflows.Workflow{}}
	defer r.discardFile()
	// The tokens come first, since whether to restore them depends on what the host had before.
	err = r.restoreTokens(ctx, survey)
	if err == nil {
		err = archive.Read(file, s.Keys, func(entry archive.Entry) error { return r.restoreEntry(ctx, entry) })
	}
	if err != nil {
		return r.tally, fmt.Errorf("the restore stopped after %d sessions: %w. Fix that, and run it again to continue", r.tally.Sessions, err)
	}
	return r.tally, nil
}

// CheckKey returns an error if a backup was made under another key than a team's. Call it before the host is opened,
// since a new database keeps the first key that it is opened with. It also refuses a file that is no backup.
func CheckKey(file io.Reader, key []byte) error {
	keys, err := home.ParseKey(key)
	if err != nil {
		return nil //nolint:nilerr // opening the host reports it
	}
	err = archive.Read(file, keys, func(archive.Entry) error { return io.EOF }) // the header is enough
	if errors.Is(err, archive.ErrOtherKey) {
		return wrongKeyError(err, true)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("the backup cannot be restored: %w. Nothing changed", err)
	}
	return nil
}

func wrongKeyError(cause error, isShared bool) error {
	advice := "Put that one in a new folder, as the file \"key\", and pass the folder with --home."
	if isShared {
		advice = "Pass that one with --key-file, for a new database or data directory."
	}
	return fmt.Errorf("the backup cannot be restored: %w. Nothing changed. %s", cause, advice)
}

// restorer is the state of one restore.
type restorer struct {
	Storage
	tally    Tally
	bundles  map[string]workflows.Bundle // by digest
	compiled map[workflowKey]*workflows.Workflow

	rows []trace.StoredRow // those of the next session that have been read
	// session is the index of the last session, and wantedFolders says which of its files to write.
	session       string
	wantedFolders map[string]bool
	file          *atomicfile.Temp[afero.File] // the file whose next part is due
}

type workflowKey struct{ digest, id string }

func (r *restorer) restoreEntry(ctx context.Context, entry archive.Entry) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case entry.Model != nil:
		r.bundles[entry.Model.Digest()] = *entry.Model
	case entry.Rows != nil:
		r.addRows(entry.Rows)
	case entry.Session != nil:
		r.addRows(entry.Session.Rows)
		return r.restoreSession(ctx, entry.Session.Trees)
	case entry.File != nil:
		return r.restoreFile(*entry.File)
	case entry.Item != nil && !auth.IsCredentialKind(entry.Item.Kind):
		return r.restoreItem(ctx, entry.Item)
	}
	return nil
}

func (r *restorer) restoreItem(ctx context.Context, item *archive.Item) error {
	err := r.Store.Host.Put(ctx, item.Kind, host.Item{Key: item.Key, Value: item.Value})
	if errors.Is(err, host.ErrConflict) { // the host has one under that key
		return nil
	}
	if err != nil {
		return err
	}
	r.tally.Items++
	return nil
}

func (r *restorer) addRows(rows []trace.StoredRow) {
	if rows[0].Seq == 1 {
		r.rows = nil
	}
	r.rows = append(r.rows, rows...)
}

func (r *restorer) restoreSession(ctx context.Context, trees map[string][]byte) error {
	rows := r.rows
	start := trace.StartOf(rows[0])
	r.session = start.Session
	r.wantedFolders = map[string]bool{}
	wasDeleted, err := deletion.WasDeleted(ctx, r.Store.Host, start)
	if err != nil {
		return err
	}
	if wasDeleted {
		r.tally.Deleted++
		return nil
	}
	c, err := r.replay(start, rows)
	if err != nil {
		r.tally.skip(start.Session, err.Error())
		return nil // the tally reports it, and the other sessions are still restored
	}
	// An open session may have gone further after the backup. This row tells an auditor so, and voids the handles issued since.
	if !c.Ended() {
		row := auth.Caller{}.ActionRow("restore", fmt.Sprintf("Restored from a backup, with %d rows.", len(rows)))
		row.Attrs = slices.Concat(engine.Attrs{}.WithFlag("rows_lost", true), row.Attrs)
		rows = append(rows, c.Append(row, r.Store.Now()))
	}
	err = r.Store.Host.Create(ctx, hoststate.Wrap(c), rows)
	if errors.Is(err, host.ErrExists) {
		// Contents never go out of date, and an interrupted restore may have left them out.
		r.wantedFolders[archive.ChangesFolder] = r.countExisting(ctx, start)
		return nil
	}
	if err != nil {
		return err
	}
	r.tally.Sessions++
	r.wantedFolders = map[string]bool{archive.TreesFolder: true, archive.ChangesFolder: true}
	for path, data := range trees {
		if err := r.restoreFile(archive.File{Folder: archive.TreesFolder, Path: path, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// replay rebuilds a session's state from its rows.
func (r *restorer) replay(start trace.Start, rows []trace.StoredRow) (*enforcement.Session, error) {
	key := workflowKey{digest: start.Digest, id: start.WorkflowID}
	if r.compiled[key] == nil {
		workflow, err := workflows.Load(r.bundles[start.Digest], start.WorkflowID)
		if err != nil {
			return nil, err
		}
		r.compiled[key] = workflow
	}
	c := hoststate.NewSession(r.compiled[key])
	for _, row := range rows {
		if err := c.ApplyRow(row); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// countExisting counts a session whose index is taken: as present if the host has this very session, and otherwise as skipped.
func (r *restorer) countExisting(ctx context.Context, start trace.Start) (isPresent bool) {
	if r.hasSession(ctx, start) {
		r.tally.Present++
		return true
	}
	r.tally.skip(start.Session, "a damaged session or another one has its index; restore into empty storage to get it")
	return false
}

func (r *restorer) hasSession(ctx context.Context, start trace.Start) bool {
	locked, err := r.Store.Host.Lock(ctx, start.Session)
	if err != nil {
		return false
	}
	defer locked.Release()
	return locked.State().Start().Time.Equal(start.Time)
}
