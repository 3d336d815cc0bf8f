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
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/session/backup/archive"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// Storage is a host's sessions and items, with the files that the home keeps for them.
type Storage struct {
	Store   *store.Store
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
	// Items are tokens, published models and sign-ins.
	Items int `json:"items"`
	// Present counts the sessions that a restore found in place, and left as they were.
	Present int `json:"present,omitempty"`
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
		session, workflow, err := s.readSession(ctx, index)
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
		if !writtenDigests[workflow.Digest] {
			writtenDigests[workflow.Digest] = true
			if err := writer.Add(archive.Entry{Model: &workflow.Bundle}); err != nil {
				return err
			}
		}
		if err := writer.Add(archive.Entry{Session: session}); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		tally.Sessions++
	}
	return nil
}

func (s Storage) readSession(ctx context.Context, index string) (*archive.Session, *workflows.Workflow, error) {
	locked, err := s.Store.Host.Lock(ctx, index)
	if err != nil {
		return nil, nil, err
	}
	defer locked.Release()
	rows, err := store.ReadRows(locked, 1)
	if err != nil {
		return nil, nil, err
	}
	trees, err := s.readTrees(index)
	if err != nil {
		return nil, nil, err
	}
	return &archive.Session{Rows: rows, Trees: trees}, hoststate.Session(locked).Workflow, nil
}

// readTrees returns the files in a session's folder of trees, by path. Folders are listed too, with
// a slash at the end, since git needs some that are empty. A file that vanishes meanwhile is left out.
func (s Storage) readTrees(index string) (map[string][]byte, error) {
	trees := map[string][]byte{}
	folder := s.Machine.TreesFolder(index)
	err := afero.Walk(s.Home.FS, folder, func(path string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		relative, _ := filepath.Rel(folder, path)
		name := filepath.ToSlash(relative)
		if info.IsDir() {
			trees[name+"/"] = nil
		} else if info.Mode().IsRegular() {
			trees[name], err = s.Home.Read(path)
		}
		return err
	})
	return trees, err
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
	for _, kind := range kinds {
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
