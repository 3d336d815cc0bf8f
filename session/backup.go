package session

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
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/workflows"
)

// Tally is what a backup, a restore or a pruning did.
type Tally struct {
	Sessions int `json:"sessions"`
	// Items are tokens, published models and sign-ins.
	Items int `json:"items"`
	// Present counts the sessions that a restore found in place, and left as they were.
	Present int `json:"present,omitempty"`
	// Skipped says, for each session that had to be passed over, why.
	Skipped []string `json:"skipped,omitempty"`
}

// Backup writes all that the host keeps, in a form that any host restores. It does not hold the key.
// Servers may run meanwhile: each session is whole, as of some moment of the backup.
func (s *Service) Backup(ctx context.Context, out io.Writer) (tally Tally, err error) {
	w := archive.NewWriter(out, s.keys)
	indexes, err := s.host.List(ctx, host.Query{})
	if err != nil {
		return tally, RefusalOf(err)
	}
	written := map[string]bool{}
	for _, index := range slices.Backward(indexes) {
		session, workflow, err := s.archived(ctx, index)
		if damage, damaged := errors.AsType[host.Damage](err); damaged {
			tally.Skipped = append(tally.Skipped, index+": "+damage.Error())
			continue
		} else if errors.Is(err, host.ErrNotFound) { // pruned meanwhile
			continue
		} else if err != nil {
			return tally, RefusalOf(err)
		}
		if !written[workflow.Digest] {
			written[workflow.Digest], err = true, w.Add(archive.Entry{Model: &workflow.Bundle})
		}
		if err := errors.Join(err, w.Add(archive.Entry{Session: session}), ctx.Err()); err != nil {
			return tally, err
		}
		tally.Sessions++
	}
	items, err := s.steadyItems(ctx)
	if err != nil {
		return tally, RefusalOf(err)
	}
	for _, item := range items {
		if err := w.Add(archive.Entry{Item: &item}); err != nil {
			return tally, err
		}
		tally.Items++
	}
	return tally, w.End()
}

func (s *Service) archived(ctx context.Context, index string) (*archive.Session, *workflows.Workflow, error) {
	locked, err := s.host.Lock(ctx, index)
	if err != nil {
		return nil, nil, err
	}
	defer locked.Release()
	session := &archive.Session{Trees: map[string][]byte{}}
	folder := s.machine.TreesFolder(index)
	for row, err := range locked.Rows(1) {
		if err != nil {
			return nil, nil, err
		}
		session.Rows = append(session.Rows, row)
	}
	err = afero.Walk(s.home.FS, folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			name, _ := filepath.Rel(folder, path)
			session.Trees[filepath.ToSlash(name)], err = s.home.Read(path)
		} else if err == nil && info.IsDir() { // git needs some that are empty
			name, _ := filepath.Rel(folder, path)
			session.Trees[filepath.ToSlash(name)+"/"] = nil
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return session, hoststate.Case(locked).Workflow, err
}

// steadyItems reads the items until they stand still, or a few times, since one may name another that was added meanwhile.
func (s *Service) steadyItems(ctx context.Context) (items []archive.Item, err error) {
	for range 4 {
		before := items
		items, err = s.allItems(ctx)
		if err != nil || before != nil && reflect.DeepEqual(items, before) {
			break
		}
	}
	return items, err
}

func (s *Service) allItems(ctx context.Context) ([]archive.Item, error) {
	all := []archive.Item{}
	kinds, err := s.host.Kinds(ctx)
	for _, kind := range kinds {
		items, err := s.host.All(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			all = append(all, archive.Item{Kind: kind, Key: item.Key, Value: item.Value})
		}
	}
	return all, err
}
