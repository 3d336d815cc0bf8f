// Package backup looks after a host's stored sessions: it backs them up, restores, prunes and repairs them.
//
// Start at [Storage.Backup]. Package archive defines the file. A restore never replaces what the host already has,
// and a backup never holds the key.
//
// This package is not part of the promised API.
package backup

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/backup/archive"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// Storage is a host's sessions and items, with the files that the home keeps for them.
type Storage struct {
	Store   *store.Store
	Auth    *auth.Store
	Keys    *trace.Keys
	Home    home.Home
	Machine *evidence.Machine
	// IsShared is set for a team's host, whose key is supplied and is not the home's.
	IsShared bool
	// ReadSource reads again the files that a session was started from.
	ReadSource func(context.Context, trace.Start) (workflows.Bundle, error)
}

// Tally is what a backup, a restore or a pruning did.
type Tally struct {
	Sessions int `json:"sessions"`
	// Items are tokens, their revocations and published models.
	Items int `json:"items"`
	// Present counts the sessions that a restore found in place, and left as they were.
	Present int `json:"present,omitempty"`
	// Tokens names the tokens that a restore made valid, and TokensLeftOut those that it did not, since they were revoked.
	Tokens        []string `json:"tokens,omitempty"`
	TokensLeftOut []string `json:"tokens_left_out,omitempty"`
	// Deleted counts the sessions that a restore left out, because they were deleted from the host.
	Deleted int `json:"deleted,omitempty"`
	// Skipped has a line for each session that was skipped, with the reason.
	Skipped []string `json:"skipped,omitempty"`
}

func (t *Tally) skip(index, reason string) { t.Skipped = append(t.Skipped, index+": "+reason) }

// Backup writes all that the host keeps, in a form that any host restores.
// Servers may run meanwhile: each session is saved as it was at some moment during the backup.
func (s Storage) Backup(ctx context.Context, out io.Writer) (Tally, error) {
	var tally Tally
	writer := archive.NewWriter(out, s.Keys)
	if err := s.writeSessions(ctx, writer, &tally); err != nil {
		return tally, err
	}
	hostItems, err := s.readStableItems(ctx)
	if err != nil {
		return tally, refusals.From(err)
	}
	for _, item := range hostItems {
		if err := writer.Add(archive.Entry{Item: &item}); err != nil {
			return tally, err
		}
		tally.Items++
	}
	return tally, writer.End()
}

// writeSessions writes the sessions, oldest first. Each workflow is written once, before the first session that runs on it.
func (s Storage) writeSessions(ctx context.Context, writer *archive.Writer, tally *Tally) error {
	indexes, err := s.Store.Host.List(ctx, host.Query{})
	if err != nil {
		return refusals.From(err)
	}
	writtenDigests := map[string]bool{}
	for _, index := range slices.Backward(indexes) {
		err := s.writeSession(ctx, writer, index, writtenDigests)
		if damage, isDamaged := errors.AsType[host.Damage](err); isDamaged {
			tally.skip(index, damage.Error())
			continue
		}
		if errors.Is(err, host.ErrNotFound) { // it was pruned meanwhile
			continue
		}
		if err != nil {
			return refusals.From(err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		tally.Sessions++
	}
	return nil
}

func (s Storage) writeSession(ctx context.Context, writer *archive.Writer, index string, writtenDigests map[string]bool) error {
	locked, err := s.Store.Host.Lock(ctx, index)
	if err != nil {
		return err
	}
	defer locked.Release()
	if workflow := locked.State().Workflow(); !writtenDigests[workflow.Digest] {
		writtenDigests[workflow.Digest] = true
		if err := writer.Add(archive.Entry{Model: &workflow.Bundle}); err != nil {
			return err
		}
	}
	if err := writeRows(writer, locked); err != nil {
		return err
	}
	return s.writeFiles(writer, index)
}

// entryBytes is about how much of a record or a file goes in one entry.
const entryBytes = 256 << 10

func writeRows(writer *archive.Writer, locked host.Locked) error {
	var rows []trace.StoredRow
	size := 0
	for row, err := range locked.Rows(1) {
		if err != nil {
			return err
		}
		if size > entryBytes {
			if err := writer.Add(archive.Entry{Rows: rows}); err != nil {
				return err
			}
			rows = rows[:0]
			size = 0
		}
		rows = append(rows, row)
		size += len(row.Canonical())
	}
	return writer.Add(archive.Entry{Session: &archive.Session{Rows: rows}})
}

// readStableItems reads the items until two reads agree, or four times, since one item may name another that was added meanwhile.
func (s Storage) readStableItems(ctx context.Context) ([]archive.Item, error) {
	var previous []archive.Item
	for range 4 {
		current, err := s.readItems(ctx)
		if err != nil {
			return nil, err
		}
		if previous != nil && reflect.DeepEqual(current, previous) {
			break
		}
		previous = current
	}
	return previous, nil
}

func (s Storage) readItems(ctx context.Context) ([]archive.Item, error) {
	kinds, err := s.Store.Host.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	all := []archive.Item{}
	for _, kind := range slices.DeleteFunc(kinds, auth.IsSignInKind) {
		ofKind, err := s.Store.Host.All(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, item := range ofKind {
			all = append(all, archive.Item{Kind: kind, Key: item.Key, Value: item.Value})
		}
	}
	return all, nil
}
